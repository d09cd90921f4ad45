"""Greedy episodes, played side by side as the samples of one batch."""

import math
from typing import Any

from numpy import float32 as f32

from ..primitives import Array, Record
from ..rng import derive
from ..statistics import MARGIN_ERRORS
from .learning import CONFIRMING, SCREENING, key_for
from .network import best_action, forward
from .physics import cart_at, has_fallen, new_cart, pushed, put_cart
from .tables import NetworkArrays, TrainingPlan, place


def begin_evaluation(plan: TrainingPlan, values: Array, progress: Record, confirming: Any) -> None:
    progress.confirming = confirming
    progress.played = 0
    progress.total = 0
    progress.squares = 0
    progress.carts = plan.confirm_episodes if confirming else plan.eval_episodes
    key = key_for(progress, CONFIRMING if confirming else SCREENING, progress.steps)
    for sample in range(progress.carts):
        put_cart(values, place(plan.layers[0], sample, 0), new_cart(derive(key, sample)))


def play_step(plan: TrainingPlan, network: NetworkArrays, progress: Record) -> None:
    """Push every cart once. Those that go on close ranks, and the others' scores are summed."""
    values = network.values
    inputs = plan.layers[0]
    standing = 0
    forward(values, network.weights, plan.layers, progress.carts)
    progress.played += 1
    for sample in range(progress.carts):
        cart = cart_at(values, place(inputs, sample, 0))
        cart = pushed(cart, best_action(values, plan.layers, sample))
        if has_fallen(cart) or progress.played == plan.episode_steps:
            progress.total += progress.played
            progress.squares += progress.played * progress.played
        else:
            put_cart(values, place(inputs, standing, 0), cart)
            standing += 1
    progress.carts = standing


def clearly_reaches_target(plan: TrainingPlan, progress: Record) -> bool:
    """Whether the mean score beats the target by more than luck would explain."""
    count = f32(plan.confirm_episodes)
    scaled_variance = plan.confirm_episodes * progress.squares - progress.total * progress.total
    variance = f32(scaled_variance) / (count * count)
    standard_error = f32(math.sqrt(variance / count))
    mean = f32(progress.total) / count
    return bool(mean - f32(MARGIN_ERRORS) * standard_error >= plan.target_score)
