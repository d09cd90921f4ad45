"""Scoring points with a user's function that may raise."""

from collections.abc import Callable

import numpy as np
from numpy import float64 as f64
from numpy import uint32 as u32

from ..primitives import Array, fetch_and_increment, raises
from .scoring import Decoding, Workspace
from .tables import Pool


def catching_kernel(score_points: Callable[..., None]) -> Callable[..., None]:
    """A point at which the function raises is a failure, and is marked in `has_raised`, bool [row]."""

    def score_or_fail(
        row: u32, decoding: Decoding, trials: Pool, work: Workspace, sign: f64, args: tuple, has_raised: Array
    ) -> None:
        has_raised[row] = raises(score_points, (row, decoding, trials, work, sign, args))
        if has_raised[row]:
            trials.costs[row] = np.inf
            trials.values[row] = np.inf
            fetch_and_increment(work.failures, 0)

    return score_or_fail
