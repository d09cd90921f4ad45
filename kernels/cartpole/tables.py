"""The arrays of a training, and what its genes mean."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int64 as i64

from ..primitives import Array, Record, column, in_caller
from ..statistics import MARGIN_ERRORS as MARGIN_ERRORS

OBSERVED = 4  # numbers that describe a cart
ACTIONS = 2

# Matrices are padded to whole tiles.
ROW_TILE = 4
COLUMN_TILE = 16

ALWAYS_WHOLE = f32(2**23)  # from here on a float32 has no fraction, and adding a half could round it up

# A layer's weights are [input, output], and its bias is one more row. So the values that enter it,
# [sample, input], have one more column, of ones. The last record describes the network's outputs alone.
LAYER = np.dtype(
    [
        ("width", np.int64),
        ("first_value", np.int64),
        ("value_pitch", np.int64),  # from one sample's values to the next's
        ("first_weight", np.int64),
        ("weight_pitch", np.int64),  # from one input's weights to the next's
    ],
    align=True,
)

# Where a slot's training has got to, so that a launch can stop anywhere.
PROGRESS = np.dtype(
    [
        ("key", np.uint64),
        ("busy", np.int64),  # IDLE, STARTING or TRAINING
        ("job", np.int64),
        ("trial", np.int64),
        ("work", np.int64),
        ("steps", np.int64),
        ("updates", np.int64),
        ("updates_owed", np.int64),  # before the next step
        ("rows", np.int64),  # ever written to the replay memory
        ("episode_steps", np.int64),
        ("episodes", np.int64),
        ("ended_steps", np.int64),  # those of finished episodes
        ("evaluations", np.int64),
        ("evaluated_step", np.int64),
        ("confirming", np.int64),  # whether this evaluation is the second look at a good score
        ("carts", np.int64),  # of this evaluation, still standing
        ("played", np.int64),  # steps of this evaluation
        ("total", np.int64),  # the sum of its scores
        ("squares", np.int64),  # the sum of their squares
        ("fitness_sum", np.float32),
        ("loss", np.float32),
        ("score", np.float32),
        ("first_power", np.float32),  # Adam's two decays, each to the power of `updates`
        ("second_power", np.float32),
    ],
    align=True,
)

OUTCOME = np.dtype(
    [
        ("steps", np.int64),
        ("updates", np.int64),
        ("solved", np.int64),
        ("best_step", np.int64),
        ("best_score", np.float32),
    ],
    align=True,
)

# One evaluation.
CURVE = np.dtype(
    [
        ("step", np.int64),
        ("updates", np.int64),
        ("episodes", np.int64),
        ("ended_steps", np.int64),  # those of finished episodes
        ("loss", np.float32),  # summed since the last row
        ("score", np.float32),
    ],
    align=True,
)


class Hyperparameters(NamedTuple):
    learning_rate: f32
    discount: f32
    epsilon_end: f32
    epsilon_steps: i64
    return_steps: i64
    learning_starts: i64
    train_interval: i64
    target_interval: i64


class TrainingPlan(NamedTuple):
    """What all the trainings of a run share."""

    layers: Array  # LAYER [layer]
    double: i64
    steps: i64
    episode_steps: i64
    batch_size: i64
    gradient_steps: i64
    eval_interval: i64
    eval_episodes: i64
    confirm_episodes: i64
    early_stop: i64
    target_score: f32
    epsilon_start: f32
    max_gradient_norm: f32


class NetworkArrays(NamedTuple):
    weights: Array  # float32, as are all these
    target: Array
    gradient: Array
    first_moment: Array
    second_moment: Array
    values: Array  # of every layer
    slopes: Array  # of the loss, by each of `values`
    spare: Array  # room for one layer's weights, transposed


class ReplayMemory(NamedTuple):
    """The replay memory, and the batch that was last drawn from it."""

    carts: Array  # float32 [row * OBSERVED]: a ring that holds each observation once
    marks: Array  # int32 [row]: the action taken there, or why there is none
    drawn: Array  # int32 [sample]: a batch's rows
    returns: Array  # float32 [sample]
    discounts: Array  # float32 [sample]
    choices: Array  # int32 [sample]: Double DQN's next actions


class TrainingScratch(NamedTuple):
    network: NetworkArrays
    memory: ReplayMemory
    progress: Array  # PROGRESS [slot]


class TrainingOutputs(NamedTuple):
    """Of each job's last trial. The weights and the curve are empty unless they are wanted."""

    outcome: Array  # OUTCOME [job]
    weights: Array  # float32 [job, weight]: the best evaluated
    curve: Array  # CURVE [job, evaluation]


def _whole(gene: f32) -> i64:
    return i64(gene + f32(0.5)) if gene < ALWAYS_WHOLE else i64(gene)


def genes_in(row: Array) -> Hyperparameters:
    return Hyperparameters(
        learning_rate=row[0],
        discount=row[1],
        epsilon_end=row[2],
        epsilon_steps=_whole(row[3]),
        return_steps=_whole(row[4]),
        learning_starts=_whole(row[5]),
        train_interval=_whole(row[6]),
        target_interval=_whole(row[7]),
    )


@in_caller
def own_network(tables: NetworkArrays, slot: Any) -> NetworkArrays:
    return NetworkArrays(
        weights=column(tables.weights, slot),
        target=column(tables.target, slot),
        gradient=column(tables.gradient, slot),
        first_moment=column(tables.first_moment, slot),
        second_moment=column(tables.second_moment, slot),
        values=column(tables.values, slot),
        slopes=column(tables.slopes, slot),
        spare=column(tables.spare, slot),
    )


@in_caller
def own_memory(tables: ReplayMemory, slot: Any) -> ReplayMemory:
    return ReplayMemory(
        carts=column(tables.carts, slot),
        marks=column(tables.marks, slot),
        drawn=column(tables.drawn, slot),
        returns=column(tables.returns, slot),
        discounts=column(tables.discounts, slot),
        choices=column(tables.choices, slot),
    )


def place(layer: Record, sample: Any, unit: Any) -> np.uint64:
    """Where a sample's value for one of the layer's units lies. Unsigned, so that numba wraps nothing."""
    return np.uint64(layer.first_value + sample * layer.value_pitch + unit)
