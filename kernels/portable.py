"""Random numbers and functions that give the same float32 bits on every backend.

A device's own `exp`, `log`, `sin` and `cos` do not. These are within a few units in the last place
(`sin` and `cos`: within 2e-7, for angles up to 10,000).
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint64 as u64

from .powers import split_mantissa
from .primitives import Array
from .rng import below, derive, unit
from .series import SINGLE, log_of_parts, split_exp, turned_sine, two_to

__all__ = ["cos", "exp", "integer", "log", "normal", "sin", "uniform"]

INFINITY = f32(np.inf)
NAN = f32(np.nan)
LARGEST_EXPONENT = f32(104)  # e to the power of any more is infinite
LEAST_NORMAL = f32(2.0**-126)
SUBNORMAL_TWOS = f32(24)  # doubling a subnormal number so often makes it normal
SUBNORMAL_SCALE = f32(2.0**24)


def _next_bits(rng: Array) -> u64:
    rng[0] = derive(rng[0], 0)
    return rng[0]


def uniform(rng: Array) -> f32:
    """A random number in [0, 1)."""
    return unit(_next_bits(rng))


def integer(rng: Array, limit: Any) -> int:
    """A random integer in [0, limit), for a limit below 2**32."""
    return int(below(_next_bits(rng), limit))


def normal(rng: Array) -> f32:
    """A random number of mean 0 and standard deviation 1."""
    # The Box-Muller transform.
    radius = f32(math.sqrt(f32(-2) * log(f32(1) - uniform(rng))))
    return radius * cos(f32(math.tau) * uniform(rng))


def exp(value: Any) -> f32:
    x = f32(value)
    if not abs(x) < LARGEST_EXPONENT:  # the result is zero, infinite or NaN
        return f32(0) if x < f32(0) else x * INFINITY
    near_one, twos = split_exp(SINGLE, x)
    # In two halves, because 2**twos alone may not fit a float32.
    half = i32(i32(twos) >> 1)
    return near_one * two_to(half) * two_to(i32(i32(twos) - half))


def log(value: Any) -> f32:
    x = f32(value)
    if not f32(0) < x < INFINITY:
        return -INFINITY if x == f32(0) else (x if x > f32(0) else NAN)
    is_subnormal = x < LEAST_NORMAL
    twos, rest = split_mantissa(x * SUBNORMAL_SCALE if is_subnormal else x)
    return log_of_parts(SINGLE, twos - SUBNORMAL_TWOS if is_subnormal else twos, rest)


def sin(angle: Any) -> f32:
    return turned_sine(SINGLE, f32(angle), 0)


def cos(angle: Any) -> f32:
    return turned_sine(SINGLE, f32(angle), 1)
