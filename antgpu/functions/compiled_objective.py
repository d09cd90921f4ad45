"""`compiled=True`: a minimization's function and constraints, as a compiled function."""

import inspect
import keyword
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.backends.toolkit import DeviceUnusable
from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.problem import Gene
from antgpu.engine.scorer import Scorer
from antgpu.engine.space import permutation_spans, random_points
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.functions.compiled import CompiledFunction, kernel_constant, plain_function
from antgpu.functions.objective import Objective
from antgpu.functions.values import Candidate, Failure, as_objectives, refuse_truth_values
from antgpu.kernels import maths, user_function
from antgpu.kernels.search import decoding

EXAMPLE_POINTS = 100  # the most at which a constraint is tried, to see how many values it gives
ID_BYTES = 7  # of a candidate's key, which seed its random numbers


@contextmanager
def naming_the_way_out() -> Iterator[None]:
    try:
        yield
    except DeviceUnusable:
        raise
    except InputError as error:
        raise InputError(*error.parts, ". It runs without ", Option("compiled", True)) from error.__cause__


class FunctionData(NamedTuple):
    decoding: decoding.Decoding
    args: tuple


class CompiledObjective(CompiledFunction):
    """With `in_cube`, its genes are points of the cube and lower is better, as an optimizer has them.

    Otherwise they are coordinates, and the values are the user's own.
    """

    dtype = np.float64
    substitutes = maths.SUBSTITUTES

    def __init__(self, objective: Objective, in_cube: bool) -> None:
        space = objective.space
        width = len(space.scale.least)
        super().__init__(objective.calling.scratch or {}, {"x": (width, "f8"), "orders": (width, "i8")})
        self._objective = objective
        self._in_cube = in_cube
        if objective.settings.objectives > 1:  # as only a map's function does: its value, then its measures
            self.behaviour_size = objective.settings.objectives
        self.skips_errors = objective.calling.on_error == "skip"
        self.genes = tuple(
            Gene(f"x{axis}", 0, 1) for axis in range(len(space.cube.kinds) if in_cube else width)
        )
        first_axes = np.zeros(len(space.cube.kinds), np.int64)
        for span in permutation_spans(space.cube):
            first_axes[span] = span.start
        with naming_the_way_out():
            args = tuple(kernel_constant("each of args", value) for value in objective.args)
            self._data = FunctionData(decoding.Decoding(space.cube, space.scale, first_axes), args)
            calls = [self._call(it.function) for it in objective.constraints.measured if it.own_args is None]
            if len(calls) < len(objective.constraints.measured):
                raise InputError("of scipy's nonlinear constraints only equalities can be compiled")
            self._value = self._call(objective.function)
        self._excesses = list(map(self._excess, calls))
        self._statements = self._returning(objective.settings.sign if in_cube else 1.0, in_cube)

    def constants(self) -> FunctionData:
        return self._data

    def _gene(self, name: str, gene: AnyGene) -> str:
        span = self._objective.space.spans[name]
        if isinstance(gene, Permutation):
            if gene.items != tuple(range(len(gene.items))):
                raise InputError(f"a kernel orders the numbers from 0, so {name} must be Permutation(n)")
            return f"orders[{span.start}:{span.stop}]"
        if isinstance(gene, Choice):
            if not all(isinstance(choice, int | float | np.number) for choice in gene.choices):
                raise InputError(f"a kernel has no text or objects, so the choices of {name} must be numbers")
            return f"{self.named(tuple(np.array(gene.choices).tolist()))}[int(x[{span.start}])]"
        return f"int(x[{span.start}])" if isinstance(gene, Integer) else f"x[{span.start}]"

    def _call(self, function: Any) -> str:
        space = self._objective.space
        args = [f"data.args[{index}]" for index in range(len(self._objective.args))]
        if space.is_array:
            arguments = ["x", *args]
        elif not space.is_named:
            arguments = [f"({', '.join(self._gene(*it) for it in space.genes.items())},)", *args]
        elif strays := [name for name in space.genes if not name.isidentifier() or keyword.iskeyword(name)]:
            raise InputError(f"the gene {strays[0]!r} is not a name that a parameter can have")
        else:
            arguments = [*args, *(f"{name}={self._gene(name, gene)}" for name, gene in space.genes.items())]
        plain = plain_function(function)
        if self._objective.gives_rng_to(function):
            arguments.append("rng=rng")
        if self._objective.calling.scratch and "scratch" in inspect.signature(plain).parameters:
            arguments.append(f"scratch={self.scratch_argument()}")
        return f"{self.named(plain)}({', '.join(arguments)})"

    def _unpacking(self, in_cube: bool) -> list[str]:
        """It comes before each call, since a function may change the point that it is given."""
        copy = self.named(decoding.copy_numbers)
        filling = (
            f"{self.named(decoding.decode)}(data.decoding, genes, x)" if in_cube else f"{copy}(genes, x)"
        )
        statements = [f"x = {self.own_table('x')}", filling]
        if any(isinstance(gene, Permutation) for gene in self._objective.space.genes.values()):
            statements += [f"orders = {self.own_table('orders')}", f"{copy}(x, orders)"]
        return statements

    def _returning(self, sign: float, in_cube: bool) -> list[str]:
        unpacking = self._unpacking(in_cube)
        statements = ["violation = 0.0"]
        for excess in self._excesses:
            statements += [*unpacking, f"violation += {excess}"]
        names = ["value", *(f"measure_{index}" for index in range(1, self.behaviour_size))]
        statements += [*unpacking, f"{', '.join(names)} = {self._value}"]
        statements += [f"behaviour[{index}] = {names[index]}" for index in range(self.behaviour_size)]
        return [*statements, f"return {sign} * f64(value), violation"]

    def check_count(self) -> None:
        """A compiler's own message about a wrong number of values would say little."""
        space = self._objective.space
        (example,) = space.decode(random_points(space.cube, 1, np.random.default_rng(0)))
        returned = math.nan
        with suppress(Exception):
            statements = [*self._unpacking(in_cube=False), f"return {self._value}"]
            returned = self.call_in_python(statements, example, np.uint64(0))
        as_objectives(returned, self._objective.settings.objectives)

    def _excess(self, call: str) -> str:
        """A constraint is tried, to see if it gives several values. It may raise at some points."""
        space = self._objective.space
        examples = space.decode(random_points(space.cube, EXAMPLE_POINTS, np.random.default_rng(0)))
        statements = [*self._unpacking(in_cube=False), f"return {call}"]
        values: Any = None
        for example in examples:
            with suppress(Exception):
                values = self.call_in_python(statements, example, np.uint64(0))
                break
        else:
            self._in_python(statements, examples[0], np.uint64(0))  # raises it, unless errors are skipped
            raise InputError(f"a constraint raised an exception at each of {EXAMPLE_POINTS} random points")
        refuse_truth_values(values)
        excess = user_function.total_excess if np.ndim(values) else user_function.excess
        return f"{self.named(excess)}({call})"

    def _in_python(self, statements: Sequence[str], coordinates: Floats, key: np.uint64) -> Any:
        try:
            return self.call_in_python(statements, coordinates, key)
        except Exception as error:
            return self._objective.failure(error, self._objective.place(coordinates))

    def measure_in_python(self, coordinates: Floats, key: np.uint64) -> Measurement:
        measured = self._in_python(self._returning(1.0, in_cube=False), coordinates, key)
        if isinstance(measured, Failure):
            return measured
        value, violation = map(float, measured)
        return self.measurement(value, violation)

    def measurement(self, value: float, violation: float, behaviour: Sequence[float] = ()) -> Measurement:
        """All the constraints count as one."""
        return (value, *behaviour, violation) if self._objective.constraints.measured else (value, *behaviour)

    def fault(self, genome: NDArray[Any], key: np.uint64) -> Exception:
        coordinates = self._objective.space.decode(genome[None])[0] if self._in_cube else genome
        self.measure_in_python(coordinates, key)
        place = self._objective.place(coordinates)
        return InputError(f"the compiled function raised an exception, or has an index out of range, {place}")


def compiled_scorer(problem: CompiledObjective, backend: Backend, rows: int = 0, **settings: int) -> Scorer:
    scorer = Scorer(problem, backend, rows, **settings)
    with naming_the_way_out():
        scorer.compile()
    return scorer


class CompiledCalls:
    """Scores candidates that a search on the host proposes."""

    def __init__(self, objective: Objective, backend: Backend) -> None:
        self._problem = CompiledObjective(objective, in_cube=False)
        self._scorer = compiled_scorer(self._problem, backend)
        self._stream = stream(objective.settings.seed, Purpose.SCORING)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Measurement]:
        coordinates = np.array([candidate.coordinates for candidate in candidates])
        ids = np.array([int.from_bytes(candidate.key[-ID_BYTES:]) for candidate in candidates])
        costs, _, (values, violations, behaviour) = self._scorer.evaluate(coordinates, ids, self._stream)
        values[costs == np.inf] = np.nan
        return list(
            map(self._problem.measurement, values.tolist(), violations.tolist(), behaviour[:, 1:].tolist())
        )
