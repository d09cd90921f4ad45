"""`compiled=True`: the user's function as a kernel, beside the optimizer's own."""

import keyword
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from types import FunctionType
from typing import Any

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray, map_arrays
from antgpu.backends.toolkit import DeviceUnusable
from antgpu.backends.users_code import users_kernel, written_call
from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation
from antgpu.engine.measurements import Floats
from antgpu.engine.space import permutation_spans, random_points
from antgpu.engine.timed_scoring import Timed, sampled_seconds
from antgpu.errors import InputError, Option
from antgpu.functions.constraints import Constraint
from antgpu.functions.objective import Objective
from antgpu.functions.values import Candidate, refuse_truth_values
from antgpu.kernels.search import maths, scoring
from antgpu.kernels.search.exceptions import catching_kernel
from antgpu.kernels.search.tables import Pool
from antgpu.optimizers.resident import Resident

DESCRIBE_BEST = Kernel(scoring.describe_best)

EXAMPLE_POINTS = 100  # the most at which a constraint is tried, to see how many values it gives


def not_compilable(*cause: str | Option) -> InputError:
    return InputError(*cause, ". It runs without ", Option("compiled", True))


def _plain_function(function: Any) -> FunctionType:
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise not_compilable(f"only a plain function or a lambda can be compiled, not {function!r:.80}")
    return function


def _constant(value: Any) -> Any:
    array = (
        np.asarray(value) if isinstance(value, int | float | list | tuple | np.ndarray | np.generic) else None
    )
    if array is None or array.dtype.kind not in "biuf" or array.dtype.char in "eg":
        raise not_compilable(f"a kernel's args are numbers and arrays of numbers, not {value!r:.80}")
    return np.array(array, array.dtype.newbyteorder("="), order="C")[()]


