"""`compiled=True`: the user's function as a kernel, beside the optimizer's own."""

import keyword
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray, map_arrays
from antgpu.backends.machine_code import KernelRaised
from antgpu.backends.toolkit import DeviceUnusable
from antgpu.backends.users_code import users_kernel, written_call
from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation
from antgpu.engine.measurements import Floats
from antgpu.engine.space import permutation_spans, random_points
from antgpu.errors import InputError, Option
from antgpu.kernels.search import maths, scoring
from antgpu.kernels.search.tables import Pool
from antgpu.problems.functions.objective import Constraint, Objective, refuse_truth_values

DESCRIBE_BEST = Kernel(scoring.describe_best)

TRIED_IN_PYTHON = 4  # points, since a GPU checks no index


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

    def _excess(self, constraint: Constraint, example: Floats) -> str:
        if constraint.own_args is not None:
            raise not_compilable("scipy's constraint objects cannot be compiled, but plain functions can")
        values = self._objective.call(constraint, self._objective.space.x_at(example))
        refuse_truth_values(values)
        gives_several = np.ndim(values) > 0
        return f"{'total_excess' if gives_several else 'excess'}({self._call(constraint.function)})"

    def value(self) -> Callable[..., Any]:
        return written_call(f"lambda x, orders, args: {self._call(self._objective.function)}", self._scope)

    def violation(self, example: Floats) -> Callable[..., Any]:
        terms = [self._excess(constraint, example) for constraint in self._objective.constraints]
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
        self._examples = space.decode(random_points(space.cube, TRIED_IN_PYTHON, np.random.default_rng(0)))
        calls = _Calls(objective)
        self._function = scoring.scoring_kernel(calls.value(), calls.violation(self._examples[0]))

    def compile(self, trials: Pool, pool: Pool, order: DeviceArray) -> None:
        try:
            self._kernel = users_kernel(self._function, checked=True, substitutes=maths.SUBSTITUTES)
            self._backend.compile(self._kernel, self._decoding, trials, self._workspace, *self._constants)
        except DeviceUnusable:
            raise
        except InputError as error:
            raise not_compilable(*error.parts) from error.__cause__
        self._backend.compile(DESCRIBE_BEST, self._decoding, pool, order, self._description)

    def try_in_python(self) -> None:
        self._objective(self._examples)

    def score(self, trials: Pool, rows: int) -> int:
        """Return how many evaluations failed."""
        self._backend.write(self._workspace.failures, np.zeros(1, np.int64))
        try:
            arguments = self._decoding, trials, self._workspace, *self._constants
            self._backend.launch(self._kernel, rows, *arguments, heavy=True)
        except KernelRaised:
            # Compiled code does not say where it raised, so the calls are repeated in Python, which does.
            self._objective(self._objective.space.decode(self._backend.read(trials.points, rows)))
            raise not_compilable(
                "the compiled function raised an exception, or has an index out of range"
            ) from None
        return int(self._backend.read(self._workspace.failures)[0])

    def describe_best(self, pool: Pool, order: DeviceArray) -> Floats:
        self._backend.launch(DESCRIBE_BEST, 1, self._decoding, pool, order, self._description)
        return self._backend.read(self._description)
