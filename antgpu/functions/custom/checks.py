"""Trying a user's function with care: on the CPU, with its indexes checked and its value unrounded."""

import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel, open_backend
from antgpu.backends.base import map_arrays
from antgpu.backends.machine_code import KernelRaised
from antgpu.engine.problem import Problem, point_text
from antgpu.errors import InputError, warn

MOST_SAMPLES = 512
SAMPLING_SECONDS = 1.0
# Near a bound, but not on it: evolution hardly ever draws the bound itself, and `int(gene)` may rely on that.
EDGE = 1e-4
PROBE_STEPS = (-0.1, -0.01, -0.001, 0.001, 0.01, 0.1)  # around the champion, in shares of a gene's range
WHOLE_FLOAT32 = 2**24  # from here on, float32 cannot tell even whole numbers apart


@dataclass(frozen=True)
class CheckedFunction:
    problem: Problem
    kernel: Kernel
    run_once: Callable[..., Any]  # the same call, uncompiled

    @property
    def _ranges(self) -> NDArray[np.float64]:
        return np.array([(gene.low, gene.high) for gene in self.problem.genes]).T

    def _arrays(self) -> tuple[Any, Any]:
        tables = map_arrays(lambda spec: np.zeros((1, *spec.shape), spec.dtype), self.problem.scratch())
        return self.problem.constants(), tables

    def fault(self, genome: NDArray[np.float32], key: np.uint64) -> InputError:
        """Compiled code does not say where it raised, so the call is repeated in Python, which does."""
        point = point_text(self.problem.genes, genome)
        try:
            with np.errstate(all="ignore"):
                self.run_once(genome, *self._arrays(), 0, np.array([key]))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}, line {frame.lineno}"
            code = f"`{frame.line}`" if frame.line else "the function"  # a cluster's worker has no source
            return InputError(f"{place}: {code} raises {type(error).__name__} ({error}) at {point}")
        return InputError(f"the fitness function has an index out of range, or raises, at {point}")

    def values(self, genomes: NDArray[np.float32], keys: NDArray[np.uint64]) -> NDArray[np.float64]:
        values = np.empty(len(genomes))
        finished = np.zeros(1, np.int64)
        with closing(open_backend("serial")) as backend:
            data, tables = self._arrays()
            data = map_arrays(backend.upload, data)
            try:
                backend.launch(self.kernel, 1, genomes, keys, data, tables, values, finished)
            except KernelRaised:
                raise self.fault(genomes[finished[0]], keys[finished[0]]) from None
        return values

    def try_a_sample(self, colonies: int) -> None:
        """Genomes from all over the space, and every other one in a corner of it."""
        rng = np.random.default_rng(0)
        low, high = self._ranges
        shares = rng.random((min(MOST_SAMPLES, 4 * colonies), len(low)))
        shares[::2] = np.where(shares[::2] < 0.5, EDGE, 1 - EDGE)
        shares[0] = EDGE
        shares[2] = 1 - EDGE
        genomes = (low + shares * (high - low)).astype(np.float32)
        keys = rng.integers(2**63, size=len(genomes), dtype=np.uint64)
        self.values(genomes[:0], keys[:0])  # compiles
        deadline = perf_counter() + SAMPLING_SECONDS
        count = 4
        while len(genomes) and perf_counter() < deadline:
            self.values(genomes[:count], keys[:count])
            genomes = genomes[count:]
            keys = keys[count:]
            count *= 2

    def review(self, champion: NDArray[np.float32]) -> None:
        """Check the champion too, and look for better neighbours that float32 would not tell from it."""
        low, high = self._ranges
        moves = np.concatenate([np.diag(step * (high - low)) for step in PROBE_STEPS])
        margin = EDGE * (high - low)
        neighbours = (champion + moves).clip(low + margin, high - margin)
        genomes = np.vstack([champion, neighbours]).astype(np.float32)
        values = self.values(genomes, np.zeros(len(genomes), np.uint64))
        own = values[0]
        others = values[1:]
        with np.errstate(over="ignore"):
            tied = others.astype(np.float32) == np.float32(own)
        is_flat = (others == own).mean() > 0.5 and WHOLE_FLOAT32 <= abs(own) < np.inf
        if (tied & (others < own)).any() or is_flat:
            warn(
                f"scores near {own:.7g} cannot be told apart in float32, so the champion may be far from "
                "the best: leave any large constant out of the fitness"
            )
