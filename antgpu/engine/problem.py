"""The Problem contract: genes, and a way to score a batch of them. See docs/guides/extending.md."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import leaves
from antgpu.errors import InputError


class Gene(NamedTuple):
    name: str
    low: float
    high: float


def gene_ranges(genes: Sequence[Gene], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A row per gene: its lowest and its highest value."""
    return np.array([(gene.low, gene.high) for gene in genes], dtype)


def point_text(genes: Sequence[Gene], genome: NDArray[np.float32]) -> str:
    return ", ".join(f"{gene.name}={value:.7g}" for gene, value in zip(genes, genome, strict=True))


@dataclass(frozen=True)
class ArraySpec:
    """One slot's, or one individual's, part of an array."""

    dtype: DTypeLike
    shape: tuple[int, ...] = ()


def spec(dtype: DTypeLike, *shape: int) -> Any:
    """An ArraySpec, to stand in an array's place in a kernel's named tuple."""
    return ArraySpec(dtype, shape)


class Scores(NamedTuple):
    """What scoring gives for each individual, on the host."""

    fitness: NDArray[Any]
    work: NDArray[Any]
    outputs: Any  # the problem's named tuple


class Solution(NamedTuple):
    """An answer that individuals build up in their state, such as a tour."""

    cost: float
    values: NDArray[Any]


class Problem(ABC):
    """Genes, a scoring kernel, and the arrays that the kernel needs. The rest is optional.

    The kernel is called as `kernel(thread, batch, budget, constants, scratch, outputs, state)`.
    It claims jobs from `batch` until none is left or `budget` is spent, and is launched again
    until all are finished. Each group of arrays is a named tuple, which may be empty.
    """

    genes: tuple[Gene, ...]
    dtype: DTypeLike = np.float32  # of its genes and its fitness
    first_budget: int = 1  # in the kernel's own unit; a few hundredths of a second at most
    first_race_runs: int = 4  # for each leader; fewer where a run is dear
    noisy: bool = True  # whether two runs of one genome can differ

    @abstractmethod
    def kernel(self) -> Kernel: ...

    def constants(self) -> tuple:
        """NumPy arrays and scalars, uploaded once and read by every thread."""
        return ()

    def scratch(self) -> tuple:
        """An ArraySpec per slot, zero at first: a record `[slot]`, or a table of one dimension."""
        return ()

    def outputs(self) -> tuple:
        """An ArraySpec per individual, for the kernel to fill."""
        return ()

    def state(self) -> tuple:
        """An ArraySpec per individual that lasts across generations, zero at first.

        The kernel gets `(before, after)`. It reads its parents' rows of `before`, which
        `batch.parents` names, and fills its own row of `after`.
        """
        return ()

    def fault(self, genome: NDArray[np.float32], key: np.uint64) -> Exception:
        """The error that ends the run, once the kernel has abandoned this genome's trial with this key."""
        return InputError(f"scoring raised an exception at {point_text(self.genes, genome)}")

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        """Named genomes that the champion is reported beside."""
        return {}

    def measures(self, scores: Scores) -> dict[str, float]:
        """What people read beside the fitness, from single runs of one genome."""
        return {}

    def identity(self) -> str:
        """A hash of the data that scores depend on, so that a run is never resumed on another problem."""
        return hash_arrays(gene_ranges(self.genes), *leaves(self.constants()))


def hash_arrays(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
