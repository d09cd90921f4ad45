"""Iterated local search, as one colony whose ants make double bridges: the quick way to a good tour."""

import numpy as np

from antgpu.backends.host import HostBackend
from antgpu.engine.streams import Purpose, stream
from antgpu.kernels.tours.cities import Cities
from antgpu.routing.tours.colonies import USUAL_ANTS, Colonies, Links, Operators

DOUBLE_BRIDGES = USUAL_ANTS._replace(stride=np.int64(128), bridge_rate=np.float32(1), depth=np.int64(10))


class IteratedLocalSearch:
    def __init__(self, cities: Cities, seed: int, operators: Operators) -> None:
        backend = HostBackend("serial", 1)  # one thread of a GPU would be far slower
        self._colony = Colonies(cities, backend, 1, operators)
        self._seed = seed

    @property
    def has_tour(self) -> bool:
        return self._colony.age > 0

    def start_from(self, links: Links) -> None:
        """The tour is polished first."""
        self._colony.write(self._colony.read()._replace(links=links[None]), age=1)

    def polish(self) -> None:
        while not self._colony.are_polished:
            self.advance(ants=1)

    def advance(self, ants: int, tolerance: float = 0) -> int:
        """One generation, in which an ant may lengthen the tour by up to `tolerance`. Return the length."""
        key = stream(self._seed, Purpose.SCORING, self._colony.age)
        self._colony.advance(key, DOUBLE_BRIDGES._replace(ants=np.int64(ants)), tolerance)
        return self.length()

    def length(self) -> int:
        return int(self._colony.lengths()[0])

    def links(self) -> Links:
        return np.asarray(self._colony.read().links[0])
