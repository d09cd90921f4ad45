"""A problem made of gene ranges and a plain Python function."""

import inspect
import keyword
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from numbers import Integral
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from antgpu.backends import Kernel
from antgpu.backends.bind import fingerprint
from antgpu.backends.users_code import users_kernel, written_call
from antgpu.engine.problem import ArraySpec, Gene, Problem
from antgpu.engine.race import genome_of
from antgpu.errors import InputError
from antgpu.functions.custom.checks import CheckedFunction
from antgpu.kernels import portable
from antgpu.kernels.custom import blanked, checking_kernel, scoring_kernel
from antgpu.kernels.primitives import column
from antgpu.runs.evolvable import ChampionRun, Evolvable, Findings

MOST_GENES = 256
LARGEST_BOUND = 1e37  # so that the width of a range fits in float32
OFFERED = "data", "scratch", "rng"
RESERVED_GENE_NAMES = ("generation", "colony", "fitness", "steps")  # columns of the record
CACHE_LINE = 64  # items of padding, so that two threads' scratch never shares a line


@cache
def _group(name: str, fields: tuple[str, ...]) -> Any:
    """One class for each set of names: numba tells named tuples apart by their names alone."""
    return namedtuple(name, fields)


def _check_names(kind: str, names: Iterable[str], reserved: tuple[str, ...] = ()) -> None:
    for name in names:
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name) or name[0] == "_":
            raise InputError(f"{kind} name {name!r} must be a Python name that does not start with _")
        if name in reserved:
            raise InputError(f"{kind} name {name!r} is taken by a column of the results: choose another")


def _gene(name: str, bounds: tuple[float, float]) -> Gene:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise InputError(f"gene {name!r} needs a range (low, high), not {bounds!r}") from None
    if not (-LARGEST_BOUND < low < high < LARGEST_BOUND and np.float32(low) < np.float32(high)):
        raise InputError(f"gene {name!r} needs finite float32 bounds with low below high, not {bounds!r}")
    return Gene(name, low, high)


