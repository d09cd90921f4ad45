"""The Problem protocol: all that the engine knows of what it evolves."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import leaves
from antgpu.engine.validation import unknown_name


class Gene(NamedTuple):
    name: str
    low: float
    high: float


@dataclass(frozen=True)
class ArraySpec:
    """One slot's, or one individual's, part of an array."""

    dtype: DTypeLike
    shape: tuple[int, ...] = ()


class Scores(NamedTuple):
    """What scoring gives for each individual, on the host."""

    fitness: NDArray[Any]
    work: NDArray[Any]
    outputs: Any  # the problem's named tuple


class Problem(ABC):
    """Genes, a scoring kernel, and the arrays that the kernel needs.

    The kernel is called as `kernel(thread, batch, budget, constants, scratch, outputs, state)`.
    It claims jobs from `batch` until none is left or `budget` is spent, and is launched again
    until all are finished. Each group of arrays is a named tuple, which may be empty.
    """

    genes: tuple[Gene, ...]
    first_budget: int = 1  # in the kernel's own unit; a few hundredths of a second at most
    first_race_runs: int = 4  # for each leader; fewer where a run is dear
    noisy: bool = True  # whether two runs of one genome can differ
    long_jobs: bool = False  # each is a long serial computation, so only very many of them suit a GPU
    steps_are: str = "evaluations"  # what the kernel counts as its work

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

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        """Named genomes that the champion is reported beside."""
        return {}

    def measures(self, scores: Scores) -> dict[str, float]:
        """What people read beside the fitness, from single runs of one genome."""
        return {}

    def warning(self, sample: Scores) -> str | None:
        """Advice for the user, given a sample of the first generation."""
        return None

    def check(self, colonies: int) -> None:  # noqa: B027
        """Raise before the run if scoring so many would go wrong."""

    def review(self, champion: NDArray[np.float32]) -> None:  # noqa: B027
        """Raise or warn after the run if the champion's score cannot be trusted."""

    def replace(self, **options: Any) -> Self:
        """A copy with some of the problem's own options changed."""
        if options:
            raise unknown_name(next(iter(options)), ())
        return self

    def identity(self) -> str:
        """A hash of the data that scores depend on, so that a run is never resumed on another problem."""
        return hash_arrays(np.array([gene[1:] for gene in self.genes], np.float32), *leaves(self.constants()))

    def code_hash(self) -> str:
        """A hash of any code that the user supplied, to warn of edits on resuming."""
        return ""


def hash_arrays(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
