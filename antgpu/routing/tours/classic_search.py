"""The search behind `solve` with `params`: fresh colonies of one classic algorithm, again and again."""

import numpy as np

from antgpu.engine.problem import Solution
from antgpu.engine.scorer import Scorer
from antgpu.progress import Tick
from antgpu.routing.tours.classic import ClassicColonies, Parameters, genome_for
from antgpu.routing.tours.search import Lengths, SearchSetting, TourSearch, shorter

COLONIES = 8  # in a generation
NO_TOUR_YET = -1  # as a colony's length


class ClassicSearch(TourSearch):
    def __init__(self, setting: SearchSetting, parameters: Parameters) -> None:
        super().__init__(setting)
        problem = ClassicColonies([setting.encoding], [0], parameters, keeps_tours=True)
        self._scorer = Scorer(problem, setting.backend, COLONIES, probe_rows=1)
        self._scorer.compile()
        self._scorer.launch_seconds = setting.launch_seconds
        self._buffers = self._scorer.new_buffers(COLONIES)
        setting.backend.write(self._buffers.batch.genes, np.tile(genome_for(parameters), (COLONIES, 1)))
        setting.backend.write(self._buffers.batch.ids, np.arange(COLONIES))
        self._clear()

    def _clear(self) -> None:
        self.setting.backend.write(self._buffers.outputs.length, np.full(COLONIES, NO_TOUR_YET))

    def step(self, generation: int, tick: Tick) -> Lengths:
        batch = self._buffers.batch._replace(stream=self.setting.stream(generation))
        self._scorer.score(self._buffers._replace(batch=batch), tick=tick)
        return self.settle()

    def unfinished_lengths(self) -> Lengths:
        lengths = self.setting.backend.read(self._buffers.outputs.length)
        return np.asarray(lengths[lengths != NO_TOUR_YET])

    def settle(self) -> Lengths:
        outputs = self._scorer.read(self._buffers, COLONIES).outputs
        has_tour = outputs.length != NO_TOUR_YET
        for length, order in zip(outputs.length[has_tour], outputs.order[has_tour], strict=True):
            self.incumbent = shorter(self.incumbent, Solution(int(length), order))
        self._clear()
        return np.asarray(outputs.length[has_tour])
