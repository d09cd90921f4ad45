"""Float64 functions that give the same bits on every backend.

In a compiled `minimize` they take the place of those in `math` and NumPy. Each is within a few units in the
last place: `sin` and `cos` for angles up to a million, and `power` for moderate results.
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64

from .powers import split_mantissa
from .series import DOUBLE, log_of_parts, split_exp, turned_sine, two_to

LARGEST_EXPONENT = 750.0  # e to the power of any more is infinite
LARGEST_WHOLE_POWER = 64
LARGEST_INTEGER = 2.0**62
FLOAT32_RANGE = 2.0**100
FLOAT32_RANGE_BITS = 100
LOG2_E = 1 / math.log(2)
LOG10_E = 1 / math.log(10)


def times_two_to(value: f64, exponent: Any) -> f64:
    while exponent:
        part = max(-FLOAT32_RANGE_BITS, min(FLOAT32_RANGE_BITS, exponent))
        value *= f64(two_to(i32(part)))
        exponent -= part
    return value


def exp(value: Any) -> f64:
    x = f64(value)
    if not abs(x) < LARGEST_EXPONENT:
        return f64(0) if x < 0 else x * math.inf
    near_one, twos = split_exp(DOUBLE, x)
    return times_two_to(near_one, i64(twos))


def log(value: Any) -> f64:
    x = f64(value)
    if not 0 < x < math.inf:
        return f64(-math.inf) if x == 0 else (x if x > 0 else f64(math.nan))
    twos = 0
    while not 1 / FLOAT32_RANGE < x < FLOAT32_RANGE:
        shift = FLOAT32_RANGE_BITS if x > 1 else -FLOAT32_RANGE_BITS
        x = times_two_to(x, i64(-shift))
        twos += shift
    last_twos = i64(split_mantissa(f32(x))[0])
    mantissa = times_two_to(x, -last_twos)
    return log_of_parts(DOUBLE, f64(twos + last_twos), mantissa - 1)


def sin(angle: Any) -> f64:
    return turned_sine(DOUBLE, f64(angle), 0)


def cos(angle: Any) -> f64:
    return turned_sine(DOUBLE, f64(angle), 1)


def tan(angle: Any) -> f64:
    return sin(angle) / cos(angle)


def log2(value: Any) -> f64:
    return log(value) * LOG2_E


def log10(value: Any) -> f64:
    return log(value) * LOG10_E


def power(base: Any, exponent: Any) -> f64:
    x = f64(base)
    y = f64(exponent)
    is_whole = abs(y) < LARGEST_INTEGER and y == f64(i64(y))
    if is_whole and abs(y) <= LARGEST_WHOLE_POWER:
        product = f64(1)
        for _ in range(i64(abs(y))):
            product *= x
        return product if y >= 0 else 1 / product
    if is_whole and x < 0:
        size = exp(y * log(-x))
        return -size if i64(y) & 1 else size
    return exp(y * log(x))


SUBSTITUTES = (
    *(
        (getattr(module, own.__name__), own)
        for module in (math, np)
        for own in (exp, log, log2, log10, sin, cos, tan)
    ),
    (math.pow, power),
    (np.power, power),
)
