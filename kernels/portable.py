"""Random numbers and functions that give the same float32 bits on every backend.

A device's own `exp`, `log`, `sin` and `cos` do not. These are built from adds and multiplies, and
are within a few units in the last place (`sin` and `cos`: within 2e-7, for angles up to 10,000).

A checkpoint holds a hash of the user's function and all that it calls, here and in `rng` and `powers`.
Any edit to those functions but a comment makes older runs warn, on resuming, that the code has changed.
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from .powers import ROUNDER, split_mantissa
from .primitives import Array, bits_of, float_from
from .rng import below, derive, unit

__all__ = ["cos", "exp", "integer", "log", "normal", "sin", "uniform"]

INFINITY = f32(np.inf)
NAN = f32(np.nan)
LOG2_E = f32(1 / math.log(2))
QUARTERS_PER_RADIAN = f32(2 / math.pi)

# Constants in parts with few bits each, so that multiplying a part by a small integer is exact.
LN2_HIGH = f32(0.693359375)
LN2_LOW = f32(math.log(2) - 0.693359375)
QUARTER_TURN = f32(1.5703125), f32(4.837512969970703125e-4), f32(7.54978995489188216e-8)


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


def _two_to(exponent: i32) -> f32:
    # A float32's exponent is biased by 127, and lies above 23 bits of mantissa.
    return float_from(u32(u32(exponent + 127) << u32(23)))


def exp(value: Any) -> f32:
    x = f32(value)
    if not abs(x) < f32(104):  # the result is zero, infinite or NaN
        return f32(0) if x < f32(0) else x * INFINITY
    # e**x = 2**twos * e**r, with r small enough for a Taylor series.
    twos = (x * LOG2_E + ROUNDER) - ROUNDER
    r = (x - twos * LN2_HIGH) - twos * LN2_LOW
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    power = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    # In two halves, because 2**twos alone may not fit a float32.
    half = i32(i32(twos) >> 1)
    return power * _two_to(half) * _two_to(i32(i32(twos) - half))


def log(value: Any) -> f32:
    x = f32(value)
    if not f32(0) < x < INFINITY:
        return -INFINITY if x == f32(0) else (x if x > f32(0) else NAN)
    # x = 2**twos * (1 + r). A subnormal x is first doubled 24 times, which makes it normal.
    subnormal = x < f32(2.0**-126)
    twos, r = split_mantissa(x * f32(2.0**24) if subnormal else x)
    twos -= f32(24) if subnormal else f32(0)
    # log(1 + r) = 2 * atanh(s), whose series converges faster.
    s = r / (r + f32(2))
    q = s * s
    series = s * (f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * (f32(2 / 7) + q * f32(2 / 9)))))
    return twos * LN2_HIGH + (series + twos * LN2_LOW)


def _turned_sine(x: f32, extra_quarters: int) -> f32:
    # A Taylor series in r, the angle from the nearest quarter turn. The quadrant picks the series and sign.
    shifted = x * QUARTERS_PER_RADIAN + ROUNDER
    quarters, quadrant = shifted - ROUNDER, u32(bits_of(shifted) + extra_quarters)
    r = ((x - quarters * QUARTER_TURN[0]) - quarters * QUARTER_TURN[1]) - quarters * QUARTER_TURN[2]
    q = r * r
    if quadrant & u32(1):
        value = f32(1) + q * (f32(-1 / 2) + q * (f32(1 / 24) + q * (f32(-1 / 720) + q * f32(1 / 40320))))
    else:
        value = r + r * q * (f32(-1 / 6) + q * (f32(1 / 120) + q * (f32(-1 / 5040) + q * f32(1 / 362880))))
    return -value if quadrant & u32(2) else value


def sin(angle: Any) -> f32:
    return _turned_sine(f32(angle), 0)


def cos(angle: Any) -> f32:
    return _turned_sine(f32(angle), 1)
