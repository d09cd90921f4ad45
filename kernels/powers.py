"""Base-2 exponential and logarithm from adds and multiplies, which every device rounds alike.

The `rough` pair is a minimax fit that keeps an arc's weight within 0.05% of the exact power.
The shifts by 23 step over a float32's mantissa, to its exponent field.
"""

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from .primitives import bits_of, float_from

ROUNDER = f32(1.5 * 2.0**23)  # adding it leaves the nearest integer in the low bits
BITS_OF_HALF_ROOT_TWO = u32(0x3F3504F3)  # splitting here keeps a mantissa close to 1


def split_exponent(x: f32) -> tuple[u32, f32]:
    """`x` as an integer, shifted into a float's exponent field, plus a rest in [-0.5, 0.5]."""
    shifted = x + ROUNDER
    return u32(bits_of(shifted) << u32(23)), x - (shifted - ROUNDER)


def split_mantissa(x: f32) -> tuple[f32, f32]:
    """A positive, normal `x` as `2**exponent * (1 + rest)`, with `rest` in [-0.3, 0.42]."""
    exponent = i32(i32(bits_of(x) - BITS_OF_HALF_ROOT_TWO) >> i32(23))
    return f32(exponent), float_from(u32(bits_of(x) - u32(u32(exponent) << u32(23)))) - f32(1)


def rough_exp2(x: f32) -> f32:
    """`2**x` for `x` in [-125, 127]."""
    exponent, r = split_exponent(x)
    power = f32(1) + r * (f32(0.6932829) + r * (f32(0.242210374) + r * f32(0.0550085814)))
    return float_from(u32(bits_of(power) + exponent))


def rough_log2(x: f32) -> f32:
    exponent, r = split_mantissa(x)
    tail = f32(0.517504134) + r * f32(-0.329628213)
    return exponent + r * (f32(1.44176092) + r * (f32(-0.724903641) + r * tail))
