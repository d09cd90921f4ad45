"""Coelho's experiment: the compiled DQN beside Stable-Baselines3's, on CartPole."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import median
from sys import executable, stderr

import numpy as np
from scipy import stats

from antgpu.agents.command import SCENARIOS, Train
from antgpu.backends.host import available_cores
from antgpu.io.csv_writer import write_table
from antgpu.plotting.style import new_figure, save_figure
from antgpu.runs.report.figures import draw_violins
from antgpu.runs.scenario import read_scenario, scenario_text
from benchmarks.common import ANTGPU, REPORTS, Target, measure, table, targets, write_report

SEEDS = range(20)
GOOD = 475
EQUAL_CHANGES = {"hidden": [64, 64], "steps": 20_000}
SB3_EQUAL = "SB3, equal"
OURS_EQUAL = "antgpu, equal"
SB3_TUNED = "SB3, thesis's"
OURS_TUNED = "antgpu, evolved"
PAIRS = {"Equal settings": (SB3_EQUAL, OURS_EQUAL), "Tuned settings": (SB3_TUNED, OURS_TUNED)}
MEASURES = {
    "seconds": "Time (s)",
    "steps": "Steps",
    "us_per_step": "Time per step (µs)",
    "peak_mb": "Peak memory (MB)",
    "score": "Score",
}
METHOD = """\
This repeats the experiment of Coelho (2024), whose Rust DQN gained 1.25 times per step and 2.6 times in all.
Each of {seeds} seeds is a process on one thread, two at a time, with the four kinds taking turns. SB3 is
{sb3}, on PyTorch {torch}. The tests are two-sided. [cartpole.csv](cartpole.csv) has every run.

- **Equal:** the scenario `coelho-sb3` with a 64x64 network and at most 20,000 steps. Both stop on the mean of
  10 episodes, as the thesis does.
- **Tuned:** SB3 has `coelho-sb3` as it is, with normalised observations. antgpu has `evolved`, and its
  stricter stop. This gain mixes the kernel's speed with the settings: a smaller network, and multi-step
  returns, which SB3 also offers. It leaves out the [evolution](agents.md) that found them.
- **Time** includes the periodic evaluations. Per gradient step, SB3 is charged for its updates alone, and
  antgpu for its whole training.
- **Score** is the mean of 100 fresh Gymnasium episodes. Where a run never stops early, SB3's last weights are
  scored, and antgpu's best, so the equal settings' scores favour antgpu. SB3 also overshoots a limit on steps
  by up to one round.
- **Memory** is the whole process. antgpu's includes PyTorch, which it loads for that score."""
Row = dict[str, float | str]


def run(name: str, seed: int, equal: Path) -> Row:
    ours = (*ANTGPU, "train")
    theirs = (executable, "-m", "benchmarks.sb3_run")
    flags = "--compiled", "--backend", "serial", "--seed", seed, "--json"
    command = {
        SB3_EQUAL: (*theirs, equal, seed, False),
        OURS_EQUAL: (*ours, equal, *flags),
        SB3_TUNED: (*theirs, SCENARIOS / "coelho-sb3.toml", seed, True),
        OURS_TUNED: (*ours, "evolved", *flags),
    }[name]
    done = measure(*command, PYTHONPATH=str(REPORTS.parent))
    summary = done.summary
    seconds = done.summary["seconds"]
    print(name, seed, f"{seconds['total']:.2f} s", file=stderr)
    return {
        "name": name,
        "seed": seed,
        "seconds": round(seconds["total"], 4),
        "steps": summary["steps"],
        "us_per_step": round(1e6 * seconds["total"] / summary["steps"], 1),
        "us_per_update": round(1e6 * seconds.get("updates", seconds["total"]) / summary["updates"], 1),
        "peak_mb": round(done.peak_mb),
        "score": round(summary["score"], 2),
    }


def compile_seconds() -> float:
    with tempfile.TemporaryDirectory() as cache:
        cold = measure(*ANTGPU, "train", "evolved", "--backend", "serial", "--json", NUMBA_CACHE_DIR=cache)
    return cold.summary["seconds"]["compile"]


