"""Counter-based random numbers: a draw is a hash of what it is for, so order never matters.

`derive` is SplitMix64 (Steele, Lea and Flood). `roll` is Chris Wellons's `lowbias32` hash, which
is narrow enough for a GPU's multipliers and a CPU's vector units. The multipliers and shifts are
those published with each hash. Both start from the index times the golden ratio, in fixed point.
"""

from typing import Any

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

# Of the sum of four random bytes.
BYTE_SUM_MEAN = 510
BYTE_SUM_SCALE = f32((4 * (256**2 - 1) / 12) ** -0.5)
EVERY_OTHER_BYTE = u32(0x00FF00FF)


def derive(key: u64, index: Any) -> u64:
    """The key of the `index`th independent stream under `key`."""
    x = u64(key + (u64(index) + u64(1)) * u64(0x9E3779B97F4A7C15))
    x = u64((x ^ (x >> u64(30))) * u64(0xBF58476D1CE4E5B9))
    x = u64((x ^ (x >> u64(27))) * u64(0x94D049BB133111EB))
    return u64(x ^ (x >> u64(31)))


def roll(key: u32, index: Any) -> u32:
    """The `index`th 32 random bits under a short key."""
    x = u32(key + u32(u32(index) * u32(0x9E3779B9)))
    x = u32(u32(x ^ (x >> u32(16))) * u32(0x7FEB352D))
    x = u32(u32(x ^ (x >> u32(15))) * u32(0x846CA68B))
    return u32(x ^ (x >> u32(16)))


def unit(bits: Any) -> f32:
    """A number in [0, 1) from the low 32 of some random bits."""
    return f32(i32(u32(bits) >> u32(8))) * f32(2.0**-24)  # a float32 holds 24 bits exactly


def below(bits: Any, limit: Any) -> u32:
    """An integer in [0, limit) from the low 32 of some random bits."""
    return u32((u64(u32(bits)) * u64(limit)) >> u64(32))


def rough_normal(key: u32, index: Any) -> f32:
    """Nearly a standard normal, for a few integer operations: the sum of four random bytes."""
    bits = roll(key, index)
    halves = u32(u32(bits & EVERY_OTHER_BYTE) + u32(u32(bits >> u32(8)) & EVERY_OTHER_BYTE))
    total = i32(u32(halves & u32(0xFFFF)) + u32(halves >> u32(16)))
    return f32(i32(total - i32(BYTE_SUM_MEAN))) * BYTE_SUM_SCALE
