"""The arrays of a training, and what its genes mean."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int64 as i64

from ..primitives import Array, Record, column, in_caller

OBSERVED, ACTIONS = 4, 2
ROW_TILE, COLUMN_TILE = 4, 16  # matrices are padded to whole tiles
MARGIN_ERRORS = 3  # standard errors by which a policy must beat the target, for training to stop

# A layer's weights are [input, output], and its bias is one more row. So the values that enter it,
# [sample, input], have one more column, of ones. The last record describes the network's outputs alone.
LAYER = np.dtype(
    [(name, np.int64) for name in ("width", "first_value", "value_pitch", "first_weight", "weight_pitch")]
)
PROGRESS = np.dtype(
    [("key", np.uint64)]
    + [(name, np.int64) for name in ("busy", "job", "trial", "work", "steps", "updates", "updates_owed")]
    + [(name, np.int64) for name in ("rows", "episode_steps", "episodes", "ended_steps", "evaluations")]
    + [(name, np.int64) for name in ("evaluated_step", "confirming", "carts", "played", "total", "squares")]
    + [(name, np.float32) for name in ("fitness_sum", "loss", "score", "first_power", "second_power")],
    align=True,
)
OUTCOME = np.dtype(
    [(name, np.int64) for name in ("steps", "updates", "solved", "best_step")] + [("best_score", np.float32)],
    align=True,
)
# One evaluation. `ended_steps` are those of finished episodes; `loss` is summed since the last row.
CURVE = np.dtype(
    [(name, np.int64) for name in ("step", "updates", "episodes", "ended_steps")]
    + [("loss", np.float32), ("score", np.float32)]
)


class Genes(NamedTuple):
    learning_rate: f32
    discount: f32
    epsilon_end: f32
    epsilon_steps: i64
    return_steps: i64
    learning_starts: i64
    train_interval: i64
    target_interval: i64


class Plan(NamedTuple):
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


class Network(NamedTuple):
    weights: Array  # float32, as are all these
    target: Array
    gradient: Array
    first_moment: Array
    second_moment: Array
    values: Array  # of every layer
    slopes: Array  # of the loss, by each of `values`
    spare: Array  # room for one layer's weights, transposed


class Memory(NamedTuple):
    carts: Array  # float32 [row * OBSERVED]: a ring that holds each observation once
    marks: Array  # int32 [row]: the action taken there, or why there is none
    drawn: Array  # int32 [sample]: a batch's rows
    returns: Array  # float32 [sample]
    discounts: Array  # float32 [sample]
    choices: Array  # int32 [sample]: Double DQN's next actions


class Scratch(NamedTuple):
    network: Network
    memory: Memory
    progress: Array  # PROGRESS [slot]


class Outputs(NamedTuple):
    """Of each job's last trial. The weights and the curve are empty unless they are wanted."""

    outcome: Array  # OUTCOME [job]
    weights: Array  # float32 [job, weight]: the best evaluated
    curve: Array  # CURVE [job, evaluation]


def _whole(gene: f32) -> i64:
    return i64(gene + f32(0.5)) if gene < f32(2**23) else i64(gene)


def genes_in(row: Array) -> Genes:
    return Genes(
        row[0], row[1], row[2], _whole(row[3]), _whole(row[4]), _whole(row[5]), _whole(row[6]), _whole(row[7])
    )


@in_caller
def own_network(tables: Network, slot: Any) -> Network:
    return Network(
        column(tables.weights, slot),
        column(tables.target, slot),
        column(tables.gradient, slot),
        column(tables.first_moment, slot),
        column(tables.second_moment, slot),
        column(tables.values, slot),
        column(tables.slopes, slot),
        column(tables.spare, slot),
    )


@in_caller
def own_memory(tables: Memory, slot: Any) -> Memory:
    return Memory(
        column(tables.carts, slot),
        column(tables.marks, slot),
        column(tables.drawn, slot),
        column(tables.returns, slot),
        column(tables.discounts, slot),
        column(tables.choices, slot),
    )


def place(layer: Record, sample: Any, unit: Any) -> np.uint64:
    """Where a sample's value for one of the layer's units lies. Unsigned, so that numba wraps nothing."""
    return np.uint64(layer.first_value + sample * layer.value_pitch + unit)