def _numeric(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    kind = np.dtype(dtype)
    if kind.kind not in "biuf" or kind.char in "eg":
        raise InputError(f"{name!r} must hold booleans, integers, float32 or float64, not {kind}")
    return kind.newbyteorder("=")


def _constant(name: str, value: ArrayLike) -> Any:
    array = np.asarray(value)
    return np.array(array, _numeric(name, array.dtype), order="C")[()]


def _scratch_spec(name: str, spec: int | tuple[int, DTypeLike]) -> ArraySpec:
    size, dtype = spec if isinstance(spec, tuple) and len(spec) == 2 else (spec, np.float32)
    if not isinstance(size, Integral) or size < 1 or isinstance(dtype, Integral):
        raise InputError(f"scratch {name!r} needs a size, or (size, dtype), not {spec!r}")
    return ArraySpec(_numeric(name, dtype), (int(size),))


def _every_portable_function(genes: Any, data: Any, scratch: Any, rng: Any) -> Any:
    for index in range(data.angles.size):
        scratch.waves[index] = portable.sin(genes.x * data.angles[index]) * portable.cos(genes.y)
    wave = scratch.waves[portable.integer(rng, data.angles.size)]
    return portable.log(portable.exp(wave) + portable.uniform(rng)) + portable.normal(rng)


class Custom(Evolvable):
    """Your own problem. See docs/custom-problems.md.

    Args:
        fitness: Returns a number; lower is better. It asks for what it needs by the names of its
            parameters: `genes`, and any of `data`, `scratch` and `rng`.
        genes: Each gene's name and `(low, high)`. The function reads `genes.name`, a float32.
        data: Arrays and numbers that it reads as `data.name`. They are copied.
        scratch: Working arrays, zero at each call, as `size` (float32) or `(size, dtype)`.
        baselines: Named genomes to report the champion beside.
    """

    name = "custom"

    def __init__(
        self,
        fitness: Callable[..., Any],
        genes: Mapping[str, tuple[float, float]],
        *,
        data: Mapping[str, ArrayLike] | None = None,
        scratch: Mapping[str, int | tuple[int, DTypeLike]] | None = None,
        baselines: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        for name, value in ("genes", genes), ("data", data), ("scratch", scratch), ("baselines", baselines):
            if not isinstance(value, Mapping) and (value is not None or name == "genes"):
                raise InputError(f"{name} must be a dict by name, not {type(value).__name__}")
        self.fitness = getattr(fitness, "py_func", fitness)
        self._parameters = self._check_parameters()
        if not 1 <= len(genes) <= MOST_GENES:
            raise InputError(f"a problem has 1 to {MOST_GENES} genes, not {len(genes)}")
        _check_names("gene", genes, RESERVED_GENE_NAMES)
        _check_names("array", [*(data or {}), *(scratch or {})])
        self.genes = tuple(_gene(*item) for item in genes.items())
        self.noisy = "rng" in self._parameters
        self._data = {name: _constant(name, value) for name, value in (data or {}).items()}
        self._scratch = {name: _scratch_spec(name, spec) for name, spec in (scratch or {}).items()}
        self._baselines = {name: dict(genome) for name, genome in (baselines or {}).items()}
        for name, genome in self._baselines.items():
            if genome.keys() != genes.keys():
                raise InputError(f"baseline {name!r} must give exactly the genes {', '.join(genes)}")
            if strays := [gene.name for gene in self.genes if not gene.low <= genome[gene.name] <= gene.high]:
                raise InputError(f"baseline {name!r} has {strays[0]} outside its range")

    def _check_parameters(self) -> list[str]:
        if not isinstance(self.fitness, FunctionType):
            raise InputError(f"fitness must be a plain function or lambda, not {self.fitness!r}")
        parameters = list(inspect.signature(self.fitness).parameters.values())
        kinds = {parameter.kind for parameter in parameters}
        asked = [p for p in parameters[1:] if p.default is p.empty or p.name in OFFERED]
        if kinds != {inspect.Parameter.POSITIONAL_OR_KEYWORD} or any(p.name not in OFFERED for p in asked):
            raise InputError(
                f"{self.fitness.__name__}() must take the genes first, then any of data, scratch and rng"
            )
        return [parameter.name for parameter in asked]

    def _run_once(self) -> Callable[..., Any]:
        """Named tuples have to be spelled out for the compilers, so this call is written as text."""
        genes = [f"genes[{index}]" for index in range(len(self.genes))]
        tables = [f"blanked(column(tables.{name}, slot)[:{s.shape[0]}])" for name, s in self._scratch.items()]
        arguments = {"data": "data", "rng": "rng", "scratch": f"Scratch({', '.join(tables)})"}
        call = ", ".join(
            [f"Genes({', '.join(genes)})", *(f"{name}={arguments[name]}" for name in self._parameters)]
        )
        scope = {
            "Genes": _group("Genes", tuple(gene.name for gene in self.genes)),
            "Scratch": _group("Scratch", tuple(self._scratch)),
            "blanked": blanked,
            "column": column,
            "fitness": self.fitness,
        }
        return written_call(f"lambda genes, data, tables, slot, rng: fitness({call})", scope)

    def kernel(self) -> Kernel:
        return users_kernel(scoring_kernel(self._run_once()))

    def _checked(self) -> CheckedFunction:
        run_once = self._run_once()
        return CheckedFunction(self, users_kernel(checking_kernel(run_once), checked=True), run_once)

    def check(self, colonies: int) -> None:
        self._checked().try_a_sample(colonies)

    def fault(self, genome: NDArray[np.float32], key: np.uint64) -> InputError:
        return self._checked().fault(genome, key)

    def findings(self, champion: ChampionRun) -> Findings:
        self._checked().review(genome_of(self, champion.genes))
        return Findings()

    @classmethod
    def samples(cls) -> Iterator[Problem]:
        data = {"angles": np.arange(8, dtype=np.float32)}
        yield cls(_every_portable_function, {"x": (-3, 3), "y": (0, 9)}, data=data, scratch={"waves": 8})

    def constants(self) -> tuple:
        return _group("Data", tuple(self._data))(*self._data.values()) if self._data else ()

    def scratch(self) -> tuple:
        padded = [ArraySpec(spec.dtype, (spec.shape[0] + CACHE_LINE,)) for spec in self._scratch.values()]
        return _group("Tables", tuple(self._scratch))(*padded) if padded else ()

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return self._baselines

    def code_hash(self) -> str:
        return fingerprint(self.fitness)
