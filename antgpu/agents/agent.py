"""The Agent: it acts and collects experience, and never changes a weight."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.environments import Environment
from antgpu.agents.model import Model, preferences
from antgpu.agents.replay_buffer import ReplayBuffer, Transitions
from antgpu.agents.settings import Training
from antgpu.agents.vector_env import Observations, VectorEnv


def epsilon_greedy(
    model: Model, seen: Observations, epsilon: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    count = len(seen.observations)
    # A mask that allows everything must use the same random numbers as none: a resumed run may have either.
    if seen.masks is None or seen.masks.all():
        actions = rng.integers(model.actions, size=count)
    else:
        actions = np.where(seen.masks, rng.random(seen.masks.shape), -1).argmax(axis=1)
    greedy = rng.random(count) >= epsilon
    if greedy.any():
        actions[greedy] = preferences(model, *seen.rows(greedy)).argmax(axis=1)
    return actions


class Agent(ABC):
    def __init__(self, model: Model, environment: Environment, settings: Training, seed: int) -> None:
        self.model = model
        self.settings = settings
        self.steps = 0
        self.rng = np.random.default_rng(seed)
        size = self.memory_size(environment, settings)
        self.memory = ReplayBuffer(environment, settings.envs, size, settings.discount, settings.return_steps)
        self.copies = VectorEnv(environment, settings.envs, self.rng)
        self.memory.begin(np.arange(settings.envs), self.copies.seen)

    @staticmethod
    @abstractmethod
    def memory_size(environment: Environment, settings: Training) -> int:
        """How many frames it keeps."""

    @abstractmethod
    def act(self, seen: Observations) -> NDArray[np.int64]:
        """An action for each observation, exploring as it does in training."""

    @abstractmethod
    def batches(self) -> Iterator[Transitions]:
        """What there is to learn from after the last step."""

    def collect(self) -> list[float]:
        """Take a step in every copy of the environment. Return the scores of the episodes that ended."""
        actions = self.act(self.copies.seen)
        step = self.copies.step(actions)
        self.memory.record(actions, step.rewards, step.terminal, step.seen)
        if step.returns:
            self.memory.begin(np.flatnonzero(step.ended), self.copies.seen.rows(step.ended))
        self.steps += self.settings.envs
        return step.returns

    def passed(self, interval: int) -> int:
        """How many multiples of `interval` the last step went past."""
        return self.steps // interval - (self.steps - self.settings.envs) // interval


class ReplayAgent(Agent):
    """Explores at a falling rate, and offers samples of all that it remembers."""

    @staticmethod
    def memory_size(environment: Environment, settings: Training) -> int:
        return settings.replay_size

    def act(self, seen: Observations) -> NDArray[np.int64]:
        settings = self.settings
        schedule = (0, settings.epsilon_steps), (settings.epsilon_start, settings.epsilon_end)
        epsilon = 1 if self.steps < settings.learning_starts else float(np.interp(self.steps, *schedule))
        return epsilon_greedy(self.model, seen, epsilon, self.rng)

    def batches(self) -> Iterator[Transitions]:
        if self.steps > self.settings.learning_starts:
            for _ in range(self.passed(self.settings.train_interval) * self.settings.gradient_steps):
                yield self.memory.sample(self.settings.batch_size, self.rng)


class RolloutAgent(Agent):
    """Draws its actions from the policy, and offers each stretch of `return_steps` steps once."""

    @staticmethod
    def memory_size(environment: Environment, settings: Training) -> int:
        return settings.envs * (2 * settings.return_steps + environment.frames)

    def act(self, seen: Observations) -> NDArray[np.int64]:
        logits = preferences(self.model, *seen)
        return (logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1)

    def batches(self) -> Iterator[Transitions]:
        if self.passed(self.settings.envs * self.settings.return_steps):
            yield self.memory.latest(self.settings.return_steps)


AGENT_CLASSES: dict[str, type[Agent]] = {"dqn": ReplayAgent, "ddqn": ReplayAgent, "a2c": RolloutAgent}
