"""An optimizer in a search whose results may come late, in part or never."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from antgpu.engine.generation import Generation, Proposal, Space
from antgpu.engine.measurements import Measurements, as_table
from antgpu.io.archive import State
from antgpu.optimizers import started


class RunningStage:
    """Unless the optimizer is asynchronous, this gathers a generation's results until all are in."""

    saved = ("_asked", "_awaited", "_heard")

    def __init__(self, space: Space, options: Mapping[str, Any]) -> None:
        self.optimizer = started(space, options)
        self.stage = space.stage
        self._space = space
        self._asked = 0  # generations
        self._awaited = np.empty((0, space.axes))
        self._heard = np.empty((0, 1))  # the row's number, then its measurements
        self._last: Generation | None = None

    def ask(self) -> Proposal | None:
        """The next points, or None if it must first hear of earlier ones."""
        optimizer = self.optimizer
        if not optimizer.is_asynchronous and (len(self._awaited) or optimizer.is_done):
            return None
        self._asked += 1
        generation = Generation(self._space, self._asked, optimizer.size)
        optimizer.ask(generation)
        if optimizer.is_asynchronous:
            return generation.proposal()
        self._awaited = generation.proposal().points.copy()
        if self._asked == 1 and self.stage.elites and not optimizer.heeds_start:
            elites = self.stage.elites[: math.ceil(len(self._awaited) / 2)]
            self._awaited[: len(elites)] = elites
        return Proposal(self._awaited.copy(), np.arange(len(self._awaited), dtype=np.float64)[:, None])

    def _teach(self, proposal: Proposal, measured: Measurements) -> Generation:
        generation = Generation.scored(self._space, self._asked, proposal, measured)
        self.optimizer.tell(generation)
        self.optimizer.review()
        return generation

    def tell(self, proposal: Proposal, measured: Measurements) -> None:
        """Of some rows of one earlier proposal, as they were once repaired. No row comes twice."""
        if self.optimizer.is_asynchronous:
            self._teach(proposal, measured)
            return
        self._awaited[proposal.notes[:, 0].astype(np.intp)] = proposal.points
        rows = np.hstack([proposal.notes, measured.table])
        self._heard = as_table(list(map(tuple, [*self._heard, *rows]))) if len(self._heard) else rows
        if len(self._heard) == len(self._awaited):
            points = self._awaited
            table = self._heard[self._heard[:, 0].argsort(), 1:]
            self._awaited = points[:0]
            self._heard = self._heard[:0]
            self._last = self._teach(Proposal.of(points), Measurements.of(table, self._space.objectives))

    def state(self) -> State:
        """Its caller may set `is_done` too, which an optimizer's own `state` need not keep."""
        values = {
            "stage": self.stage,
            "is_done": self.optimizer.is_done,
            "has_given_up": self.optimizer.has_given_up,
        }
        state = State.of_attributes(self, self.saved) | State.of(
            values, {"optimizer": self.optimizer.state()}
        )
        if last := self._last:
            state |= State({}, {"last_points": last.proposal().points, "last_table": last.measured().table})
        return state

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        arrays = state.arrays
        if "last_points" in arrays:
            measured = Measurements.of(arrays["last_table"], self._space.objectives)
            number = self._asked - bool(len(self._awaited))
            self._last = Generation.scored(self._space, number, Proposal.of(arrays["last_points"]), measured)
        self.optimizer.restore(state.part("optimizer"), self._last)
        self.optimizer.is_done |= state.values["is_done"]
        self.optimizer.has_given_up = state.values["has_given_up"]
