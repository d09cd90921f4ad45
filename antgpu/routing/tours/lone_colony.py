"""One colony that improves one tour, with fixed habits: the quickest way to a good tour."""

import math

import numpy as np
from numpy.typing import NDArray

from antgpu.backends.host import HostBackend
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.kernels.tours import colony
from antgpu.kernels.tours.cities import Cities
from antgpu.routing.tours.colonies import Parts, TourColonies

Links = NDArray[np.int32]  # [city, 2]: a tour, as each city's two neighbours

LOG2_STRIDE = 7
DEPTH = 10


class LoneColony:
    def __init__(self, cities: Cities, seed: int, parts: Parts) -> None:
        self._backend = backend = HostBackend("serial", 1)  # one thread of a GPU would be far slower
        self._seed = seed
        self._size = len(cities.fixed)
        problem = TourColonies(cities, 1, parts._replace(crossover=False))
        self._genes = np.zeros((1, len(problem.genes)), np.float32)
        self._genes[0, [colony.STRIDE, colony.DEPTH, colony.BRIDGING]] = LOG2_STRIDE, DEPTH, 1
        self._scorer = Scorer(problem, backend, 1, probe_rows=1)
        self._scorer.compile()
        self._latest = self._scorer.new_buffers(1)
        self._spare = self._scorer.new_buffers(1)
        for buffers in self._latest, self._spare:
            backend.write(buffers.batch.ids, np.zeros(1, np.int64))
        self.age = 0

    def take(self, links: Links) -> None:
        """Go on from this tour, which is polished first."""
        self.age = 1
        memory = self._latest.state
        self._backend.write(memory.links, links[None])
        self._backend.write(memory.age, np.array([self.age]))

    @property
    def is_polished(self) -> bool:
        return (self.age - 1) * colony.POLISH_CITIES >= self._size

    def polish(self) -> None:
        while not self.is_polished:
            self.advance(ants=1)

    def advance(self, ants: int, tolerance: float = 0) -> int:
        """One generation, in which an ant may lengthen the tour by up to `tolerance`. Return the length."""
        self._genes[0, colony.ANTS] = math.log2(ants)
        self._backend.write(self._spare.batch.genes, self._genes)
        self._backend.write(self._latest.state.tolerance, np.array([int(tolerance)]))
        batch = self._spare.batch._replace(stream=stream(self._seed, Purpose.SCORING, self.age))
        self._scorer.score(self._spare._replace(batch=batch), self._latest.state)
        self._latest, self._spare = self._spare, self._latest
        self.age += 1
        return self.length()

    def length(self) -> int:
        return int(self._backend.read(self._latest.state.length)[0])

    def links(self) -> Links:
        return self._backend.read(self._latest.state.links)[0]
