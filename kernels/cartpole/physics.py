"""The cart and pole of Barto, Sutton and Anderson (1983), with the constants of Gymnasium's CartPole-v1."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..portable import cos, sin
from ..primitives import Array
from ..rng import derive, unit

GRAVITY, FORCE, TICK = f32(9.8), f32(10), f32(0.02)
POLE_MASS, TOTAL_MASS, HALF_POLE = f32(0.1), f32(1.1), f32(0.5)
TRACK_END, WIDEST_ANGLE = f32(2.4), f32(math.radians(12))


class Cart(NamedTuple):
    position: f32
    speed: f32
    angle: f32
    spin: f32


def _near_zero(key: u64, index: int) -> f32:
    return (unit(derive(key, index)) - f32(0.5)) * f32(0.1)


def new_cart(key: u64) -> Cart:
    return Cart(_near_zero(key, 0), _near_zero(key, 1), _near_zero(key, 2), _near_zero(key, 3))


def pushed(cart: Cart, action: Any) -> Cart:
    """One Euler step. Action 1 pushes to the right, and 0 to the left."""
    sine, cosine, moment = sin(cart.angle), cos(cart.angle), POLE_MASS * HALF_POLE
    shove = ((FORCE if action else -FORCE) + moment * cart.spin * cart.spin * sine) / TOTAL_MASS
    inertia = HALF_POLE * (f32(4 / 3) - POLE_MASS * cosine * cosine / TOTAL_MASS)
    turning = (GRAVITY * sine - cosine * shove) / inertia
    speeding = shove - moment * turning * cosine / TOTAL_MASS
    return Cart(
        cart.position + TICK * cart.speed,
        cart.speed + TICK * speeding,
        cart.angle + TICK * cart.spin,
        cart.spin + TICK * turning,
    )


def has_fallen(cart: Cart) -> bool:
    return bool(abs(cart.position) > TRACK_END or abs(cart.angle) > WIDEST_ANGLE)


def cart_at(cells: Array, first: Any) -> Cart:
    at = u64(first)
    return Cart(cells[at], cells[at + u64(1)], cells[at + u64(2)], cells[at + u64(3)])


def put_cart(cells: Array, first: Any, cart: Cart) -> None:
    at = u64(first)
    cells[at], cells[at + u64(1)], cells[at + u64(2)], cells[at + u64(3)] = cart
