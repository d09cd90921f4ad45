"""How reliably the default agents solve CartPole, and what evolution finds."""

import shutil
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from antgpu import agents
from antgpu.agents.command import SCENARIOS, Train
from antgpu.runs.scenario import read_scenario
from benchmarks.common import ANTGPU, REPORTS, Target, measure, table, targets, write_report

GOOD = 475
COMMANDS = {
    "dqn": ("dqn", {}, 10),
    "ddqn": ("ddqn", {}, 10),
    "a2c": ("a2c", {}, 10),
    "dqn --compiled": ("dqn", {"compiled": True}, 50),
    "ddqn --compiled": ("ddqn", {"compiled": True}, 50),
    "dqn --compiled --confirm-episodes 0": ("dqn", {"compiled": True, "confirm_episodes": 0}, 50),
}


def one_run(algorithm: str, options: dict, seed: int) -> dict:
    return agents.train(algorithm, seed=seed, backend="serial", **options).summary()


def reliability(pool: Executor) -> tuple[str, list[Target]]:
    rows = []
    goals = []
    for name, (algorithm, options, seeds) in COMMANDS.items():
        runs = list(pool.map(partial(one_run, algorithm, options), range(seeds)))
        good = sum(run["score"] >= GOOD for run in runs)
        steps = median(run["steps"] for run in runs)
        seconds = median(run["seconds"]["total"] for run in runs)
        worst = min(run["score"] for run in runs)
        rows.append((f"`{name}`", f"{good} of {seeds}", f"{worst:.0f}", f"{steps:,.0f}", f"{seconds:.2g}"))
        if "confirm_episodes" not in options:
            goals.append(Target(f"`{name}` scores {GOOD}", "9 seeds in 10", rows[-1][1], good >= 0.9 * seeds))
    return table(
        ("`antgpu train`", f"Seeds that score {GOOD}", "Worst score", "Median steps", "Median seconds"), rows
    ), goals


def evolution() -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        run = measure(*ANTGPU, "evolve", "cartpole", "--out", folder, "--json")
        champion = read_scenario(Path(folder) / "champion.toml", Train())
        shutil.copy(Path(folder) / "convergence.png", REPORTS / "evolved.png")
    rows = [
        (
            name,
            "{:,.0f} ({:,.0f} to {:,.0f})".format(it["fitness"], *it["interval"]),
            f"{it['measures']['share_solved']:.0%}",
        )
        for name, it in {"champion": run.summary["champion"], **run.summary["baselines"]}.items()
    ]
    shipped = champion.items() <= read_scenario(SCENARIOS / "evolved.toml", Train()).items()
    return [
        f"`antgpu evolve cartpole` took {run.seconds:.0f} s. Its champion is{' **not**' * (not shipped)} the "
        f"bundled scenario `evolved`. Each row is {run.summary['champion']['runs']} fresh trainings of at "
        "most 10,000 steps, in which a failure counts for up to twice that.",
        table(("", "Steps to a good policy (95% interval)", "Solved"), rows),
        "![Steps to a good policy, by generation](evolved.png)",
    ]


def main() -> None:
    with ProcessPoolExecutor(2) as pool:
        solved, goals = reliability(pool)
    write_report(
        "agents",
        "Agents on CartPole",
        targets(goals),
        "The defaults, on one thread and two at a time, with seeds from 0. A score is the mean of 100 fresh "
        "Gymnasium episodes. The last row stops on 10 episodes alone, as Coelho's thesis does.",
        solved,
        "## Evolved hyperparameters",
        *evolution(),
    )
