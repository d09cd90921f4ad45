"""`antgpu train` and `antgpu play`."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option
from antgpu.reporting.rounding import rounded
from antgpu.text import command

if TYPE_CHECKING:
    from antgpu.agents.coach import Coach
    from antgpu.agents.results import Score, Trained
    from antgpu.engine.settings import Hardware


def _score_text(it: "Score") -> str:
    return "{} (95% interval {} to {})".format(*map(rounded, (it.score, *it.interval)))


def _print_trained(trained: "Trained") -> None:
    from antgpu.cli.terminal import out

    settings, target = trained.settings, trained.settings.target_score
    out.print(f"{settings.algorithm} on {settings.env}: {_score_text(trained.agent)}")
    random = rounded(trained.random.score)
    out.print(f"The mean of {trained.agent.episodes} fresh episodes; random actions get {random}.")
    ending = f", stopped on reaching {target:g}" if trained.stopped_by == "early_stop" else ""
    out.print(
        f"{trained.steps:,} steps and {trained.updates:,} updates in {trained.seconds['total']:.2f} s{ending}"
    )
    if trained.best_step != trained.steps:
        out.print(f"The agent is that of the best evaluation, at step {trained.best_step:,}.")
    if target is not None and trained.score < target:
        more = command("resume", trained.folder, "--steps", "N")
        out.print(f"It is below the target of {target:g}. Train on with: {more}")
    out.print("Watch it with:", command("play", trained.folder))


def coach(hardware: "Hardware", folder: Path, as_json: bool, job: Callable[["Coach"], "Trained"]) -> None:
    from antgpu.agents import require_extra

    require_extra()
    from antgpu.agents.coach import Coach
    from antgpu.cli.terminal import Display, offering_resume
    from antgpu.formats.run_folder import json_text

    # An environment may print, and standard output is for the result.
    with offering_resume(folder), redirect_stdout(sys.stderr), Display() as display:
        trained = job(Coach(hardware, display))
    if as_json:
        print(json_text(trained.summary()))
    else:
        _print_trained(trained)


def train(
    name: Annotated[
        str,
        typer.Argument(
            help="dqn, ddqn or a2c; or a scenario that names one. Flags override it.",
            metavar="ALGORITHM",
            show_default=False,
        ),
    ],
    env: Annotated[str | None, option("A Gymnasium id. Default: CartPole-v1.", "ID")] = None,
    env_kwargs: Annotated[
        list[str] | None, option("An argument for the environment. Repeats.", "NAME=VALUE")
    ] = None,
    normalize: Annotated[bool | None, option("Scale observations by their running statistics.")] = None,
    action_mask: Annotated[bool | None, option("Obey the environment's action mask. Default: yes.")] = None,
    steps: Annotated[int | None, option("The most steps to train for.", "N")] = None,
    time: Annotated[float | None, option("The longest to train for.", "SECONDS")] = None,
    compiled: Annotated[bool | None, option("Run as one kernel: dqn or ddqn, on CartPole-v1.")] = None,
    envs: Annotated[int | None, option("Copies of the environment.", "N")] = None,
    episode_steps: Annotated[int | None, option("Truncate episodes here.", "N")] = None,
    hidden: shared.Hidden = None,
    learning_rate: Annotated[float | None, option("Of Adam.", "X")] = None,
    max_gradient_norm: Annotated[float | None, option("Gradients are clipped to it.", "X")] = None,
    discount: Annotated[float | None, option("Of each step's reward.", "RATE")] = None,
    return_steps: Annotated[int | None, option("Real rewards in each target.", "N")] = None,
    batch_size: Annotated[int | None, option("dqn, ddqn: steps in each update.", "N")] = None,
    replay_size: Annotated[int | None, option("dqn, ddqn: frames remembered.", "N")] = None,
    learning_starts: Annotated[int | None, option("dqn, ddqn: random steps before any update.", "N")] = None,
    train_interval: Annotated[int | None, option("dqn, ddqn: steps between rounds of updates.", "N")] = None,
    gradient_steps: Annotated[int | None, option("dqn, ddqn: updates in a round.", "N")] = None,
    target_interval: Annotated[
        int | None, option("dqn, ddqn: steps between copies to the target.", "N")
    ] = None,
    epsilon_start: Annotated[float | None, option("dqn, ddqn: the first rate of exploring.", "RATE")] = None,
    epsilon_end: Annotated[float | None, option("dqn, ddqn: the last rate of exploring.", "RATE")] = None,
    epsilon_steps: Annotated[int | None, option("dqn, ddqn: steps from one rate to the other.", "N")] = None,
    entropy_weight: Annotated[float | None, option("a2c: the reward for an undecided policy.", "X")] = None,
    value_weight: Annotated[float | None, option("a2c: the critic's part in the loss.", "X")] = None,
    eval_interval: Annotated[int | None, option("Steps between evaluations.", "N")] = None,
    eval_episodes: Annotated[int | None, option("Episodes in each. Default: 10.", "N")] = None,
    eval_epsilon: Annotated[float | None, option("The chance of a random action in them.", "RATE")] = None,
    target_score: Annotated[float | None, option("Default: the environment's reward threshold.", "X")] = None,
    confirm_episodes: Annotated[
        int | None, option("Played before stopping early. Default: 100.", "N")
    ] = None,
    early_stop: Annotated[bool | None, option("Stop at the target score. Default: yes.")] = None,
    encoding: shared.Encoding = None,
    seed: Annotated[int | None, option("Default: 0.", "N")] = None,
    backend: shared.Backend = None,
    threads: Annotated[int | None, option("Default: one for an MLP, all cores for a CNN.", "N")] = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Train a reinforcement-learning agent. Defaults suit the algorithm and the environment."""
    flags = {key: value for key, value in locals().items() if key not in ("name", "encoding", "out", "json")}
    from antgpu.agents.scenarios import combined
    from antgpu.formats.run_folder import output_folder

    flags["hidden"] = shared.widths(hidden)
    flags["env_kwargs"] = shared.keywords(env_kwargs) if env_kwargs else None
    options, hardware = combined(name, flags, encoding)
    with output_folder(out, options["algorithm"]) as folder:
        coach(hardware, folder, json, lambda coach: coach.start(options, folder))


