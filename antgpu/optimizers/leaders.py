"""The best points so far: one, a few under noise, or a front."""

from typing import NamedTuple, Self

import numpy as np

from antgpu.engine.generation import Space
from antgpu.engine.measurements import Floats, Measurements, violations
from antgpu.kernels.search.tables import HIGHEST_FEASIBLE_COST
from antgpu.optimizers.fronts import pareto_order


def _summed(measured: Measurements) -> Measurements:
    """With one column for all the constraints, which may be thousands."""
    return measured._replace(constraints=violations(measured.constraints)[:, None])


class Leaders(NamedTuple):
    """Best first. No failure is among them, so there may be none."""

    points: Floats
    measured: Measurements
    most: int

    @classmethod
    def none_yet(cls, space: Space, most: int) -> Self:
        nothing = Measurements.of(np.empty((0, space.objectives)), space.objectives)
        return cls(np.empty((0, space.axes)), nothing, most)

    @property
    def best_cost(self) -> float:
        return float(self.measured.costs[0, 0]) if len(self.points) else np.inf

    @property
    def best_feasible_value(self) -> float:
        return float(self.measured.values[0, 0]) if self.best_cost <= HIGHEST_FEASIBLE_COST else np.inf

    def merged(self, points: Floats, measured: Measurements) -> Self:
        """Of equals, the earlier stays."""
        objectives = measured.costs.shape[1]
        has_worked = measured.has_value
        if self.most == 1:
            best = np.where(has_worked, measured.cost, np.inf).argmin()
            if not has_worked[best] or measured.cost[best] >= self.best_cost:
                return self
            return self._replace(
                points=points[best : best + 1], measured=measured.rows(slice(best, best + 1))
            )
        if not has_worked.any():
            return self
        points = np.vstack([self.points, points[has_worked]])
        measured = _summed(measured.rows(has_worked))
        if len(self.points):
            measured = Measurements(*map(np.vstack, zip(_summed(self.measured), measured, strict=True)))
        if objectives == 1:
            kept = measured.cost.argsort(kind="stable")[: self.most]
        else:
            order, fronts = pareto_order(measured.costs, self.most)
            kept = order[fronts == 0][: self.most]
        return self._replace(points=points[kept], measured=measured.rows(kept))
