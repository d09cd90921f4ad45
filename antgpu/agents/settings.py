"""The options of a training."""

import ast
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from antgpu.errors import InputError
from antgpu.options import MOST_COUNT, Count, FigureFormat, Help, Options, Positive, Rate, Seed

Weight = Annotated[float, Field(ge=0)]
Steps = Annotated[int, Field(ge=0, le=MOST_COUNT)]
Size = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[tuple[Size, ...], Field(min_length=1, max_length=8)]
Episodes = Annotated[int, Field(ge=1, le=10_000)]
Norm = Annotated[float, Field(gt=0, le=1e9)]
Confirmations = Annotated[int, Field(ge=0, le=10_000)]

FEWEST_FRAMES = 16  # in the replay, for each copy of the environment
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


def _widths(text: str) -> list[str]:
    return text.strip("[]").replace(",", " ").split()


def _literal(text: str) -> Any:
    """A number, truth value or list as Python or TOML writes it. Anything else is text."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (SyntaxError, ValueError):
        return text


def _keywords(assignments: list[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (name and equals):
            raise InputError(f"expected NAME=VALUE, not {assignment!r}")
        values[name.strip()] = _literal(text.strip())
    return values


def _suited(text: str, metavar: str | None = None, **details: Any) -> Help:
    """For an option whose default suits the algorithm and the environment, so that none is shown."""
    return Help(text, metavar, default="", **details)


class Training(Options):
    """Every interval counts steps in the environment, over all its copies. See docs/guides/agents.md."""

    algorithm: Annotated[Literal["dqn", "ddqn", "a2c"], Help("The learning algorithm.", is_flag=False)]
    env: Annotated[str, Help("A Gymnasium id.", "ID")] = "CartPole-v1"
    env_kwargs: Annotated[
        dict[str, Any], Help("An argument for the environment.", "NAME=VALUE", from_text=_keywords)
    ] = Field(default_factory=dict)
    action_mask: Annotated[bool, Help("Obey the environment's action mask.")] = True
    normalize: Annotated[bool, Help("Scale observations by their running mean and spread.")] = False
    observation_scale: Annotated[Positive, _suited("Observations are multiplied by it.", is_flag=False)] = 1.0
    compiled: Annotated[bool, Help("Run as one kernel: dqn or ddqn, on CartPole-v1.")] = False
    seed: Annotated[Seed, Help("The seed of the random numbers.")] = 0
    steps: Annotated[Count, _suited("The most steps to train for.")] = 100_000
    time: Annotated[Positive | None, Help("The longest to train for.", "SECONDS")] = None
    envs: Annotated[int, Field(ge=1, le=1024), _suited("Copies of the environment.")] = 1
    episode_steps: Annotated[Count | None, Help("Cut episodes off after so many steps.")] = None

    convolutions: Annotated[
        tuple[tuple[Size, Size, Size], ...],
        Field(max_length=8),
        _suited("For pictures: the filters, kernel and stride of each layer.", is_flag=False),
    ] = ()
    hidden: Annotated[
        Layers, _suited("The widths of an agent's hidden layers.", "N,N", from_text=_widths)
    ] = (64, 64)
    learning_rate: Annotated[float, Field(gt=0, le=1), _suited("The learning rate of Adam.")] = 5e-3
    max_gradient_norm: Annotated[Norm, _suited("Gradients are clipped to it.")] = 10.0
    discount: Annotated[Rate, _suited("What a reward is worth one step earlier.", "RATE")] = 0.99
    return_steps: Annotated[Size, _suited("Real rewards in each target.")] = 5

    batch_size: Annotated[Size, _suited("dqn, ddqn: steps in each update.")] = 64
    replay_size: Annotated[Count, _suited("dqn, ddqn: frames that are remembered.")] = 100_000
    learning_starts: Annotated[Steps, _suited("dqn, ddqn: random steps before any update.")] = 1000
    train_interval: Annotated[Count, _suited("dqn, ddqn: steps between rounds of updates.")] = 4
    gradient_steps: Annotated[Size, _suited("dqn, ddqn: updates in a round.")] = 1
    target_interval: Annotated[Count, _suited("dqn, ddqn: steps between copies to the target network.")] = 250
    epsilon_start: Annotated[Rate, _suited("dqn, ddqn: the first rate of exploring.", "RATE")] = 1.0
    epsilon_end: Annotated[Rate, _suited("dqn, ddqn: the last rate of exploring.", "RATE")] = 0.1
    epsilon_steps: Annotated[Count, _suited("dqn, ddqn: steps from one rate to the other.")] = 20_000

    entropy_weight: Annotated[Weight, _suited("a2c: the reward for an undecided policy.")] = 0.01
    value_weight: Annotated[Weight, _suited("a2c: the critic's part in the loss.")] = 0.5

    eval_interval: Annotated[Count, _suited("Steps between evaluations.")] = 1000
    eval_episodes: Annotated[Episodes, Help("Episodes in each evaluation.")] = 10
    eval_epsilon: Annotated[Rate, _suited("The chance of a random action in an evaluation.", "RATE")] = 0.0
    early_stop: Annotated[bool, Help("Stop at the target score.")] = True
    target_score: Annotated[
        float | None, Help("The score that is good enough.", default="the environment's reward threshold")
    ] = None
    confirm_episodes: Annotated[Confirmations, Help("Episodes that are played before stopping early.")] = 100
    figure_format: FigureFormat = "png"

    @property
    def foreign_options(self) -> tuple[str, ...]:
        return Q_LEARNING_ONLY if self.algorithm == "a2c" else A2C_ONLY

    @model_validator(mode="after")
    def _options_suit_the_algorithm(self) -> Self:
        for name in self.foreign_options:
            if name in self.model_fields_set:
                raise ValueError(f"{name} is not an option of {self.algorithm}")
        if self.replay_size < FEWEST_FRAMES * self.envs:
            raise ValueError(
                f"replay_size must be at least {FEWEST_FRAMES} for each of the envs, not {self.replay_size}"
            )
        return self

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def in_full(self) -> dict[str, Any]:
        return self.model_dump(exclude={*self.foreign_options}, exclude_none=True)

    def defaults(self, pixels: bool) -> dict[str, Any]:
        if self.algorithm == "a2c":
            return A2C_DEFAULTS | (PIXEL_DEFAULTS | PIXEL_A2C_DEFAULTS if pixels else {})
        return PIXEL_DEFAULTS | PIXEL_Q_DEFAULTS if pixels else {}


class PlayOptions(Options):
    episodes: Annotated[Episodes, Help("How many to play.")] = 100
    seed: Annotated[
        Seed | None, Help("The seed of the episodes.", default="the run's own, which repeats its score")
    ] = None
