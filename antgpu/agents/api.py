"""The Python interface to agents."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from antgpu.agents.coach import Coach
from antgpu.agents.environments import OwnEnv, name_of
from antgpu.agents.model import Model
from antgpu.agents.playing import Request, load_saved_model, play_saved
from antgpu.agents.results import Score, Trained
from antgpu.agents.scenarios import combined
from antgpu.engine.settings import BackendName, Hardware
from antgpu.reporting.watcher import Watcher


def train(
    algorithm: str | PathLike[str], *, out: str | PathLike[str] | None = None, **options: Any
) -> Trained:
    """Train an agent, and score it on 100 fresh episodes. Prints nothing.

    Args:
        algorithm: `dqn`, `ddqn` or `a2c`; or a scenario that names one, bundled or a TOML file.
        out: A run folder to write, with checkpoints. Without it nothing is written.
        **options: Those of `antgpu train`, such as `env`, `steps`, `compiled`, `seed` and `backend`.

    Raises:
        InputError: An option is out of range, or the environment is unknown or not supported.
    """
    own = None if isinstance(options.get("env"), str | None) else options["env"]
    if own is not None:
        options["env"] = name_of(own)
    training, hardware = combined(fspath(algorithm), options)
    return Coach(hardware, own_env=own).start(training, None if out is None else Path(out))


def resume(
    folder: str | PathLike[str],
    *,
    steps: int | None = None,
    time: float | None = None,
    backend: BackendName = "auto",
    threads: int | None = None,
    env: OwnEnv | None = None,
) -> Trained:
    """Continue an interrupted training, or extend a finished one.

    Args:
        folder: The run folder.
        steps: The new total. Any new limit lifts the one that ended a finished run, early stop included.
        time: The new total, in seconds.
        backend: It need not be the one that began the run.
        threads: For the `cpu` backend.
        env: The environment or its factory, if `train` was given one.

    Raises:
        InputError: The folder is in use, damaged or in a newer format, or its settings were edited.
    """
    coach = Coach(Hardware.parse({"backend": backend, "threads": threads}), own_env=env)
    return coach.resume(Path(folder), {"steps": steps, "time": time})


def play(
    folder: str | PathLike[str],
    *,
    episodes: int = 100,
    seed: int | None = None,
    env: OwnEnv | None = None,
    out: str | PathLike[str] | None = None,
) -> Score:
    """Score the agent in a run folder.

    Args:
        folder: A folder from `train`, finished or not.
        episodes: How many to play.
        seed: Default: the run's own, which gives the episodes behind its reported score.
        env: The environment or its factory, if `train` was given one.
        out: A GIF file to write, of one more episode.
    """
    request = Request.parse({"episodes": episodes, "seed": seed})
    return play_saved(Path(folder), request, None if out is None else Path(out), Watcher(), env)[0]


def load_model(folder: str | PathLike[str]) -> Model:
    """The agent in a run folder, as a PyTorch module on the CPU."""
    return load_saved_model(Path(folder))
