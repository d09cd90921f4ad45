"""`Custom`: a compiled function of named float32 genes, for `evolve`."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from antgpu.backends import open_backend
from antgpu.backends.bind import fingerprint
from antgpu.engine.problem import Gene, Problem, gene_ranges, point_text
from antgpu.engine.race import genome_of
from antgpu.engine.scorer import Scorer
from antgpu.errors import InputError, warn
from antgpu.functions.compiled import (
    CompiledFunction,
    check_names,
    kernel_constant,
    named_tuple,
    plain_function,
)
from antgpu.kernels import portable, series
from antgpu.runs.evolvable import ChampionRun, Evolvable, Findings

MOST_GENES = 256
LARGEST_BOUND = 1e37  # so that the width of a range fits in float32
OFFERED = "data", "scratch", "rng"
RESERVED_GENE_NAMES = ("generation", "colony", "fitness", "steps")  # columns of the record
PROBE_STEPS = (-0.1, -0.01, -0.001, 0.001, 0.01, 0.1)  # around the champion, in shares of a gene's range
# Near a bound, but not on it: evolution hardly ever draws the bound itself, and `int(gene)` may rely on that.
EDGE = 1e-4
WHOLE_FLOAT32 = 2**24  # from here on, float32 cannot tell even whole numbers apart


def _gene(name: str, bounds: tuple[float, float]) -> Gene:
    if name in RESERVED_GENE_NAMES:
        raise InputError(f"gene name {name!r} is taken by a column of the results: choose another")
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise InputError(f"gene {name!r} needs a range (low, high), not {bounds!r}") from None
    if not (-LARGEST_BOUND < low < high < LARGEST_BOUND and np.float32(low) < np.float32(high)):
        raise InputError(f"gene {name!r} needs finite float32 bounds with low below high, not {bounds!r}")
    return Gene(name, low, high)


def _asked_for(fitness: Callable[..., Any]) -> list[str]:
    parameters = list(inspect.signature(fitness).parameters.values())
    kinds = {parameter.kind for parameter in parameters}
    asked = [p for p in parameters[1:] if p.default is p.empty or p.name in OFFERED]
    if kinds != {inspect.Parameter.POSITIONAL_OR_KEYWORD} or any(p.name not in OFFERED for p in asked):
        raise InputError(f"{fitness.__name__}() must take the genes first, then any of data, scratch and rng")
    return [parameter.name for parameter in asked]


def _every_portable_function(genes: Any, data: Any, scratch: Any, rng: Any) -> Any:
    for index in range(data.angles.size):
        scratch.waves[index] = portable.sin(genes.x * data.angles[index]) * portable.cos(genes.y)
    wave = scratch.waves[portable.integer(rng, data.angles.size)]
    return portable.log(portable.exp(wave) + portable.uniform(rng)) + portable.normal(rng)


class Custom(CompiledFunction, Evolvable):
    """Your own problem. See docs/guides/custom-problems.md.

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
        super().__init__(scratch or {})
        self.fitness = plain_function(fitness)
        asked = _asked_for(self.fitness)
        if not 1 <= len(genes) <= MOST_GENES:
            raise InputError(f"a problem has 1 to {MOST_GENES} genes, not {len(genes)}")
        check_names("gene", genes)
        check_names("array", data or {})
        self.genes = tuple(_gene(*item) for item in genes.items())
        self.noisy = "rng" in asked
        self._data = {name: kernel_constant(repr(name), value) for name, value in (data or {}).items()}
        self._statements = [f"return f64({self._call(asked)}), 0.0"]
        self._baselines = {name: dict(genome) for name, genome in (baselines or {}).items()}
        for name, genome in self._baselines.items():
            if genome.keys() != genes.keys():
                raise InputError(f"baseline {name!r} must give exactly the genes {', '.join(genes)}")
            if strays := [gene.name for gene in self.genes if not gene.low <= genome[gene.name] <= gene.high]:
                raise InputError(f"baseline {name!r} has {strays[0]} outside its range")

    def _call(self, asked: list[str]) -> str:
        names = tuple(gene.name for gene in self.genes)
        values = ", ".join(f"genes[{index}]" for index in range(len(names)))
        offered = {"data": "data", "rng": "rng", "scratch": self.scratch_argument()}
        arguments = [f"{self.named(named_tuple('Genes', names))}({values})"]
        arguments += [f"{name}={offered[name]}" for name in asked]
        return f"{self.named(self.fitness)}({', '.join(arguments)})"

    def constants(self) -> tuple:
        return named_tuple("Data", tuple(self._data))(*self._data.values()) if self._data else ()

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return self._baselines

    def fault(self, genome: NDArray[np.float32], key: np.uint64) -> InputError:
        point = point_text(self.genes, genome)
        try:
            self.call_in_python(self._statements, genome, key)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}, line {frame.lineno}"
            code = f"`{frame.line}`" if frame.line else "the function"  # a cluster's worker has no source
            return InputError(f"{place}: {code} raises {type(error).__name__} ({error}) at {point}")
        return InputError(f"the fitness function has an index out of range, or raises, at {point}")

    def _values_around(self, genome: NDArray[np.float32]) -> NDArray[np.float64]:
        """Unrounded: at the genome, and then at its neighbours."""
        low, high = gene_ranges(self.genes, np.float64).T
        moves = np.concatenate([np.diag(step * (high - low)) for step in PROBE_STEPS])
        margin = EDGE * (high - low)
        genomes = np.vstack([genome, (genome + moves).clip(low + margin, high - margin)])
        with closing(open_backend("serial")) as backend:
            scores = Scorer(self, backend).evaluate(genomes, np.zeros(len(genomes), np.int64), np.uint64(0))
        return scores.outputs.values

    def findings(self, champion: ChampionRun) -> Findings:
        """It looks for better neighbours that float32 would not tell from the champion."""
        own, *others = values = self._values_around(genome_of(self, champion.genes))
        with np.errstate(over="ignore"):
            is_tied = values.astype(np.float32) == np.float32(own)
        is_flat = np.mean(np.equal(others, own)) > 0.5 and WHOLE_FLOAT32 <= abs(own) < np.inf
        if (is_tied & (values < own)).any() or is_flat:
            warn(
                f"scores near {own:.7g} cannot be told apart in float32, so the champion may be far from "
                "the best: leave any large constant out of the fitness"
            )
        return Findings()

    def code_hash(self) -> str:
        """antgpu's own functions count by their version, so that they can be rewritten."""
        return f"{fingerprint(self.fitness, opaque='antgpu')}-{series.VERSION}"

    @classmethod
    def samples(cls) -> Iterator[Problem]:
        data = {"angles": np.arange(8, dtype=np.float32)}
        yield cls(_every_portable_function, {"x": (-3, 3), "y": (0, 9)}, data=data, scratch={"waves": 8})
