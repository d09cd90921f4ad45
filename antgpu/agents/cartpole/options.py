"""The options of `train` that the kernel has, and that are not genes."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from antgpu.agents.settings import FEWEST_FRAMES, Confirmations, Episodes, Layers, Norm, Size, Training
from antgpu.kernels.cartpole.tables import COLUMN_TILE
from antgpu.options import Count, Help, Options, Rate


def _in_scenarios(name: str) -> Help:
    return Training.help_for(name, is_flag=False, default=None)


class FixedOptions(Options):
    algorithm: Annotated[Literal["dqn", "ddqn"], Help("For cartpole: the learning algorithm.")] = "dqn"
    steps: Annotated[Count, Help("For cartpole: the most steps that an agent trains for.")] = 10_000
    episode_steps: Annotated[int, Field(ge=1, le=100_000), _in_scenarios("episode_steps")] = 500
    hidden: Annotated[Layers, Training.help_for("hidden", default="64,64")] = (64, 64)
    max_gradient_norm: Annotated[Norm, _in_scenarios("max_gradient_norm")] = 10.0
    batch_size: Annotated[Size, _in_scenarios("batch_size")] = 32
    replay_size: Annotated[Count, Field(ge=FEWEST_FRAMES), _in_scenarios("replay_size")] = 100_000
    gradient_steps: Annotated[Size, _in_scenarios("gradient_steps")] = 1
    epsilon_start: Annotated[Rate, _in_scenarios("epsilon_start")] = 1.0
    eval_interval: Annotated[Count, _in_scenarios("eval_interval")] = 250
    eval_episodes: Annotated[Episodes, _in_scenarios("eval_episodes")] = 10
    early_stop: Annotated[bool, _in_scenarios("early_stop")] = True
    target_score: Annotated[Norm, _in_scenarios("target_score")] = 475.0
    confirm_episodes: Annotated[Confirmations, _in_scenarios("confirm_episodes")] = 100

    @field_validator("hidden")
    @classmethod
    def _whole_tiles(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if odd := [width for width in widths if width % COLUMN_TILE]:
            raise ValueError(
                f"a compiled network's hidden widths are multiples of {COLUMN_TILE}, not {odd[0]}"
            )
        return widths
