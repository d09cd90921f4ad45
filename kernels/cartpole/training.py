"""The scoring kernel. Its budget counts samples put through the network, and it can pause after any batch."""

from typing import Any

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..primitives import Record
from .evaluation import begin_evaluation, clearly_reaches_target, play_step
from .learning import WEIGHTS, begin_episode, key_for, take_step, update
from .matrices import copy
from .network import initialise
from .tables import (
    ROW_TILE,
    NetworkArrays,
    ReplayMemory,
    TrainingOutputs,
    TrainingPlan,
    TrainingScratch,
    genes_in,
    own_memory,
    own_network,
)

# The values of `progress.busy`.
IDLE = 0
STARTING = 1
TRAINING = 2

PASSES = 4  # of a batch through the network, in one update


def _begin_training(
    plan: TrainingPlan, network: NetworkArrays, memory: ReplayMemory, progress: Record, outcome: Record
) -> None:
    progress.busy = TRAINING
    progress.steps = 0
    progress.updates = 0
    progress.rows = 0
    progress.episodes = 0
    progress.ended_steps = 0
    progress.evaluations = 0
    progress.evaluated_step = 0
    progress.loss = f32(0)
    progress.first_power = f32(1)
    progress.second_power = f32(1)
    outcome.steps = 0
    outcome.solved = 0
    outcome.best_score = f32(0)
    initialise(network, plan.layers, key_for(progress, WEIGHTS, 0))
    begin_episode(memory, progress)


def _note_evaluation(
    network: NetworkArrays, progress: Record, outputs: TrainingOutputs, solved: bool
) -> None:
    """Keep the best policy so far, and add a row to the learning curve."""
    outcome = outputs.outcome[progress.job]
    outcome.steps = progress.steps
    outcome.updates = progress.updates
    outcome.solved = 1 if solved else 0
    if solved or progress.score >= outcome.best_score:
        outcome.best_step = progress.steps
        outcome.best_score = progress.score
        copy(outputs.weights[progress.job], network.weights)
    if progress.evaluations < outputs.curve.shape[1]:
        row = outputs.curve[progress.job, progress.evaluations]
        row.step = progress.steps
        row.updates = progress.updates
        row.episodes = progress.episodes
        row.ended_steps = progress.ended_steps
        row.loss = progress.loss
        row.score = progress.score
    progress.evaluations += 1
    progress.evaluated_step = progress.steps
    progress.loss = f32(0)


def _end_evaluation(
    plan: TrainingPlan, network: NetworkArrays, progress: Record, outputs: TrainingOutputs
) -> None:
    """A score that reaches the target may be luck, so fresh episodes are played to confirm it."""
    if progress.confirming:
        solved = clearly_reaches_target(plan, progress)
    else:
        progress.score = f32(progress.total) / f32(plan.eval_episodes)
        solved = plan.early_stop != 0 and progress.score >= plan.target_score
        if solved and plan.confirm_episodes:
            begin_evaluation(plan, network.values, progress, 1)
            return
    _note_evaluation(network, progress, outputs, solved)


def _end_training(batch: Batch, plan: TrainingPlan, progress: Record, outcome: Record) -> None:
    """A training that failed costs up to twice its steps, the more the further it was from the target."""
    shortfall = f32(1) - outcome.best_score / plan.target_score
    failed = not outcome.solved and shortfall > f32(0)
    penalty = f32(1) + shortfall if failed else f32(1)
    progress.fitness_sum += f32(progress.steps) * penalty
    progress.work += progress.steps
    progress.trial += 1
    progress.busy = STARTING if progress.trial < batch.trials else IDLE
    if progress.busy == IDLE:
        finish_job(batch, progress.job, progress.fitness_sum, progress.work)


def _evaluation_due(plan: TrainingPlan, progress: Record) -> bool:
    on_time = progress.steps % plan.eval_interval == 0 or progress.steps == plan.steps
    return bool(on_time and progress.steps > progress.evaluated_step)


def train_cartpole(
    thread: u32,
    batch: Batch,
    budget: i64,
    plan: TrainingPlan,
    scratch: TrainingScratch,
    outputs: TrainingOutputs,
    state: Any,
) -> None:
    """Do whichever small piece of a training is due next, until the budget or the jobs run out."""
    progress = scratch.progress[thread]
    network = own_network(scratch.network, thread)
    memory = own_memory(scratch.memory, thread)
    while budget > 0:
        if progress.busy == IDLE:
            progress.job = claim_job(batch)
            if progress.job == NO_JOB:
                return
            progress.busy = STARTING
            progress.trial = 0
            progress.work = 0
            progress.fitness_sum = f32(0)
        outcome = outputs.outcome[progress.job]
        if progress.busy == STARTING:
            progress.key = trial_key(batch, progress.job, progress.trial)
            _begin_training(plan, network, memory, progress, outcome)
        elif progress.updates_owed:
            update(plan, genes_in(batch.genes[progress.job]), network, memory, progress)
            budget -= PASSES * plan.batch_size
        elif progress.carts:
            budget -= progress.carts
            play_step(plan, network, progress)
            if not progress.carts:
                _end_evaluation(plan, network, progress, outputs)
        elif _evaluation_due(plan, progress):
            begin_evaluation(plan, network.values, progress, 0)
        elif outcome.solved or progress.steps == plan.steps:
            _end_training(batch, plan, progress, outcome)
        else:
            take_step(plan, genes_in(batch.genes[progress.job]), network, memory, progress)
            budget -= ROW_TILE
