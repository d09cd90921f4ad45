"""What evaluating a user's function gives, and the one number by which optimizers rank it."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.search.tables import (
    COST_PER_VIOLATION,
    HIGHEST_FEASIBLE_COST,
    HIGHEST_PLAIN_COST,
    LEAST_VIOLATION,
    MOST_VIOLATION,
)

Floats = NDArray[np.float64]
# Of one evaluation: its objectives, then its constraints. NaN means that it failed.
Measurement = tuple[float, ...]


def as_table(measurements: Sequence[Measurement], least_width: int = 1, filler: float = np.nan) -> Floats:
    """A row for each. One that is shorter than the others, as a failure may be, is filled up."""
    width = max([least_width, *map(len, measurements)])
    if min(map(len, measurements), default=width) < width:
        measurements = [measurement + (filler,) * (width - len(measurement)) for measurement in measurements]
    return np.fromiter(chain.from_iterable(measurements), np.float64).reshape(len(measurements), width)


class Measurements(NamedTuple):
    """A row for each of some points.

    A *cost* is the objective of a feasible point. An infeasible point costs more than any feasible one,
    and more the further it is from feasible. A failure costs infinity. So sorting by cost ranks by
    feasibility first (Deb, 2000), and only the order of costs has a meaning.
    """

    values: Floats  # [point, objective]; lower is better
    constraints: Floats  # [point, constraint]; each holds at or below 0
    costs: Floats  # [point, objective]

    @classmethod
    def of(cls, table: Floats, objectives: int) -> Self:
        values = table[:, :objectives]
        constraints = table[:, objectives:]
        costs = feasible_costs(values)
        if constraints.size:
            violation = violations(constraints)
            infeasible = violation > 0
            costs[infeasible] = infeasible_costs(violation[infeasible, None])
        if (failures := np.isnan(table)).any():
            costs[failures.any(axis=1)] = np.inf
        return cls(values, constraints, costs)

    def rows(self, which: Any) -> "Measurements":
        return Measurements(self.values[which], self.constraints[which], self.costs[which])

    @property
    def cost(self) -> Floats:
        """For an optimizer of one objective."""
        return self.costs[:, 0]

    @property
    def has_value(self) -> NDArray[np.bool_]:
        """False for a failure, and for a point that was ranked without being evaluated."""
        return (self.costs[:, 0] < np.inf) & ~np.isnan(self.values[:, 0])

    @property
    def table(self) -> Floats:
        return np.hstack([self.values, self.constraints])


def feasible_costs(values: Floats) -> Floats:
    costs = values.copy()
    if (is_huge := values > HIGHEST_PLAIN_COST).any():
        roots = np.sqrt(np.sqrt(np.sqrt(values[is_huge] / HIGHEST_PLAIN_COST)))
        costs[is_huge] = np.minimum(HIGHEST_PLAIN_COST * roots, HIGHEST_FEASIBLE_COST)
    return costs


def infeasible_costs(violation: Floats) -> Floats:
    return COST_PER_VIOLATION * violation.clip(LEAST_VIOLATION, MOST_VIOLATION)


def violations(constraints: Floats) -> Floats:
    """By how much each row breaks its constraints, in all."""
    return constraints.clip(0, MOST_VIOLATION).sum(axis=-1)
