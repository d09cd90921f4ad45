"""DQN, Double DQN and A2C on Breakout, for an hour of one core each, and Stable-Baselines3 as a control."""

import cProfile
import pstats
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import metadata
from multiprocessing import get_context
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from antgpu import agents
from antgpu.plotting.style import PALETTE, save_plot, tidy
from benchmarks.breakout_control import training_score
from benchmarks.common import REPORTS, Target, table, targets, write_report

HOUR = 3600
SCENARIOS = {"DQN": "breakout-hour-dqn", "Double DQN": "breakout-hour", "A2C": "breakout-hour-a2c"}
THESIS = {"DQN": 5.87, "Double DQN": 80.75, "A2C": 47.92}
CONTROL_STEPS = {"DQN": (100_000, 150_000), "A2C": (300_000, 400_000)}  # Stable-Baselines3 has no Double DQN
LEVEL = 0.9  # of the control's score, since each side has one seed
PROFILED_STEPS = 6400
# A function's part of a step, by the first of these words that its file or its name holds.
PARTS = {"ale_py": "The emulator", "torch": "The network", "resize": "Shrinking frames"}
THE_REST = "The rest"
SETTINGS = {
    "`return_steps = 3`, `learning_rate = 0.00025`": "With 10 steps and twice the rate, it stays at 8",
    "`normalize = true`": "Most of a frame never changes, and drowns the ball. Without this, over a third of "
    "the hidden units end up never active",
    "Two small convolutions, and 256 hidden units": "The network takes much of a step's time",
    "`envs = 8`, `train_interval = 8`": "The copies' actions are one batch, and an update serves eight steps",
    "`replay_size = 300_000`": "It takes 2 GB",
}


class Learning(NamedTuple):
    """A training's summary, and its history with the processor's seconds at each row."""

    summary: dict[str, Any]
    rows: list[dict[str, Any]]


class ProcessorHour:
    """Ends a training at its last evaluation in an hour of this process's time, whatever runs beside it."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []

    def __call__(self, row: Mapping[str, Any]) -> bool:
        before = self.rows[-1]["processor_seconds"] if self.rows else 0
        now = process_time()
        self.rows.append({**row, "processor_seconds": now})
        return now + (now - before) > HOUR


def learn(scenario: str, hour: ProcessorHour) -> Learning:
    trained = agents.train(scenario, threads=1, time=24 * HOUR, callback=hour)
    return Learning(trained.summary(), hour.rows)


def control(name: str) -> float:
    return training_score(SCENARIOS[name], *CONTROL_STEPS[name])


def step_profile(scenario: str) -> dict[str, float]:
    """Each part's share of the time between two evaluations."""
    profile = cProfile.Profile()

    def switch(row: Mapping[str, Any]) -> None:
        if row["step"] > PROFILED_STEPS:
            profile.disable()
            raise KeyboardInterrupt  # which spares the hundred last games
        profile.enable()

    with suppress(KeyboardInterrupt):
        agents.train(scenario, threads=1, callback=switch, eval_interval=PROFILED_STEPS, eval_episodes=1)
    seconds: Counter[str] = Counter()
    for (file, _, name), (_, _, own, *_) in pstats.Stats(profile).stats.items():
        seconds[next((part for word, part in PARTS.items() if word in file + name), THE_REST)] += own
    return {part: seconds[part] / seconds.total() for part in (*PARTS.values(), THE_REST)}


def draw(ax: Axes, runs: Mapping[str, Learning]) -> None:
    for (name, run), colour in zip(runs.items(), PALETTE, strict=False):
        minutes, training, evaluation = np.transpose(
            [(it["processor_seconds"] / 60, it["train_score"], it["score"]) for it in run.rows]
        )
        ax.plot(minutes, training, color=colour, label=name)
        ax.plot(minutes, evaluation, ".", color=colour, alpha=0.5)
    ax.set(xlabel="Minutes of one core", ylabel="Score of a game", xlim=(0, None), ylim=(0, None))
    ax.legend(title="Lines: training games. Dots: five evaluation games", frameon=False, alignment="left")
    tidy(ax)


