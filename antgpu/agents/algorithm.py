"""The Algorithm: it turns a batch into an update of a Model, and never meets an environment."""

from abc import ABC, abstractmethod
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from antgpu.agents.model import Model
from antgpu.agents.replay_buffer import Transitions
from antgpu.agents.settings import Training
from antgpu.agents.vector_env import Observations


class Algorithm(ABC):
    target: Model | None = None  # an older copy of the model, which the targets come from

    def __init__(self, model: Model, settings: Training) -> None:
        self.model = model
        self.settings = settings
        self.optimiser = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)

    @abstractmethod
    def value(self, seen: Observations) -> Tensor:
        """The estimated return from each observation."""

    @abstractmethod
    def loss(self, outputs: Tensor, actions: Tensor, returns: Tensor) -> Tensor: ...

    def update(self, batch: Transitions) -> float:
        """Take one gradient step, and return the loss."""
        device = next(self.model.parameters()).device
        arrays = batch.actions, batch.rewards, batch.discounts
        actions, rewards, discounts = (torch.from_numpy(array).to(device) for array in arrays)
        with torch.no_grad():
            returns = rewards + discounts * self.value(batch.later)
        loss = self.loss(self.model(*batch.seen), actions[:, None], returns)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.max_gradient_norm, foreach=True)
        self.optimiser.step()
        return loss.item()

    def refresh_target(self) -> None:
        if self.target:
            self.target.load_state_dict(self.model.state_dict())


class DQN(Algorithm):
    """Mnih et al., 2015."""

    target: Model

    def __init__(self, model: Model, settings: Training) -> None:
        super().__init__(model, settings)
        self.target = deepcopy(model).requires_grad_(False)

    def value(self, seen: Observations) -> Tensor:
        return self.target(*seen).amax(dim=1)

    def loss(self, outputs: Tensor, actions: Tensor, returns: Tensor) -> Tensor:
        return huber_loss(outputs.gather(1, actions)[:, 0], returns)


class DoubleDQN(DQN):
    """Van Hasselt et al., 2016: the model chooses the next action, and the target says what it is worth."""

    def value(self, seen: Observations) -> Tensor:
        chosen = self.model(*seen).argmax(dim=1, keepdim=True)
        return self.target(*seen).gather(1, chosen)[:, 0]


class A2C(Algorithm):
    """The synchronous form of the advantage actor-critic of Mnih et al., 2016."""

    def value(self, seen: Observations) -> Tensor:
        return self.model(*seen)[:, -1]

    def loss(self, outputs: Tensor, actions: Tensor, returns: Tensor) -> Tensor:
        log_chances = outputs[:, :-1].log_softmax(dim=1)
        values = outputs[:, -1]
        actor = -(log_chances.gather(1, actions)[:, 0] * (returns - values.detach())).mean()
        entropy = -(log_chances.exp() * log_chances).sum(dim=1).mean()
        critic = huber_loss(values, returns)
        return actor + self.settings.value_weight * critic - self.settings.entropy_weight * entropy


ALGORITHM_CLASSES: dict[str, type[Algorithm]] = {"dqn": DQN, "ddqn": DoubleDQN, "a2c": A2C}