class _Calls:
    """Writes the calls of a user's functions, as functions of `(x, orders, args)`."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._scope: dict[str, Any] = {"excess": scoring.excess, "total_excess": scoring.total_excess}

    def _named(self, value: Any) -> str:
        name = f"object_{len(self._scope)}"
        self._scope[name] = value
        return name

    def _gene(self, name: str, gene: AnyGene) -> str:
        span = self._objective.space.spans[name]
        if isinstance(gene, Permutation):
            if gene.items != tuple(range(len(gene.items))):
                raise not_compilable(f"a kernel orders the numbers from 0, so {name} must be Permutation(n)")
            return f"orders[{span.start}:{span.stop}]"
        if isinstance(gene, Choice):
            if not all(isinstance(choice, int | float | np.number) for choice in gene.choices):
                raise not_compilable(
                    f"a kernel has no text or objects, so the choices of {name} must be numbers"
                )
            return f"{self._named(tuple(np.array(gene.choices).tolist()))}[int(x[{span.start}])]"
        return f"int(x[{span.start}])" if isinstance(gene, Integer) else f"x[{span.start}]"

    def _call(self, function: Any) -> str:
        space = self._objective.space
        args = [f"args[{index}]" for index in range(len(self._objective.args))]
        if space.is_array:
            arguments = ["x", *args]
        elif not space.is_named:
            arguments = [f"({', '.join(self._gene(*it) for it in space.genes.items())},)", *args]
        elif strays := [name for name in space.genes if not name.isidentifier() or keyword.iskeyword(name)]:
            raise not_compilable(f"the gene {strays[0]!r} is not a name that a parameter can have")
        else:
            arguments = [*args, *(f"{name}={self._gene(name, gene)}" for name, gene in space.genes.items())]
        return f"{self._named(_plain_function(function))}({', '.join(arguments)})"

    def _example_values(self, constraint: Constraint) -> Any:
        """It may raise at some points, which is for the search to deal with."""
        space = self._objective.space
        examples = space.decode(random_points(space.cube, EXAMPLE_POINTS, np.random.default_rng(0)))
        for example in examples:
            with suppress(Exception):
                return self._objective.call(constraint, space.x_at(example))
        self._objective([Candidate(b"", examples[0])])  # raises it with its point, unless errors are skipped
        raise not_compilable(f"a constraint raised an exception at each of {EXAMPLE_POINTS} random points")

    def _excess(self, constraint: Constraint) -> str:
        values = self._example_values(constraint)
        refuse_truth_values(values)
        gives_several = np.ndim(values) > 0
        return f"{'total_excess' if gives_several else 'excess'}({self._call(constraint.function)})"

    def value(self) -> Callable[..., Any]:
        return written_call(f"lambda x, orders, args: {self._call(self._objective.function)}", self._scope)

    def violation(self) -> Callable[..., Any]:
        constraints = self._objective.constraints
        if constraints.have_region or any(it.own_args is not None for it in constraints.measured):
            raise not_compilable("scipy's constraint objects cannot be compiled, but plain functions can")
        terms = list(map(self._excess, constraints.measured))
        return written_call(f"lambda x, orders, args: {' + '.join(terms) or 0.0}", self._scope)


class CompiledFunction:
    """Scores up to `rows` points where they are."""

    def __init__(self, objective: Objective, sign: float, backend: Backend, rows: int) -> None:
        self._objective = objective
        self._backend = backend
        space = objective.space
        first_axes = np.zeros(len(space.cube.kinds), np.int64)
        for span in permutation_spans(space.cube):
            first_axes[span] = span.start
        self._decoding = map_arrays(backend.upload, scoring.Decoding(space.cube, space.scale, first_axes))
        width = len(space.scale.least)
        has_orders = any(isinstance(gene, Permutation) for gene in space.genes.values())
        self._workspace = scoring.Workspace(
            coordinates=backend.zeros((rows, width), np.float64),
            orders=backend.zeros((rows, width * has_orders), np.int64),
            failures=backend.zeros((1,), np.int64),
        )
        self._description = backend.zeros((scoring.FIRST_COORDINATE + width,), np.float64)
        self._constants = np.float64(sign), map_arrays(backend.upload, tuple(map(_constant, objective.args)))
        self._has_raised = backend.zeros((rows,), np.bool_)
        calls = _Calls(objective)
        self._function = catching_kernel(scoring.scoring_kernel(calls.value(), calls.violation()))

    def _arguments(self, trials: Pool) -> tuple:
        return self._decoding, trials, self._workspace, *self._constants, self._has_raised

    def compile(self, trials: Pool, pool: Pool, order: DeviceArray) -> None:
        try:
            self._kernel = users_kernel(self._function, checked=True, substitutes=maths.SUBSTITUTES)
            self._backend.compile(self._kernel, *self._arguments(trials))
        except DeviceUnusable:
            raise
        except InputError as error:
            raise not_compilable(*error.parts) from error.__cause__
        self._backend.compile(DESCRIBE_BEST, self._decoding, pool, order, self._description)

    def _raise_first_error(self, trials: Pool, rows: int) -> None:
        """Compiled code keeps no exception, so the call is repeated in Python, which raises it again."""
        raised = np.flatnonzero(self._backend.read(self._has_raised, rows))
        if not len(raised):
            return
        (coordinates,) = self._objective.space.decode(self._backend.read(trials.points, rows)[raised[:1]])
        self._objective([Candidate(b"", coordinates)])
        place = self._objective.place(coordinates)
        raise not_compilable(
            f"the compiled function raised an exception, or has an index out of range, {place}"
        )

    def score(self, trials: Pool, rows: int) -> int:
        """Return how many evaluations failed."""
        self._backend.write(self._workspace.failures, np.zeros(1, np.int64))
        self._backend.launch(self._kernel, rows, *self._arguments(trials), heavy=True)
        failures = int(self._backend.read(self._workspace.failures)[0])
        if failures and self._objective.calling.on_error == "raise":
            self._raise_first_error(trials, rows)
        return failures

    def time_generation(self, strategy: Resident) -> float:
        """Of the first generation's proposing and scoring, which it then forgets.

        A launch cannot pause, so only a sample is scored: at first, one point for each thread.
        """
        before = strategy.host_state()
        started = perf_counter()
        rows = strategy.propose()
        self._backend.synchronize()
        proposing = perf_counter() - started
        strategy.restore_host_state(before)

        def time_first(points: int) -> Timed:
            started = perf_counter()
            self.score(strategy.trials, points)
            return Timed(perf_counter() - started)

        return proposing + sampled_seconds(time_first, rows, self._backend.most_workers())

    def describe_best(self, pool: Pool, order: DeviceArray) -> Floats:
        self._backend.launch(DESCRIBE_BEST, 1, self._decoding, pool, order, self._description)
        return self._backend.read(self._description)