def play(
    folder: Annotated[Path, typer.Argument(help="A folder from train.", metavar="DIR", show_default=False)],
    episodes: Annotated[int | None, option("Default: 100.", "N")] = None,
    seed: Annotated[int | None, option("Default: the run's own, which repeats its score.", "N")] = None,
    out: Annotated[Path | None, option("A folder or a .gif file. Default: the run's folder.", "DIR")] = None,
    json: shared.Json = False,
) -> None:
    """Score a saved agent, and write a GIF of an episode."""
    from antgpu.agents import require_extra

    require_extra()
    from antgpu.agents.playing import Request, play_saved
    from antgpu.cli import terminal
    from antgpu.formats.run_folder import check_unused, json_text

    for driver in "SDL_VIDEODRIVER", "SDL_AUDIODRIVER":  # pygame draws the frames, and needs no screen
        os.environ.setdefault(driver, "dummy")
    request = Request.parse({"episodes": episodes, "seed": seed})
    wanted = out if out and out.suffix.lower() == ".gif" else (out or folder) / "play.gif"
    check_unused(wanted.parent, ())
    with redirect_stdout(sys.stderr), terminal.Display() as display:
        score, gif = play_saved(folder, request, wanted, display)
    if json:
        print(json_text(asdict(score) | {"gif": gif and str(gif)}))
    else:
        played = f"{score.episodes:,} episode{'s' * (score.episodes > 1)}"
        terminal.out.print(f"Score over {played}: {_score_text(score)}" + f"\nWrote {gif}" * bool(gif))
