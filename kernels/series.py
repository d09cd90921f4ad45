"""The elementary functions, from adds and multiplies alone, so that every device gives the same bits.

Each brings its argument into a small range, and sums a Taylor series there. A `Precision` has the constants
for one float type: `portable` gives users the float32 functions, and `maths` the float64 ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint32 as u32

from .primitives import float_from, select

# Checkpoints know this library by its version. Raise it if any function, or `rng`, gives other bits.
VERSION = 1
EXPONENT_BIAS = 127  # of a float32
MANTISSA_BITS = 23

Float = Any  # a number of the precision's own type


class Precision(NamedTuple):
    rounder: Float  # adding it and taking it away rounds to an integer
    log2_e: Float
    ln2: tuple[Float, ...]  # in parts with few bits each, so that multiplying one by an integer is exact
    quarter_turn: tuple[Float, ...]  # likewise
    quarters_per_radian: Float
    largest_angle: Float  # whose quarter turns can still be counted
    not_a_number: Float
    two: Float
    # Coefficients, from the highest power down:
    exp_series: tuple[Float, ...]
    sine_series: tuple[Float, ...]
    cosine_series: tuple[Float, ...]
    atanh_series: tuple[Float, ...]


def _precision(
    dtype: Any, ln2: tuple[float, ...], quarter_turn: tuple[float, ...], terms: dict[str, int]
) -> Precision:
    def series(name: str, coefficient: Any) -> tuple[Float, ...]:
        return tuple(dtype(coefficient(term)) for term in reversed(range(terms[name])))

    whole = 2.0 ** np.finfo(dtype).nmant  # from here on, floats are whole numbers
    return Precision(
        rounder=dtype(1.5 * whole),
        log2_e=dtype(1 / math.log(2)),
        ln2=tuple(map(dtype, ln2)),
        quarter_turn=tuple(map(dtype, quarter_turn)),
        quarters_per_radian=dtype(2 / math.pi),
        largest_angle=dtype(0.75 * whole),
        not_a_number=dtype(math.nan),
        two=dtype(2),
        exp_series=series("exp", lambda term: 1 / math.factorial(term)),
        sine_series=series("sine", lambda term: (-1) ** (term + 1) / math.factorial(2 * term + 3)),
        cosine_series=series("cosine", lambda term: (-1) ** term / math.factorial(2 * term)),
        atanh_series=series("atanh", lambda term: 2 / (2 * term + 1)),
    )


SINGLE = _precision(
    np.float32,
    ln2=(0.693359375, math.log(2) - 0.693359375),
    quarter_turn=(1.5703125, 4.837512969970703125e-4, 7.54978995489188216e-8),
    terms={"exp": 8, "sine": 4, "cosine": 5, "atanh": 5},
)
DOUBLE = _precision(
    np.float64,
    ln2=tuple(map(float.fromhex, ("0x1.62e42feep-1", "0x1.a39ef35793c76p-33"))),
    quarter_turn=tuple(map(float.fromhex, ("0x1.921fb544p0", "0x1.0b4611a6p-34", "0x1.3198a2e037073p-69"))),
    terms={"exp": 14, "sine": 7, "cosine": 9, "atanh": 11},
)


def polynomial(coefficients: tuple[Float, ...], x: Float) -> Float:
    """By Horner's rule."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def two_to(exponent: i32) -> f32:
    return float_from(u32(u32(exponent + EXPONENT_BIAS) << u32(MANTISSA_BITS)))


def split_exp(precision: Precision, x: Float) -> tuple[Float, Float]:
    """`e**x` as a number near 1, and the whole power of two to multiply it by."""
    twos = (x * precision.log2_e + precision.rounder) - precision.rounder
    rest = (x - twos * precision.ln2[0]) - twos * precision.ln2[1]
    return polynomial(precision.exp_series, rest), twos


def log_of_parts(precision: Precision, twos: Float, rest: Float) -> Float:
    """Of `2**twos * (1 + rest)`. That of `1 + rest` is `2 * atanh(ratio)`, whose series converges faster."""
    ratio = rest / (rest + precision.two)
    series = ratio * polynomial(precision.atanh_series, ratio * ratio)
    return twos * precision.ln2[0] + (series + twos * precision.ln2[1])


def turned_sine(precision: Precision, angle: Float, extra_quarters: int) -> Float:
    """The sine, so many quarter turns further on. The nearest quarter turn picks the series and the sign."""
    if not abs(angle) < precision.largest_angle:
        return precision.not_a_number
    quarters = (angle * precision.quarters_per_radian + precision.rounder) - precision.rounder
    quadrant = i64(quarters) + extra_quarters
    parts = precision.quarter_turn
    rest = ((angle - quarters * parts[0]) - quarters * parts[1]) - quarters * parts[2]
    square = rest * rest
    sine = rest + rest * square * polynomial(precision.sine_series, square)
    value = select(quadrant & 1 != 0, polynomial(precision.cosine_series, square), sine)
    return select(quadrant & 2 != 0, -value, value)
