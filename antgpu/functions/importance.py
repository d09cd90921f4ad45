"""How much each gene matters, from the trials of a search.

A search crowds its trials around the best, so they are first thinned to an even spread. A Gaussian process
is fitted to those. A gene's importance is how much that model changes when the gene alone is drawn afresh:
Sobol's total index, by Jansen's estimator (1999).
"""

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace, snapped
from antgpu.functions.trials import TrialRows
from antgpu.kernels.search.tables import CHOICE
from antgpu.optimizers.gaussian_process import INACTIVE, GaussianProcess, first_settings, fitted_settings

MOST_AXES = 100
MOST_CANDIDATES = 20_000
MOST_FITTED = 200
FEWEST_FITTED = 6
LEAST_GAP = 0.005  # of the cube. A point that is nearer to another shows nothing new
WORST_SHARE = 0.1  # of the values, which are capped if they are outliers
OUTLIER = 3.0  # times the range of the others
SAMPLES = 400


def _spread_out(points: Floats) -> list[int]:
    """Each is the furthest from all before it."""
    chosen = [0]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < MOST_FITTED:
        np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1), out=nearest)
        if nearest.max() < LEAST_GAP**2:
            break
        chosen.append(int(nearest.argmax()))
    return chosen


def _as_seen(space: SearchSpace, points: Floats) -> Floats:
    return np.where(space.active_axes(points), points, INACTIVE) if space.is_conditional else points


def _scores(costs: Floats) -> Floats:
    usual = np.quantile(costs, 1 - WORST_SHARE)
    capped = costs.clip(max=usual + OUTLIER * (usual - costs.min()) if usual > costs.min() else np.inf)
    shares = capped / np.abs(capped).max()  # so that their squares are finite
    return (shares - shares.mean()) / shares.std()


def _total_indexes(space: SearchSpace, points: Floats, costs: Floats) -> Floats:
    """By name, as shares."""
    lower = np.minimum(0, points.min(axis=0))
    widths = np.maximum(1, points.max(axis=0)) - lower
    is_choice = space.cube.kinds == CHOICE
    model = GaussianProcess((points - lower) / widths, _scores(costs), is_choice, first_settings(len(lower)))
    for _ in range(2):
        model = GaussianProcess(model.points, model.scores, is_choice, fitted_settings(model))

    def predicted(shares: Floats) -> Floats:
        seen = _as_seen(space, snapped(space.cube, lower + widths * shares))
        return model.predict((seen - lower) / widths)[0]

    base, fresh = np.random.default_rng(0).random((2, SAMPLES, len(lower)))
    at_base = predicted(base)
    indexes = []
    for name in space.tree.distinct_names:
        columns = [column for key in space.tree.keys_of(name) for column in np.r_[space.spans[key]]]
        is_redrawn = np.isin(space.scale.columns, columns)
        indexes.append(np.mean((predicted(np.where(is_redrawn, fresh, base)) - at_base) ** 2))
    return np.array(indexes) / (sum(indexes) or 1)


def importance_of(space: SearchSpace, trials: TrialRows, signs: Floats) -> dict[str, float]:
    """The most important first. It is empty if the trials are too few or all alike, or the genes too many."""
    trials = trials.rows(np.isfinite(trials.values).all(axis=1))
    if len(space.cube.kinds) > MOST_AXES or len(trials.values) < FEWEST_FITTED:
        return {}
    trials = trials.rows(slice(None, None, 1 + len(trials.values) // MOST_CANDIDATES))
    points = _as_seen(space, space.encode(trials.coordinates))
    rows = _spread_out(points)
    varying = [costs for costs in (signs * trials.values[rows]).T if costs.min() < costs.max()]
    if len(rows) < FEWEST_FITTED or not varying:
        return {}
    shares = np.mean([_total_indexes(space, points[rows], costs) for costs in varying], axis=0)
    return dict(sorted(zip(space.tree.distinct_names, shares.tolist(), strict=True), key=lambda it: -it[1]))
