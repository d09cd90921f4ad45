"""The search behind `solve` with `params`: fresh colonies of one classic algorithm, again and again."""

from typing import Any

import numpy as np

from antgpu.engine.problem import Solution
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.progress import Tick
from antgpu.routing.tours.classic import ClassicColonies, Parameters, genome_for
from antgpu.routing.tours.search import Search, SearchSetting, shorter

COLONIES = 8  # in a generation
NO_TOUR_YET = -1  # as a colony's length


class ClassicSearch(Search):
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

    def step(self, tick: Tick) -> None:
        key = stream(self.setting.seed, Purpose.SCORING, len(self.rows))
        self._scorer.score(self._buffers._replace(batch=self._buffers.batch._replace(stream=key)), tick=tick)
        self.settle()

    def has_tour(self) -> bool:
        return bool(self.rows) or bool((self.setting.backend.read(self._buffers.outputs.length) >= 0).any())

    def settle(self) -> None:
        outputs: Any = self._scorer.read(self._buffers, COLONIES).outputs
        if (begun := np.flatnonzero(outputs.length != NO_TOUR_YET)).size:
            best = begun[outputs.length[begun].argmin()]
            self.kept = shorter(self.kept, Solution(int(outputs.length[best]), outputs.order[best]))
            self.note(outputs.length[begun])
            self._clear()

    def best(self) -> Solution | None:
        return self.kept
