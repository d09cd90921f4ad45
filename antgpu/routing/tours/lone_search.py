"""The search behind `solve` when the time is too short for a population: one colony anneals its tour."""

import numpy as np

from antgpu.engine.problem import Solution
from antgpu.io.archive import State
from antgpu.progress import Tick
from antgpu.routing.tours.colonies import Parts, links_of, order_of
from antgpu.routing.tours.first_tour import colony_with_first_tour
from antgpu.routing.tours.lone_colony import Links, LoneColony
from antgpu.routing.tours.search import Search, SearchSetting, shorter

CITIES_PER_ANT = 16  # in a generation, which also copies the whole tour
FEWEST_ANTS = 128
MOST_ANTS = 4096
FIRST_TOLERANCE = 0.7  # of the median distance to a city's second candidate; it falls to 0 with the time
ANTS_PER_SECOND = 30_000  # roughly
ANNEALING_ANTS_PER_CITY = 3  # with fewer in all, a tour cannot recover from the whole tolerance


class LoneSearch(Search):
    def __init__(self, setting: SearchSetting, parts: Parts) -> None:
        super().__init__(setting)
        self._parts = parts
        self._colony = LoneColony(setting.encoding.cities, setting.seed, parts)
        self._best: tuple[int, Links] | None = None
        size = setting.encoding.size
        self._ants = int(np.clip(size // CITIES_PER_ANT, FEWEST_ANTS, MOST_ANTS))
        ants_per_city = ANTS_PER_SECOND * (setting.time or 0) / size
        self._first_tolerance = FIRST_TOLERANCE * float(np.median(setting.encoding.cities.lengths[:, 1]))
        self._first_tolerance *= min(1, ants_per_city / ANNEALING_ANTS_PER_CITY)

    def step(self, tick: Tick) -> None:
        setting = self.setting
        if not self._colony.age:
            self._colony = colony_with_first_tour(setting.encoding.cities, setting.seed, self._parts)
        share_left = max(0, 1 - setting.clock.seconds / setting.time) if setting.time else 0
        length = self._colony.advance(self._ants, share_left * self._first_tolerance)
        if self._best is None or length < self._best[0]:
            self._best = length, self._colony.links()
        self.note(np.array([length]))

    def best(self) -> Solution | None:
        return shorter(self.kept, self._best and Solution(self._best[0], order_of(self._best[1])))

    def restore(self, state: State) -> None:
        """It goes on from the best tour, whichever search found that."""
        super().restore(state)
        self.kept = self.stored_best(state)
        if self.kept:
            seed = self.setting.seed ^ len(self.rows)
            self._colony = LoneColony(self.setting.encoding.cities, seed, self._parts)
            self._colony.take(links_of(self.kept.values))
