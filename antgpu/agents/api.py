"""The public functions of `antgpu.agents`."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

from antgpu.agents.command import Train
from antgpu.agents.environments import OwnEnv, name_of
from antgpu.agents.model import Model
from antgpu.agents.playing import load_saved_model, play_saved
from antgpu.agents.results import Score, Trained
from antgpu.agents.settings import PlayOptions
from antgpu.errors import InputError
from antgpu.options import BackendName, Hardware
from antgpu.runs import driver
from antgpu.runs.driver import Callback
from antgpu.runs.limits import NewLimits
from antgpu.runs.scenario import overridden
from antgpu.runs.stored import stored_command
from antgpu.signatures import default, given, with_help_of

FilePath = str | PathLike[str]


@with_help_of(Train().option_groups())
def train(
    algorithm: FilePath,
    *,
    env: str | OwnEnv | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    action_mask: bool | None = None,
    normalize: bool | None = None,
    observation_scale: float | None = None,
    compiled: bool | None = None,
    seed: int | None = None,
    steps: int | None = None,
    time: float | None = None,
    envs: int | None = None,
    episode_steps: int | None = None,
    convolutions: Sequence[Sequence[int]] | None = None,
    hidden: Sequence[int] | None = None,
    learning_rate: float | None = None,
    max_gradient_norm: float | None = None,
    discount: float | None = None,
    return_steps: int | None = None,
    batch_size: int | None = None,
    replay_size: int | None = None,
    learning_starts: int | None = None,
    train_interval: int | None = None,
    gradient_steps: int | None = None,
    target_interval: int | None = None,
    epsilon_start: float | None = None,
    epsilon_end: float | None = None,
    epsilon_steps: int | None = None,
    entropy_weight: float | None = None,
    value_weight: float | None = None,
    eval_interval: int | None = None,
    eval_episodes: int | None = None,
    eval_epsilon: float | None = None,
    early_stop: bool | None = None,
    target_score: float | None = None,
    confirm_episodes: int | None = None,
    figure_format: Literal["png", "pdf", "svg"] | None = None,
    backend: BackendName | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
    out: FilePath | None = None,
    **others: Any,
) -> Trained:
    """Train an agent, and score it on 100 fresh episodes. Prints nothing.

    An option that is left out takes the scenario's value, or one that suits algorithm and environment.

    Args:
        algorithm: `dqn`, `ddqn` or `a2c`; or a scenario that names one, bundled or a TOML file.
        env: A Gymnasium id, an environment to copy, or a function that makes one. Default: CartPole-v1.
        callback: Gets each row of the history as a dict, and returns true to stop.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: An option is out of range, or the environment is unknown or not supported.
    """
    options = given(locals(), "algorithm", "callback", "out")
    own = None if isinstance(env, str | None) else env
    if own is not None:
        options["env"] = name_of(own)
    options = overridden(Train().options_named([fspath(algorithm)], None), options, Train())
    return driver.start(Train(), options, own, None if out is None else Path(out), callback)


@with_help_of([NewLimits, Hardware])
def resume(
    folder: FilePath,
    *,
    steps: int | None = None,
    time: float | None = None,
    target_score: float | None = None,
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    env: OwnEnv | None = None,
    **others: Any,
) -> Trained:
    """Continue an interrupted training, or extend a finished one. A new limit also lifts an early stop.

    Args:
        folder: The run folder.
        callback: Gets each new row of the history as a dict, and returns true to stop.
        env: The environment or its factory, if `train` was given one.

    Raises:
        InputError: The folder is in use, damaged or in a newer format, or its settings were edited.
    """
    changes = given(locals(), "folder", "env", "callback")
    if (name := stored_command(Path(folder))) != Train.name:
        raise InputError(f"{folder} is a run of `{name}`: continue it with antgpu.resume")
    return driver.resume(Train(), Path(folder), changes, env, callback)


@with_help_of([PlayOptions])
def play(
    folder: FilePath,
    *,
    episodes: int = default(100),
    seed: int | None = None,
    env: OwnEnv | None = None,
    out: FilePath | None = None,
    **others: Any,
) -> Score:
    """Score the agent in a run folder.

    Args:
        folder: A folder from `train`, finished or not.
        env: The environment or its factory, if `train` was given one.
        out: A GIF file to write, of one more episode.
    """
    options = PlayOptions.parse(given(locals(), "folder", "env", "out"))
    return play_saved(Path(folder), options, None if out is None else Path(out), env)[0]


def load_model(folder: FilePath) -> Model:
    """The agent in a run folder, as a PyTorch module on the CPU."""
    return load_saved_model(Path(folder))
