"""The contract of the optimizers behind `minimize`. See docs/extending.md.

A *strategy* searches the unit cube in float64, and may hear of its points late, in part or never.
`colonies.py` lets `evolve` use one.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.measurements import Floats, Measurements, as_table
from antgpu.engine.region import Region
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.search.tables import Cube


class Task(NamedTuple):
    """All that a strategy knows of what it searches."""

    cube: Cube
    backend: Backend
    seed: int = 0
    objectives: int = 1
    is_noisy: bool = False
    region: Region | None = None  # into which its points are repaired, before they are evaluated
    is_vast: bool = False  # whether what matters may be a speck in the cube

    @property
    def axes(self) -> int:
        return len(self.cube.kinds)


class Stage(NamedTuple):
    """One run of one strategy."""

    strategy: str
    evaluations: int  # that it may plan on
    population: int | None = None  # None leaves it to the strategy
    start: list[float] | None = None  # a point to search around, or to have in the population
    spread: float = 0.2  # around the start, in shares of each gene's range
    number: int = 0  # gives each stage its own random numbers


class Proposal(NamedTuple):
    points: Floats  # [row, axis]
    notes: Floats  # [row, any]: whatever the strategy wants back with the measurements

    def rows(self, which: Any) -> "Proposal":
        return Proposal(self.points[which], self.notes[which])

    @classmethod
    def of(cls, points: Floats) -> Self:
        return cls(points, np.empty((len(points), 0)))


class Strategy(ABC):
    """The same seed and the same calls must give the same proposals, also after `restore`."""

    title: ClassVar[str]  # what people are told
    saved: ClassVar[tuple[str, ...]] = ()  # the attributes that change: arrays, or what JSON can hold

    def __init__(self, task: Task, stage: Stage) -> None:
        self.task = task
        self.stage = stage
        self.rng = np.random.default_rng(stream(task.seed, Purpose.BREEDING, stage.number))
        self.evaluations = stage.evaluations  # under a time limit, the portfolio revises it
        self.is_done = False  # whether it has nothing more to find

    @abstractmethod
    def ask(self) -> Proposal | None:
        """The next points, or None if it must first hear of earlier ones."""

    @abstractmethod
    def tell(self, proposal: Proposal, measured: Measurements) -> None:
        """Learn from some rows of one earlier proposal, as they were once repaired. No row comes twice."""

    def overhear(self, points: Floats, costs: Floats) -> None:  # noqa: B027
        """Learn from points that others proposed, if it can."""

    def favourites(self) -> Floats:
        """Points that it believes in more than in any one noisy measurement."""
        return np.empty((0, self.task.axes))

    def lasting_arrays(self) -> list[DeviceArray]:
        """Those that its kernels change in place, and that a checkpoint keeps."""
        return []

    def state(self) -> State:
        read = self.task.backend.read
        arrays = {f"lasting_{index}": read(array) for index, array in enumerate(self.lasting_arrays())}
        return self.host_state() | State({}, arrays)

    def restore(self, state: State) -> None:
        self.restore_host_state(state)
        for index, array in enumerate(self.lasting_arrays()):
            self.task.backend.write(array, state.arrays[f"lasting_{index}"])

    def host_state(self) -> State:
        own = {name: getattr(self, name) for name in ("is_done", *self.saved)}
        arrays = {name: value.copy() for name, value in own.items() if isinstance(value, np.ndarray)}
        values = {name: value for name, value in own.items() if name not in arrays}
        return State({**values, "rng": self.rng.bit_generator.state}, arrays)

    def restore_host_state(self, state: State) -> None:
        for name in "is_done", *self.saved:
            setattr(self, name, state.arrays[name].copy() if name in state.arrays else state.values[name])
        self.rng.bit_generator.state = state.values["rng"]


class Lockstep(Strategy):
    """A strategy that needs all of one proposal's measurements before it can make the next."""

    saved: ClassVar[tuple[str, ...]] = ("awaited", "heard")

    def __init__(self, task: Task, stage: Stage) -> None:
        super().__init__(task, stage)
        self.awaited = np.empty((0, task.axes))
        self.heard = np.empty((0, 1))  # the row's number, then its measurements

    @abstractmethod
    def next_points(self) -> Floats: ...

    @abstractmethod
    def learn(self, points: Floats, measured: Measurements) -> None: ...

    def ask(self) -> Proposal | None:
        if len(self.awaited) or self.is_done:
            return None
        self.awaited = self.next_points().copy()
        return Proposal(self.awaited.copy(), np.arange(len(self.awaited), dtype=np.float64)[:, None])

    def tell(self, proposal: Proposal, measured: Measurements) -> None:
        self.awaited[proposal.notes[:, 0].astype(np.intp)] = proposal.points
        rows = np.hstack([proposal.notes, measured.table])
        self.heard = as_table(list(map(tuple, [*self.heard, *rows]))) if len(self.heard) else rows
        if len(self.heard) == len(self.awaited):
            points = self.awaited
            table = self.heard[self.heard[:, 0].argsort(), 1:]
            self.awaited = points[:0]
            self.heard = self.heard[:0]
            self.learn(points, Measurements.of(table, self.task.objectives))
