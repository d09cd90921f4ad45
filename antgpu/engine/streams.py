"""The random streams of a run. No two purposes share a seed."""

from enum import IntEnum

import numpy as np

from antgpu.kernels.rng import derive


class Purpose(IntEnum):
    BREEDING = 0
    SCORING = 1
    RACE = 2
    FINAL = 3
    PLANNING = 4
    FILLING = 5
    REPLAY = 6


def stream(seed: int, purpose: Purpose, index: int = 0) -> np.uint64:
    with np.errstate(over="ignore"):
        return derive(derive(derive(np.uint64(0), seed), purpose), index)
