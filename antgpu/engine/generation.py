"""What passes between an optimizer and its caller: the space to search, and a generation to fill."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.region import Region
from antgpu.engine.scorer import blank_batch
from antgpu.kernels.batch import Batch
from antgpu.kernels.search.tables import Cube, Pool
from antgpu.options import MOST_COUNT


class Stage(NamedTuple):
    """One run of one optimizer. A search may have several, one after another."""

    optimizer: str
    evaluations: int = MOST_COUNT  # that it may plan on
    population: int | None = None  # None leaves it to the optimizer
    start: list[float] | None = None  # a point of the cube to search around, or to have in the population
    spread: float = 0.2  # around the start, in shares of each gene's range
    number: int = 0  # gives each stage its own random numbers


class Space(NamedTuple):
    """All that an optimizer knows of what it searches.

    *Genes* lie from `low` to `high`, and have the float type of those. A *point* is the same in the unit
    cube, as float64. An optimizer may work in either.
    """

    low: NDArray[Any]
    high: NDArray[Any]
    cube: Cube  # which axes are discrete
    backend: Backend
    seed: int = 0
    stage: Stage = Stage("")
    objectives: int = 1
    is_noisy: bool = False
    region: Region | None = None  # into which points are repaired, before they are evaluated
    is_vast: bool = False  # whether what matters may be a speck in the cube

    @classmethod
    def unit(cls, cube: Cube, backend: Backend, **details: Any) -> Self:
        """One in which genes and points are the same."""
        return cls(np.zeros(len(cube.kinds)), np.ones(len(cube.kinds)), cube, backend, **details)

    @property
    def axes(self) -> int:
        return len(self.low)

    @property
    def ranges(self) -> NDArray[Any]:
        return np.column_stack([self.low, self.high])


class Proposal(NamedTuple):
    points: Floats  # [row, axis]
    notes: Floats  # [row, any]: whatever the optimizer wants back with the measurements

    def rows(self, which: Any) -> "Proposal":
        return Proposal(self.points[which], self.notes[which])

    @classmethod
    def of(cls, points: Floats) -> Self:
        return cls(points, np.empty((len(points), 0)))


class Generation:
    """Some individuals. An optimizer fills it when it is asked, and reads it when it is told.

    This one is scored on the host, in a unit space. `ResidentGeneration` is scored on any backend.

    Attributes:
        number: From 1.
        size: How many individuals it has. An optimizer may fill fewer, except under `evolve`.
    """

    def __init__(self, space: Space, number: int, size: int) -> None:
        self.space = space
        self.number = number
        self.size = size
        self._proposal: Proposal | None = None
        self._measured: Measurements | None = None

    @classmethod
    def scored(cls, space: Space, number: int, proposal: Proposal, measured: Measurements) -> Self:
        generation = cls(space, number, len(proposal.points))
        generation._proposal = proposal
        generation._measured = measured
        return generation

    # For an optimizer on the host

    def set_genes(self, genes: ArrayLike) -> None:
        """Fill it, with a row for each individual."""
        self.set_points(np.array(genes, np.float64).reshape(-1, self.space.axes).clip(0, 1))

    def genes(self) -> NDArray[Any]:
        return self.proposal().points.copy()

    def fitness(self) -> NDArray[Any]:
        """Lower is better. A failure has infinity, and a point that breaks a constraint a huge number."""
        return self.measured().cost

    def set_points(self, points: Floats, notes: Floats | None = None) -> None:
        """Fill it with points of the unit cube, each with any notes that `proposal` is to give back."""
        self._proposal = Proposal.of(points) if notes is None else Proposal(points, notes)
        self.size = len(points)

    def proposal(self) -> Proposal:
        """Once it is scored, the points are as they were repaired."""
        return self._proposal or Proposal.of(self.space.backend.read(self.batch.genes, self.size))

    def measured(self) -> Measurements:
        """The objectives and the constraints, apart."""
        assert self._measured is not None
        return self._measured

    # For an optimizer that is a kernel

    @cached_property
    def batch(self) -> Batch:
        """Its arrays on the backend. A kernel fills `genes`, `ids` and `parents`, in all their rows."""
        backend = self.space.backend
        batch = blank_batch(backend, self.size, self.space.axes, self.space.low.dtype)
        if self._measured is not None:
            backend.write(batch.genes, self.proposal().points)
            backend.write(batch.fitness, self.fitness())
        return batch

    @cached_property
    def order(self) -> DeviceArray:
        """Once it is scored, its rows from best to worst, on the backend."""
        return self.space.backend.argsort(self.batch.fitness, self.size)

    def compile_for(self, trials: Pool) -> None:
        """Get ready for the next two."""

    def take_trials(self, trials: Pool, notes: DeviceArray, rows: int) -> None:
        """Like `set_points`, from the first rows of arrays on the backend."""
        read = self.space.backend.read
        self.set_points(read(trials.points, rows), read(notes, rows))

    def return_trials(self, trials: Pool, notes: DeviceArray) -> None:
        """Put its points back into such arrays, with their costs."""
        write = self.space.backend.write
        proposal = self.proposal()
        write(trials.points, proposal.points)
        write(trials.costs, self.measured().cost)
        write(notes, proposal.notes)