def all_runs(seeds: range = SEEDS) -> list[Row]:
    measure(*ANTGPU, "train", "evolved", "--backend", "serial")  # fills the cache
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(min(2, available_cores())) as pool:
        equal = Path(folder) / "equal.toml"
        equal.write_text(scenario_text(read_scenario(SCENARIOS / "coelho-sb3.toml", Train()) | EQUAL_CHANGES))
        jobs = product(seeds, (name for pair in PAIRS.values() for name in pair))
        return list(pool.map(lambda job: run(job[1], job[0], equal), jobs))


def column(rows: list[Row], name: str, key: str) -> list[float]:
    return [float(row[key]) for row in rows if row["name"] == name]


def draw(rows: list[Row]) -> None:
    figure = new_figure(11, 5.6)
    for panel, (title, pair) in zip(figure.subfigures(2), PAIRS.items(), strict=True):
        panel.suptitle(title, x=0.005, ha="left", fontweight="bold")
        for ax, (key, label) in zip(panel.subplots(1, len(MEASURES)), MEASURES.items(), strict=True):
            draw_violins(ax, {name.partition(",")[0]: column(rows, name, key) for name in pair})
            ax.set_title(label, fontsize=10)
            if key in ("seconds", "us_per_step"):
                ax.set_yscale("log")
            else:
                ax.set_ylim(0, 1.07 * ax.dataLim.y1)
    save_figure(figure, REPORTS / "cartpole")


def significance(rows: list[Row]) -> str:
    lines = []
    for (title, pair), (key, label) in product(PAIRS.items(), MEASURES.items()):
        samples = [column(rows, name, key) for name in pair]
        tests = (
            stats.ttest_ind(*samples),
            stats.ttest_ind(*samples, equal_var=False),
            stats.mannwhitneyu(*samples, alternative="two-sided"),
        )
        lines.append((title, label, *(f"{test.statistic:.3g}, p = {test.pvalue:.2g}" for test in tests)))
    return table(("", "Measure", "Student's t", "Welch's t", "Mann-Whitney U"), lines)


def medians(rows: list[Row]) -> str:
    def spread(values: list[float]) -> str:
        digits = 2 if max(values) < 10 else 0
        return "{1:,.{3}f} ({0:,.{3}f} to {2:,.{3}f})".format(*np.percentile(values, (0, 50, 100)), digits)

    names = [name for pair in PAIRS.values() for name in pair]
    labels = MEASURES | {"us_per_update": "Time per gradient step (µs)"}
    lines = [(label, *(spread(column(rows, name, key)) for name in names)) for key, label in labels.items()]
    good = (
        f"{sum(score >= GOOD for score in column(rows, name, 'score'))} of {len(SEEDS)}" for name in names
    )
    return table(("Median (range)", *names), [*lines, (f"Seeds that score {GOOD}", *good)])


def report(rows: list[Row], compiling: float) -> None:
    def gain(title: str, key: str) -> float:
        theirs, ours = (median(column(rows, name, key)) for name in PAIRS[title])
        return theirs / ours

    per_update = gain("Equal settings", "us_per_update")
    sooner = gain("Tuned settings", "seconds")
    cold = median(column(rows, SB3_TUNED, "seconds")) / (
        median(column(rows, OURS_TUNED, "seconds")) + compiling
    )
    goals = [
        Target(
            "Equal settings: less time per gradient step",
            "15 times",
            f"{per_update:.0f} times",
            per_update >= 15,
        ),
        Target("Evolved settings: solved sooner", "20 times", f"{sooner:.0f} times", sooner >= 20),
    ]
    write_table(REPORTS / "cartpole.csv", rows)
    draw(rows)
    write_report(
        "cartpole",
        "The compiled DQN beside Stable-Baselines3",
        targets(goals),
        f"Compiling takes {compiling:.0f} s, once for an install, and is in no other figure. A first run "
        f"that pays for it is {cold:.1f} times as fast as SB3 with the thesis's settings.",
        medians(rows),
        "![Violin plots of each measure](cartpole.png)",
        significance(rows),
        "## Method",
        METHOD.format(seeds=len(SEEDS), sb3=version("stable-baselines3"), torch=version("torch")),
    )


def headlines() -> list[Target]:
    rows = all_runs(range(1))
    theirs, ours = (column(rows, name, "us_per_update")[0] for name in PAIRS["Equal settings"])
    return [
        Target(
            "SB3's time for a gradient step over ours, one seed",
            "15",
            f"{theirs / ours:.0f}",
            theirs >= 15 * ours,
        )
    ]


def main() -> None:
    compiling = compile_seconds()
    report(all_runs(), compiling)
