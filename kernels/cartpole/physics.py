"""The cart and pole of Barto, Sutton and Anderson (1983), with the constants of Gymnasium's CartPole-v1."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..portable import cos, sin
from ..primitives import Array
from ..rng import derive, unit

GRAVITY = f32(9.8)
FORCE = f32(10)  # of one push
TICK = f32(0.02)  # seconds in a step
POLE_MASS = f32(0.1)
TOTAL_MASS = f32(1.1)
HALF_POLE = f32(0.5)  # from the hinge to the pole's centre of mass
ROD_INERTIA = f32(4 / 3)  # of a rod about its end, in units of its mass times HALF_POLE squared
START_SPREAD = f32(0.1)  # the width of the range that each number of a new cart is drawn from

# An episode ends beyond either of these.
TRACK_END = f32(2.4)
WIDEST_ANGLE = f32(math.radians(12))


class Cart(NamedTuple):
    position: f32
    speed: f32
    angle: f32
    spin: f32


def _near_zero(key: u64, index: int) -> f32:
    return (unit(derive(key, index)) - f32(0.5)) * START_SPREAD


def new_cart(key: u64) -> Cart:
    return Cart(
        position=_near_zero(key, 0),
        speed=_near_zero(key, 1),
        angle=_near_zero(key, 2),
        spin=_near_zero(key, 3),
    )


def pushed(cart: Cart, action: Any) -> Cart:
    """One Euler step. Action 1 pushes to the right, and 0 to the left."""
    sine = sin(cart.angle)
    cosine = cos(cart.angle)
    moment = POLE_MASS * HALF_POLE
    force = FORCE if action else -FORCE
    force_per_mass = (force + moment * cart.spin * cart.spin * sine) / TOTAL_MASS
    inertia = HALF_POLE * (ROD_INERTIA - POLE_MASS * cosine * cosine / TOTAL_MASS)
    angular_acceleration = (GRAVITY * sine - cosine * force_per_mass) / inertia
    acceleration = force_per_mass - moment * angular_acceleration * cosine / TOTAL_MASS
    return Cart(
        position=cart.position + TICK * cart.speed,
        speed=cart.speed + TICK * acceleration,
        angle=cart.angle + TICK * cart.spin,
        spin=cart.spin + TICK * angular_acceleration,
    )


def has_fallen(cart: Cart) -> bool:
    return bool(abs(cart.position) > TRACK_END or abs(cart.angle) > WIDEST_ANGLE)


def cart_at(cells: Array, first: Any) -> Cart:
    at = u64(first)
    return Cart(
        position=cells[at],
        speed=cells[at + u64(1)],
        angle=cells[at + u64(2)],
        spin=cells[at + u64(3)],
    )


def put_cart(cells: Array, first: Any, cart: Cart) -> None:
    at = u64(first)
    cells[at] = cart.position
    cells[at + u64(1)] = cart.speed
    cells[at + u64(2)] = cart.angle
    cells[at + u64(3)] = cart.spin
