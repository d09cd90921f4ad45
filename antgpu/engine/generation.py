"""What passes between an optimizer and its caller: the space to search, and a generation to fill."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.region import Region
from antgpu.engine.scorer import blank_batch
from antgpu.engine.space import FIRST_SPREAD, clipped
from antgpu.kernels.batch import Batch
from antgpu.kernels.elites.tables import Cells
from antgpu.kernels.search.tables import Canvas, Cube, Pool
from antgpu.options import MOST_COUNT

HEAVY_NUMBERS = 50_000  # in a launch, from which on it is worth several cores

Draw = Callable[[Canvas], None]


class Stage(NamedTuple):
    """One run of one optimizer. A search may have several, one after another."""

    optimizer: str
    evaluations: int = MOST_COUNT  # that it may plan on
    population: int | None = None  # None leaves it to the optimizer
    start: Any = None  # a point to search around, or to have in the population, as a list or an array
    spread: float = FIRST_SPREAD  # around the start, in shares of the cube
    number: int = 0  # gives each stage its own random numbers
    elites: Any = None  # a list of good points that are known already, best first, to have in the population
    cost_to_beat: float = math.inf  # it may give up once it is plain that it will not


class Space(NamedTuple):
    """All that an optimizer knows of what it searches.

    *Genes* lie from `low` to `high`, and have the float type of those. A *point* is the same in the unit
    cube, as float64. An optimizer may work in either. Along an open axis both may go further: see `Cube`.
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
    active: Callable[[Floats], NDArray[np.bool_]] | None = None  # which axes matter at points, if not all
    is_resident: bool = False  # whether only a few numbers should pass between host and backend
    keeps_digests: bool = False  # whether a seed must give the same bits in every release
    is_vast: bool = False  # whether what matters may be a speck in the cube
    knows_spread: bool = False  # whether the user gave a first step size, which the stage's `spread` then is
    cells: Cells | None = None  # of a map of behaviours, if that is what is sought

    @classmethod
    def unit(cls, cube: Cube, backend: Backend, **details: Any) -> Self:
        """One in which genes and points are the same."""
        low, high = (np.broadcast_to(end, len(cube.kinds)) for end in (0.0, 1.0))
        return cls(low, high, cube, backend, **details)

    @property
    def axes(self) -> int:
        return len(self.low)

    @property
    def ranges(self) -> NDArray[Any]:
        return np.column_stack([self.low, self.high])

    def is_heavy(self, rows: int) -> bool:
        return rows * self.axes >= HEAVY_NUMBERS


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

    This one is scored on the host, in a unit space. On any backend, `ResidentGeneration` is scored by a
    kernel, and `ArrayGeneration` by the caller's array code.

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
        self._trials: tuple[Pool, DeviceArray] | None = None  # an optimizer's, if it is scored in those

    @classmethod
    def scored(cls, space: Space, number: int, proposal: Proposal, measured: Measurements) -> Self:
        generation = cls(space, number, len(proposal.points))
        generation._proposal = proposal
        generation._measured = measured
        return generation

    # For an optimizer on the host

    def set_genes(self, genes: ArrayLike) -> None:
        """Fill it, with a row for each individual. Genes are clipped to their ranges."""
        self.set_points(clipped(self.space.cube, np.array(genes, np.float64).reshape(-1, self.space.axes)))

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
        read = self.space.backend.read
        if self._trials:
            trials, notes = self._trials
            return Proposal(read(trials.points, self.size), read(notes, self.size))
        return self._proposal or Proposal.of(self._points_in_batch())

    def _points_in_batch(self) -> Floats:
        return self.space.backend.read(self.batch.genes, self.size)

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
        """Get ready for those below."""

    def take_trials(self, trials: Pool, notes: DeviceArray, rows: int) -> None:
        """Like `set_points`, from the first rows of arrays on the backend."""
        read = self.space.backend.read
        self.set_points(read(trials.points, rows), read(notes, rows))

    def draw_with(self, draw: Draw) -> None:
        """Fill it by a kernel that can draw any of its rows, again and again, until the optimizer is told."""
        trials, notes, canvas = self._canvas
        draw(canvas)
        self.take_trials(trials, notes, self.size)

    @cached_property
    def _canvas(self) -> tuple[Pool, DeviceArray, Canvas]:
        space = self.space
        backend = space.backend
        trials = Pool(
            *(backend.empty(shape, np.float64) for shape in ((self.size, space.axes), (self.size,)))
        )
        unit = np.zeros(space.axes), np.ones(space.axes), space.cube.lower, space.cube.upper
        self.compile_for(trials)
        canvas = Canvas(trials.points, np.int64(0), *map(backend.upload, unit))
        return trials, backend.empty((self.size, 0), np.float64), canvas

    def holds(self, trials: Pool) -> bool:
        """Whether it was scored in those very arrays, so that their points are still its own."""
        return self._trials is not None and self._trials[0] is trials

    def return_costs(self, costs: DeviceArray) -> None:
        """Put its `fitness` into a float64 array on the backend."""
        self.space.backend.write(costs, self.measured().cost)

    def return_trials(self, trials: Pool, notes: DeviceArray) -> None:
        """Put its points back into such arrays, with their costs."""
        if not self.holds(trials):
            proposal = self.proposal()
            self.space.backend.write(trials.points, proposal.points)
            self.space.backend.write(notes, proposal.notes)
        self.return_costs(trials.costs)

    def behaviour(self) -> DeviceArray:
        """A float64 table with a row for each individual, of which the space's `cells` name the columns."""
        return self.space.backend.copy_of(self.measured().values)

    def measured_on_backend(self) -> tuple[DeviceArray, DeviceArray]:
        """Its costs, and the table of its objectives and its constraints."""
        measured = self.measured()
        return self.space.backend.copy_of(measured.costs), self.space.backend.copy_of(measured.table)
