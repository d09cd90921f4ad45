"""The search behind `solve` when the time is too short for a population: it improves a single tour."""

import numpy as np

from antgpu.engine.problem import Solution
from antgpu.progress import Tick
from antgpu.routing.tours.colonies import Links, Operators, links_of, order_of
from antgpu.routing.tours.first_tour import search_with_first_tour
from antgpu.routing.tours.iterated_search import IteratedLocalSearch
from antgpu.routing.tours.search import Lengths, SearchSetting, TourSearch, shorter

CITIES_PER_ANT = 16  # in a generation, which also copies the whole tour
FEWEST_ANTS = 128
MOST_ANTS = 4096
FIRST_TOLERANCE = 0.7  # of the median distance to a city's second candidate; it falls to 0 with the time
ANTS_PER_SECOND = 30_000  # roughly
ANNEALING_ANTS_PER_CITY = 3  # with fewer in all, a tour cannot recover from the whole tolerance


class SingleTourSearch(TourSearch):
    def __init__(self, setting: SearchSetting, operators: Operators) -> None:
        super().__init__(setting)
        self._operators = operators
        self._search: IteratedLocalSearch | None = None
        self._best: tuple[int, Links] | None = None
        size = setting.encoding.size
        self._ants = int(np.clip(size // CITIES_PER_ANT, FEWEST_ANTS, MOST_ANTS))
        ants_per_city = ANTS_PER_SECOND * (setting.time or 0) / size
        self._first_tolerance = FIRST_TOLERANCE * float(np.median(setting.encoding.cities.lengths[:, 1]))
        self._first_tolerance *= min(1, ants_per_city / ANNEALING_ANTS_PER_CITY)

    def _start(self, generation: int) -> IteratedLocalSearch:
        cities = self.setting.encoding.cities
        if not self.incumbent:
            return search_with_first_tour(cities, self.setting.seed, self._operators)
        search = IteratedLocalSearch(cities, self.setting.seed ^ generation, self._operators)
        search.start_from(links_of(self.incumbent.values))
        return search

    def step(self, generation: int, tick: Tick) -> Lengths:
        setting = self.setting
        self._search = self._search or self._start(generation)
        share_left = max(0, 1 - setting.clock.seconds / setting.time) if setting.time else 0
        length = self._search.advance(self._ants, share_left * self._first_tolerance)
        if self._best is None or length < self._best[0]:
            self._best = length, self._search.links()
        return np.array([length])

    def best(self) -> Solution | None:
        return shorter(self.incumbent, self._best and Solution(self._best[0], order_of(self._best[1])))
