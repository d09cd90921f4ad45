"""What every way of searching for a tour has in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.engine.problem import Solution
from antgpu.engine.scorer import LAUNCH_SECONDS
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.progress import Tick
from antgpu.routing.tours.encoding import TourEncoding
from antgpu.runs.clock import Stopwatch

LAUNCHES_PER_SEARCH = 100  # at least, so that a short search ends on time

Lengths = NDArray[np.int64]  # encoded, of each colony's tour


class SearchSetting(NamedTuple):
    encoding: TourEncoding
    backend: Backend
    seed: int
    time: float | None  # to plan for
    clock: Stopwatch

    @property
    def launch_seconds(self) -> float:
        return min(LAUNCH_SECONDS, self.time / LAUNCHES_PER_SEARCH) if self.time else LAUNCH_SECONDS

    def stream(self, generation: int) -> np.uint64:
        return stream(self.seed, Purpose.SCORING, generation)


def shorter(first: Solution | None, second: Solution | None) -> Solution | None:
    return second if first is None or (second and second.cost < first.cost) else first


def tour_state(tour: Solution | None) -> State:
    return State({"length": tour.cost}, {"order": tour.values}) if tour else State()


def stored_tour(state: State) -> Solution | None:
    return Solution(state.values["length"], state.arrays["order"]) if state.values else None


class TourSearch(ABC):
    def __init__(self, setting: SearchSetting) -> None:
        self.setting = setting
        self.incumbent: Solution | None = None  # the best tour of the work that is over

    @abstractmethod
    def step(self, generation: int, tick: Tick) -> Lengths:
        """Run the generation of this number, from 0."""

    def unfinished_lengths(self) -> Lengths:
        """Of the tours that a step found before it was cut short."""
        return np.empty(0, np.int64)

    def settle(self) -> Lengths:
        """Take those tours in, and return their lengths."""
        return self.unfinished_lengths()

    def best(self) -> Solution | None:
        """The best tour so far, as an order of cities."""
        return self.incumbent

    def state(self) -> State:
        return tour_state(self.best()).named("best")

    def restore(self, state: State) -> None:
        """Go on from the best tour, whichever search found it: a new time limit may call for another."""
        self.incumbent = stored_tour(state.part("best"))
