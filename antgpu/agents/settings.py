"""The options of a training."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from antgpu.engine.settings import Count, Episodes, Layers, Rate, Seed, Size
from antgpu.engine.validation import Options

Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Steps = Annotated[int, Field(ge=0, le=10**9)]

ALGORITHMS = ("dqn", "ddqn", "a2c")
OWN_ENV = "Python object "  # starts the name of an environment that has no id
BYTE_SCALE = 1 / 255
Q_LEARNING_ONLY = (
    "batch_size",
    "replay_size",
    "learning_starts",
    "train_interval",
    "gradient_steps",
    "target_interval",
    "epsilon_start",
    "epsilon_end",
    "epsilon_steps",
)
A2C_ONLY = ("entropy_weight", "value_weight")

# What replaces the defaults below, for A2C, for pictures, and for both.
A2C_DEFAULTS: dict[str, Any] = {
    "steps": 300_000,
    "envs": 8,
    "learning_rate": 2e-3,
    "discount": 0.98,
    "return_steps": 16,
    "eval_interval": 4000,
}
PIXEL_DEFAULTS: dict[str, Any] = {
    "observation_scale": BYTE_SCALE,
    "steps": 1_000_000,
    "envs": 4,
    "convolutions": ((32, 8, 4), (64, 4, 2), (64, 3, 1)),
    "hidden": (512,),
    "learning_rate": 1e-4,
    "discount": 0.99,
    "return_steps": 3,
    "eval_interval": 25_000,
}
PIXEL_Q_DEFAULTS: dict[str, Any] = {
    "batch_size": 32,
    "learning_starts": 5000,
    "target_interval": 4000,
    "epsilon_end": 0.05,
    "epsilon_steps": 100_000,
}
PIXEL_A2C_DEFAULTS: dict[str, Any] = {"envs": 16, "learning_rate": 5e-4, "return_steps": 5}


class Training(Options):
    """Every interval counts steps in the environment, over all its copies. See docs/agents.md."""

    algorithm: Literal["dqn", "ddqn", "a2c"]
    env: str = "CartPole-v1"
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    action_mask: bool = True
    normalize: bool = False
    observation_scale: Positive = 1.0
    compiled: bool = False
    seed: Seed = 0
    steps: Count = 100_000
    time: Positive | None = None
    envs: Annotated[int, Field(ge=1, le=1024)] = 1
    episode_steps: Count | None = None

    convolutions: Annotated[tuple[tuple[Size, Size, Size], ...], Field(max_length=8)] = ()
    hidden: Layers = (64, 64)
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-3
    max_gradient_norm: Annotated[float, Field(gt=0, le=1e9)] = 10.0
    discount: Rate = 0.99
    return_steps: Size = 5

    batch_size: Size = 64
    replay_size: Count = 100_000
    learning_starts: Steps = 1000
    train_interval: Count = 4
    gradient_steps: Size = 1
    target_interval: Count = 250
    epsilon_start: Rate = 1.0
    epsilon_end: Rate = 0.1
    epsilon_steps: Count = 20_000

    entropy_weight: Weight = 0.01
    value_weight: Weight = 0.5

    eval_interval: Count = 1000
    eval_episodes: Episodes = 10
    eval_epsilon: Rate = 0.0
    early_stop: bool = True
    target_score: float | None = None
    confirm_episodes: Annotated[int, Field(ge=0, le=10_000)] = 100
    figure_format: Literal["png", "pdf", "svg"] = "png"

    @property
    def foreign_options(self) -> tuple[str, ...]:
        return Q_LEARNING_ONLY if self.algorithm == "a2c" else A2C_ONLY

    @model_validator(mode="after")
    def _options_suit_the_algorithm(self) -> Self:
        for name in self.foreign_options:
            if name in self.model_fields_set:
                raise ValueError(f"{name} is not an option of {self.algorithm}")
        if self.replay_size < 16 * self.envs:
            raise ValueError(f"replay_size must be at least 16 for each of the envs, not {self.replay_size}")
        return self

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def in_full(self) -> dict[str, Any]:
        return self.model_dump(exclude={*self.foreign_options}, exclude_none=True)

    def defaults(self, pixels: bool) -> dict[str, Any]:
        if self.algorithm == "a2c":
            return A2C_DEFAULTS | (PIXEL_DEFAULTS | PIXEL_A2C_DEFAULTS if pixels else {})
        return PIXEL_DEFAULTS | PIXEL_Q_DEFAULTS if pixels else {}
