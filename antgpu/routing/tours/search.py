"""What every way of searching for a tour has: a clock, a history, and the best tour so far."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.engine.problem import Solution
from antgpu.engine.scorer import LAUNCH_SECONDS
from antgpu.io.archive import State
from antgpu.progress import Tick
from antgpu.routing.tours.encoding import Encoding
from antgpu.runs.clock import Stopwatch

LAUNCHES_PER_SEARCH = 100  # at least, so that a short search ends on time


class GenerationRow(NamedTuple):
    """In encoded lengths."""

    generation: int
    seconds: float
    colonies: int
    best: int  # so far
    mean: float


class SearchSetting(NamedTuple):
    encoding: Encoding
    backend: Backend
    seed: int
    time: float | None  # to plan for
    clock: Stopwatch

    @property
    def launch_seconds(self) -> float:
        return min(LAUNCH_SECONDS, self.time / LAUNCHES_PER_SEARCH) if self.time else LAUNCH_SECONDS


def shorter(first: Solution | None, second: Solution | None) -> Solution | None:
    return second if first is None or (second and second.cost < first.cost) else first


class Search(ABC):
    def __init__(self, setting: SearchSetting) -> None:
        self.setting = setting
        self.rows: list[GenerationRow] = []
        self.kept: Solution | None = None  # the best of the work that is over

    @abstractmethod
    def step(self, tick: Tick) -> None:
        """Run one generation."""

    @abstractmethod
    def best(self) -> Solution | None:
        """The best tour so far, as an order of cities."""

    def has_tour(self) -> bool:
        return bool(self.rows)

    def settle(self) -> None:  # noqa: B027
        """Take in what a step that was cut short has found."""

    def note(self, lengths: NDArray[np.int64]) -> None:
        best = min([int(lengths.min()), *(row.best for row in self.rows[-1:])])
        best = min(best, int(self.kept.cost)) if self.kept else best
        row = GenerationRow(
            generation=len(self.rows) + 1,
            seconds=self.setting.clock.seconds,
            colonies=len(lengths),
            best=best,
            mean=float(lengths.mean()),
        )
        self.rows.append(row)

    def state(self) -> State:
        rows = np.array(self.rows, list(GenerationRow.__annotations__.items()))
        kept = State({"kept": self.kept.cost}, {"kept": self.kept.values}) if self.kept else State()
        own = State({"seconds": self.setting.clock.seconds}, {"rows": rows}) | kept
        return own | State({"best": best.cost}, {"best": best.values}) if (best := self.best()) else own

    @staticmethod
    def stored_best(state: State) -> Solution | None:
        """For a search of another kind to go on from, as a new time limit may call for."""
        return Solution(state.values["best"], state.arrays["best"]) if "best" in state.values else None

    def restore(self, state: State) -> None:
        self.setting.clock.set(state.values["seconds"])
        self.rows = [GenerationRow(*row) for row in state.arrays["rows"].tolist()]
        self.kept = Solution(state.values["kept"], state.arrays["kept"]) if "kept" in state.values else None