def _result_row(name: str, run: Learning) -> tuple[str, ...]:
    summary = run.summary
    return (
        name,
        f"{run.rows[-1]['processor_seconds'] / 60:.0f}",
        f"{summary['steps']:,}",
        f"{summary['score']:.1f}",
        "{:.1f} to {:.1f}".format(*summary["interval"]),
        f"{THESIS[name]}",
    )


def report(
    runs: Mapping[str, Learning], controls: Mapping[str, float], profiles: Mapping[str, Mapping[str, float]]
) -> None:
    save_plot(lambda ax: draw(ax, runs), REPORTS / "breakout", "png")
    scores = {name: run.summary["score"] for name, run in runs.items()}
    best = max(scores.values())
    checks = [Target("The best of the three", "25 (goal 48)", f"{best:.1f}", best >= 25)]
    checks += [Target(name, "15", f"{score:.1f}", score >= 15) for name, score in scores.items()]
    beside = []
    for name, theirs in controls.items():
        first, last = CONTROL_STEPS[name]
        ours = next(row["train_score"] for row in runs[name].rows if row["step"] >= last)
        beside.append((name, f"{first:,} to {last:,}", f"{ours:.1f}", f"{theirs:.1f}"))
        ratio = ours / theirs
        checks.append(Target(f"{name} over Stable-Baselines3", f"{LEVEL}", f"{ratio:.2f}", ratio >= LEVEL))
    random = next(iter(runs.values())).summary["random"]["score"]
    shares = [(name, *map("{:.0%}".format, own.values())) for name, own in profiles.items()]
    write_report(
        "breakout",
        "Breakout",
        table(
            ("Algorithm", "Minutes", "Steps", "Mean score", "95% interval", "Sanković (2022)"),
            [_result_row(*it) for it in runs.items()],
        ),
        "![Score by time](breakout.png)",
        "Each is one seed of `antgpu train breakout-hour`, or of its `-dqn` or `-a2c`, on one thread. They "
        "ran side by side, so the minutes are each process's own processor time. The score is that of the "
        "best evaluated agent, over 100 fresh games. The intervals are over games and not over trainings, "
        f"so they do not rank the algorithms. Random actions score {random:.1f}.",
        "Both we and the thesis play `ALE/Breakout-v5`, with five lives and sticky actions. Our score is "
        "not clipped, and our agents act at random in 5% of their steps. The thesis trained a larger network "
        "on a GPU, with one-step returns, for 12 hours with DQN and 11 with Double DQN. Its A2C is "
        "Stable-Baselines3's, with that library's wrappers. Its DQN now and then stood still for a game.",
        "## The settings",
        table(("Setting", "Why"), list(SETTINGS.items())),
        "## Where a step's time goes",
        f"By cProfile, over {PROFILED_STEPS:,} steps and one evaluation game. The profiler inflates the "
        "rest, which is Python and NumPy: the replay, the batches and the wrappers.",
        table(("Algorithm", *PARTS.values(), THE_REST), shares),
        "## Beside Stable-Baselines3",
        f"Version {metadata.version('stable-baselines3')} gets the same network, wrappers and settings, with "
        "one seed. The figure is the mean score of the training games that end within these steps.",
        table(("Algorithm", "Steps", "antgpu", "Stable-Baselines3"), beside),
        "## Targets",
        targets(checks),
    )


def profiles() -> dict[str, dict[str, float]]:
    return {name: step_profile(SCENARIOS[name]) for name in ("Double DQN", "A2C")}


def main() -> None:
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = {name: pool.submit(learn, scenario, ProcessorHour()) for name, scenario in SCENARIOS.items()}
        controls = dict(zip(CONTROL_STEPS, pool.map(control, CONTROL_STEPS), strict=True))
        finished = {name: run.result() for name, run in runs.items()}
    report(finished, controls, profiles())
