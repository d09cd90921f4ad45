"""A generation whose points are evaluated a few at a time, in any order."""

from collections.abc import Mapping

import numpy as np

from antgpu.engine.generation import Generation, Proposal, Space
from antgpu.engine.measurements import (
    Floats,
    Measurement,
    Measurements,
    feasible_costs,
    infeasible_costs,
    violations,
)
from antgpu.functions.options import SearchSettings
from antgpu.functions.pending import KEY_BYTES
from antgpu.functions.values import Candidate, Key, has_failed
from antgpu.io.archive import State

# How far a row has come.
WAITING = 0
HANDED_OUT = 1
EVALUATED = 2
TURNED_AWAY = 3  # by a constraint, outside of which the function is never called


def measurements_of(table: Floats, settings: SearchSettings) -> Measurements:
    """From a row for each point: its value, its measures, and any constraints. Only the value has a cost."""
    values = table[:, : settings.objectives] * settings.signs
    constraints = table[:, settings.objectives :]
    violation = violations(constraints)[:, None]
    costs = np.where(violation > 0, infeasible_costs(violation), feasible_costs(values[:, :1])) + 0.0
    costs[np.isnan(table).any(axis=1)] = np.inf
    return Measurements(values, constraints, costs)


class PendingRows:
    """It hands out no more than `budget` points in all, of which `evaluations` are back."""

    saved = ("evaluations", "_points", "_notes", "_coordinates", "_table", "_stages")
    would_overtake = False

    def __init__(self, settings: SearchSettings, budget: int) -> None:
        self.settings = settings
        self.budget = budget
        self.evaluations = 0
        self.clear()

    def clear(self) -> None:
        nothing = np.empty((0, 0))
        self.begin(Proposal(nothing, nothing), nothing, np.empty(0, bool))

    def begin(self, proposal: Proposal, coordinates: Floats, are_turned_away: np.ndarray) -> None:
        self._points, self._notes = proposal
        self._coordinates = coordinates
        self._table = np.full((len(coordinates), self.settings.objectives + 1), np.nan)
        self._stages = np.where(are_turned_away, TURNED_AWAY, WAITING)

    @property
    def has_begun(self) -> bool:
        return len(self._stages) > 0

    @property
    def is_whole(self) -> bool:
        return bool((self._stages >= EVALUATED).all())

    @property
    def unevaluated(self) -> int:
        return int(np.count_nonzero(self._stages != EVALUATED))

    def ask(self, most: int, deadline: float) -> list[Candidate]:
        room = self.budget - self.evaluations - int(np.count_nonzero(self._stages == HANDED_OUT))
        rows = np.flatnonzero(self._stages == WAITING)[: max(0, min(most, room))]
        self._stages[rows] = HANDED_OUT
        return [Candidate(row.to_bytes(KEY_BYTES), self._coordinates[row]) for row in rows.tolist()]

    def tell(self, measurements: Mapping[Key, Measurement]) -> None:
        """The constraints are kept as one violation."""
        width = self.settings.objectives
        for key, measurement in measurements.items():
            row = int.from_bytes(key)
            self._stages[row] = EVALUATED
            if not has_failed(measurement):
                self._table[row] = *measurement[:width], sum(it for it in measurement[width:] if it > 0)
        self.evaluations += len(measurements)

    def take_back(self) -> None:
        self._stages[self._stages == HANDED_OUT] = WAITING

    def measured(self) -> Measurements:
        """A row that was not evaluated is like a failure."""
        return measurements_of(self._table, self.settings)

    def scored(self, space: Space, number: int) -> Generation:
        return Generation.scored(space, number, Proposal(self._points, self._notes), self.measured())

    def state(self) -> State:
        return State.of_attributes(self, self.saved)

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self.take_back()
