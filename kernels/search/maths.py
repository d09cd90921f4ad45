"""Float64 functions that give the same bits on every backend, as `portable` has for float32.

In a compiled `minimize` they take the place of those in `math` and NumPy. Each is a Taylor series on a
small range, within a few units in the last place: `sin` and `cos` for angles up to a million, and `power`
for moderate results.
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64

from ..portable import _two_to
from ..powers import split_mantissa
from ..primitives import select

ROUNDER = 1.5 * 2.0**52  # adding it and taking it away rounds to an integer
LARGEST_ANGLE = 2.0**50
LARGEST_EXPONENT = 750.0  # e to the power of any more is infinite
LARGEST_WHOLE_POWER = 64
FLOAT32_RANGE = 2.0**100
FLOAT32_RANGE_BITS = 100
LOG2_E = 1 / math.log(2)
LOG10_E = 1 / math.log(10)
QUARTERS_PER_RADIAN = 2 / math.pi

# In parts with few bits each, so that multiplying a part by an integer is exact.
LN2 = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
QUARTER_TURN = tuple(map(float.fromhex, ("0x1.921fb544p0", "0x1.0b4611a6p-34", "0x1.3198a2e037073p-69")))

# Coefficients, from the highest power down.
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
SINE_SERIES = tuple((-1) ** term / math.factorial(2 * term + 1) for term in range(7, 0, -1))
COSINE_SERIES = tuple((-1) ** term / math.factorial(2 * term) for term in range(8, -1, -1))
ATANH_SERIES = tuple(2 / (2 * term + 1) for term in range(10, -1, -1))


def polynomial(coefficients: tuple[float, ...], x: f64) -> f64:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return f64(total)


def times_two_to(value: f64, exponent: Any) -> f64:
    while exponent:
        part = max(-FLOAT32_RANGE_BITS, min(FLOAT32_RANGE_BITS, exponent))
        value *= f64(_two_to(i32(part)))
        exponent -= part
    return value


def exp(value: Any) -> f64:
    x = f64(value)
    if not abs(x) < LARGEST_EXPONENT:
        return f64(0) if x < 0 else x * math.inf
    twos = (x * LOG2_E + ROUNDER) - ROUNDER
    return times_two_to(polynomial(EXP_SERIES, (x - twos * LN2[0]) - twos * LN2[1]), i64(twos))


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
    exponent = f64(twos + last_twos)
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent * LN2[0] + (ratio * polynomial(ATANH_SERIES, ratio * ratio) + exponent * LN2[1])


def turned_sine(x: f64, extra_quarters: int) -> f64:
    if not abs(x) < LARGEST_ANGLE:
        return f64(math.nan)
    quarters = (x * QUARTERS_PER_RADIAN + ROUNDER) - ROUNDER
    quadrant = i64(quarters) + extra_quarters
    rest = ((x - quarters * QUARTER_TURN[0]) - quarters * QUARTER_TURN[1]) - quarters * QUARTER_TURN[2]
    square = rest * rest
    sine = rest + rest * square * polynomial(SINE_SERIES, square)
    value = select(quadrant & 1 != 0, polynomial(COSINE_SERIES, square), sine)
    return select(quadrant & 2 != 0, -value, value)


def sin(angle: Any) -> f64:
    return turned_sine(f64(angle), 0)


def cos(angle: Any) -> f64:
    return turned_sine(f64(angle), 1)


def tan(angle: Any) -> f64:
    return sin(angle) / cos(angle)


def log2(value: Any) -> f64:
    return log(value) * LOG2_E


def log10(value: Any) -> f64:
    return log(value) * LOG10_E


def power(base: Any, exponent: Any) -> f64:
    x = f64(base)
    y = f64(exponent)
    if abs(y) <= LARGEST_WHOLE_POWER and y == f64(i64(y)):
        product = f64(1)
        for _ in range(i64(abs(y))):
            product *= x
        return product if y >= 0 else 1 / product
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
