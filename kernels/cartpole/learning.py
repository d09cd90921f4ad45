"""Acting, remembering, and one update of DQN or Double DQN."""

from typing import Any

from numpy import float32 as f32
from numpy import uint64 as u64

from ..primitives import Array, Record
from ..rng import below, derive, unit
from .matrices import copy
from .network import backward, best_action, descend, forward
from .physics import Cart, cart_at, has_fallen, new_cart, pushed, put_cart
from .tables import ACTIONS, OBSERVED, Hyperparameters, NetworkArrays, ReplayMemory, TrainingPlan, place

# Marks of rows with no action. The future still counts at an OPEN one: the newest, or a truncation.
OPEN = ACTIONS
FALLEN = ACTIONS + 1

# What a training draws random numbers for. Each purpose has a stream of its own.
WEIGHTS = 0
STARTS = 1
EXPLORING = 2
SAMPLING = 3
SCREENING = 4
CONFIRMING = 5


def key_for(progress: Record, purpose: Any, index: Any) -> u64:
    return derive(derive(progress.key, purpose), index)


def _remember(memory: ReplayMemory, progress: Record, cart: Cart, mark: Any) -> None:
    row = progress.rows % memory.marks.size
    put_cart(memory.carts, row * OBSERVED, cart)
    memory.marks[row] = mark
    progress.rows += 1


def begin_episode(memory: ReplayMemory, progress: Record) -> None:
    progress.episode_steps = 0
    _remember(memory, progress, new_cart(key_for(progress, STARTS, progress.episodes)), OPEN)


def _epsilon(plan: TrainingPlan, genes: Hyperparameters, steps: Any) -> f32:
    """The chance of a random action: certain until learning starts, then on a linear schedule."""
    if steps < genes.learning_starts:
        return f32(1)
    fraction = f32(min(steps, genes.epsilon_steps)) / f32(genes.epsilon_steps)
    return plan.epsilon_start + fraction * (genes.epsilon_end - plan.epsilon_start)


def take_step(
    plan: TrainingPlan, genes: Hyperparameters, network: NetworkArrays, memory: ReplayMemory, progress: Record
) -> None:
    """Push the cart once, remember what happened, and note any updates that are now due."""
    row = (progress.rows - 1) % memory.marks.size
    cart = cart_at(memory.carts, row * OBSERVED)

    # Epsilon-greedy. The low bits of one draw decide whether to explore, and its top bit which way.
    bits = key_for(progress, EXPLORING, progress.steps)
    action = 1 if bits >> u64(63) else 0
    if unit(bits) >= _epsilon(plan, genes, progress.steps):
        put_cart(network.values, 0, cart)
        forward(network.values, network.weights, plan.layers, 1)
        action = best_action(network.values, plan.layers, 0)

    memory.marks[row] = action
    cart = pushed(cart, action)
    _remember(memory, progress, cart, FALLEN if has_fallen(cart) else OPEN)
    progress.steps += 1
    progress.episode_steps += 1
    if has_fallen(cart) or progress.episode_steps == plan.episode_steps:
        progress.episodes += 1
        progress.ended_steps = progress.steps
        begin_episode(memory, progress)

    if progress.steps % genes.target_interval == 0:
        copy(network.target, network.weights)
    if progress.steps > genes.learning_starts and progress.steps % genes.train_interval == 0:
        progress.updates_owed = plan.gradient_steps


def _draw_row(memory: ReplayMemory, progress: Record, key: u64) -> int:
    """A random row of the replay memory in which an action was taken."""
    while True:
        row = int(below(key, min(progress.rows, memory.marks.size)))
        if memory.marks[u64(row)] < ACTIONS:
            return row
        key = derive(key, 0)


def _draw_batch(
    plan: TrainingPlan, genes: Hyperparameters, values: Array, memory: ReplayMemory, progress: Record
) -> None:
    """Sum each sample's rewards, which are 1 a step, and put the cart that follows them into the network."""
    key = key_for(progress, SAMPLING, progress.updates)
    for sample in range(plan.batch_size):
        row = _draw_row(memory, progress, derive(key, sample))
        memory.drawn[sample] = row
        rewards = f32(0)
        discount = f32(1)
        for _ in range(genes.return_steps):
            rewards += discount
            discount *= genes.discount
            row = row + 1 if row + 1 < memory.marks.size else 0
            if memory.marks[u64(row)] >= ACTIONS:
                break
        memory.returns[sample] = rewards
        memory.discounts[sample] = f32(0) if memory.marks[u64(row)] == FALLEN else discount
        put_cart(values, place(plan.layers[0], sample, 0), cart_at(memory.carts, row * OBSERVED))


def _add_later_values(plan: TrainingPlan, network: NetworkArrays, memory: ReplayMemory) -> None:
    """Complete each return with the target network's value of the cart that follows it."""
    values = network.values
    last = plan.layers[plan.layers.size - 1]
    if plan.double:
        forward(values, network.weights, plan.layers, plan.batch_size)
        for sample in range(plan.batch_size):
            memory.choices[sample] = best_action(values, plan.layers, sample)
    forward(values, network.target, plan.layers, plan.batch_size)
    for sample in range(plan.batch_size):
        action = memory.choices[sample] if plan.double else best_action(values, plan.layers, sample)
        memory.returns[sample] += memory.discounts[sample] * values[place(last, sample, action)]


def _huber_loss(plan: TrainingPlan, network: NetworkArrays, memory: ReplayMemory) -> f32:
    """The batch's mean loss. Its slopes are left in the last layer."""
    last = plan.layers[plan.layers.size - 1]
    share = f32(1) / f32(plan.batch_size)
    loss = f32(0)
    for sample in range(plan.batch_size):
        action = memory.marks[memory.drawn[sample]]
        error = network.values[place(last, sample, action)] - memory.returns[sample]
        slope = f32(1) if error > f32(1) else (f32(-1) if error < f32(-1) else error)
        network.slopes[place(last, sample, action)] = slope * share
        network.slopes[place(last, sample, 1 - action)] = 0
        loss += slope * (error - f32(0.5) * slope)
    return loss * share


def update(
    plan: TrainingPlan, genes: Hyperparameters, network: NetworkArrays, memory: ReplayMemory, progress: Record
) -> None:
    """One step of gradient descent on a batch from the replay memory."""
    _draw_batch(plan, genes, network.values, memory, progress)
    _add_later_values(plan, network, memory)
    for sample in range(plan.batch_size):
        cart = cart_at(memory.carts, memory.drawn[sample] * OBSERVED)
        put_cart(network.values, place(plan.layers[0], sample, 0), cart)
    forward(network.values, network.weights, plan.layers, plan.batch_size)
    progress.loss += _huber_loss(plan, network, memory)
    backward(network, plan.layers, plan.batch_size)
    descend(network, progress, genes.learning_rate, plan.max_gradient_norm)
    progress.updates += 1
    progress.updates_owed -= 1
