"""The Problem contract: all that the engine knows of what it evolves. See docs/extending.md."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import leaves
from antgpu.errors import InputError
from antgpu.options import Options, unknown_name

if TYPE_CHECKING:
    from antgpu.engine.race import Estimate


class Gene(NamedTuple):
    name: str
    low: float
    high: float


def gene_ranges(genes: Sequence[Gene]) -> NDArray[np.float32]:
    """A row per gene: its lowest and its highest value."""
    return np.array([(gene.low, gene.high) for gene in genes], np.float32)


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


class ChampionRun(NamedTuple):
    """What it takes to repeat one typical run of the champion."""

    genes: Mapping[str, float]
    backend: Backend
    id: int
    stream: np.uint64
    runs: int = 1  # behind its reported fitness


class Findings:
    """What a problem has to show of its champion, beyond the fitness. This one has nothing."""

    def summary(self) -> dict[str, Any]:
        """Keys to add under `problem` in the summary."""
        return {}

    def write(self, folder: Path, figure_format: str) -> None:
        """Write the problem's own files and plots."""

    def remarks(self) -> list[str]:
        """Sentences to follow the problem's explanation."""
        return []

    def advice(self, folder: Path) -> str | None:
        """A last line for the terminal."""
        return None


class Problem(ABC):
    """Genes, a scoring kernel, and the arrays that the kernel needs. The rest is optional.

    The kernel is called as `kernel(thread, batch, budget, constants, scratch, outputs, state)`.
    It claims jobs from `batch` until none is left or `budget` is spent, and is launched again
    until all are finished. Each group of arrays is a named tuple, which may be empty.
    """

    genes: tuple[Gene, ...]
    first_budget: int = 1  # in the kernel's own unit; a few hundredths of a second at most
    first_race_runs: int = 4  # for each leader; fewer where a run is dear
    noisy: bool = True  # whether two runs of one genome can differ
    steps_are: str = "evaluations"  # what the kernel counts as its work

    # Scoring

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

    def best_solution(self, state: tuple) -> Solution | None:
        """The best that a generation's state holds."""
        return None

    # What people are told

    report_section: ClassVar[Path | None] = None  # a Jinja template to add to the report

    def introduction(self) -> list[str]:
        """Lines to show as the run starts."""
        return []

    def check(self, colonies: int) -> None:  # noqa: B027
        """Raise before the run if scoring so many would go wrong."""

    def fault(self, genome: NDArray[np.float32], key: np.uint64) -> Exception:
        """The error that ends the run, once the kernel has abandoned this genome's trial with this key."""
        return InputError(f"scoring raised an exception at {point_text(self.genes, genome)}")

    def review_first_generation(self, sample: Scores) -> None:  # noqa: B027
        """Warn if the run is unlikely to give what the user wants."""

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        """Named genomes that the champion is reported beside."""
        return {}

    def measures(self, scores: Scores) -> dict[str, float]:
        """What people read beside the fitness, from single runs of one genome."""
        return {}

    def explanation(self, champion: "Estimate", baselines: Mapping[str, "Estimate"]) -> list[str]:
        """What the champion achieved, in sentences."""
        return []

    def findings(self, champion: ChampionRun) -> Findings:
        return Findings()

    # Options, and what a run folder keeps

    name: ClassVar[str] = ""  # in the registry
    option_groups: ClassVar[Sequence[type[Options]]] = ()  # what `from_options` reads
    own_files: ClassVar[Sequence[str]] = ()  # that it adds to a run folder
    rule_names: ClassVar[Sequence[str]] = ()  # the options that `replace` can change

    def usual_options(self) -> dict[str, Any]:
        """Those of the run that suit it better than their defaults."""
        return {}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The problem that a scenario or the flags describe."""
        raise InputError(
            "the problem is defined in Python, and code is never stored: "
            "continue its run with antgpu.resume(folder, problem)"
        )

    @classmethod
    def from_folder(cls, folder: Path, options: Mapping[str, Any]) -> Self:
        """The problem that `options` and `write_inputs` stored."""
        return cls.from_options(options)

    @classmethod
    def samples(cls) -> Iterator["Problem"]:
        """Small instances that use all of the kernel, for `doctor` and the tests."""
        return iter(())

    def options(self) -> dict[str, Any]:
        return {}

    def write_inputs(self, folder: Path) -> None:  # noqa: B027
        """Store what the options do not hold."""

    def replace(self, **options: Any) -> Self:
        """A copy with some of its rules changed."""
        if options:
            raise unknown_name(next(iter(options)), ())
        return self

    def identity(self) -> str:
        """A hash of the data that scores depend on, so that a run is never resumed on another problem."""
        return hash_arrays(gene_ranges(self.genes), *leaves(self.constants()))

    def code_hash(self) -> str:
        """A hash of any code that the user supplied, so that an edit is looked into on resuming."""
        return ""


def hash_arrays(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
