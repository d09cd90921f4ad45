"""Results that a search did not ask for: earlier experiments, settings that were changed, and repeats."""

import math
from collections.abc import Sequence

import numpy as np

from antgpu.engine.measurements import Floats, Measurement, Measurements, violations
from antgpu.functions.halving import LearningCurve, behind
from antgpu.functions.pending import keys_of
from antgpu.functions.trials import TrialRows
from antgpu.functions.values import has_failed


def with_stopped_behind(measurements: Sequence[Measurement], sign: float) -> list[Measurement]:
    """Those of an earlier search that stopped some trials early."""
    are_stopped = [
        isinstance(it, LearningCurve) and it.is_stopped and not has_failed(it) for it in measurements
    ]
    finished = (it for it, is_stopped in zip(measurements, are_stopped, strict=True) if not is_stopped)
    costs = (sign * it[0] for it in finished if not has_failed(it) and max(it[1:], default=0) <= 0)
    best = sign * min(costs, default=math.inf)  # with none, a stopped trial is the worst there can be
    return [
        (behind(it[0], best, sign), *it[1:]) if is_stopped else it
        for it, is_stopped in zip(measurements, are_stopped, strict=True)
    ]


def with_violation(measurement: Measurement, objectives: int) -> Measurement:
    """With one number for all its constraints."""
    if has_failed(measurement):
        return (math.nan,) * (objectives + 1)
    return *measurement[:objectives], float(violations(np.array(measurement[objectives:])))


def averaged(trials: TrialRows, signs: Floats) -> tuple[Floats, Measurements] | None:
    """Each point that has worked, once, with the means of its repeats. It is None if there are no repeats."""
    trials = trials.rows(~np.isnan(trials.violations) & (trials.stopped == 0))
    groups: dict[bytes, int] = {}
    group_of = [groups.setdefault(key, len(groups)) for key in keys_of(trials.coordinates)]
    if len(groups) == len(group_of):
        return None
    counts = np.bincount(group_of)
    means = np.zeros((len(groups), len(signs) + 1))
    np.add.at(
        means, group_of, np.column_stack([signs * trials.values, trials.violations]) / counts[group_of, None]
    )
    firsts = np.unique(group_of, return_index=True)[1]
    return trials.coordinates[firsts], Measurements.of(means, len(signs))
