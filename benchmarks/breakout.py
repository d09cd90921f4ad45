"""An hour of Double DQN on Breakout, beside random actions."""

import shutil
from datetime import datetime
from pathlib import Path

from antgpu.agents.page import read_history
from benchmarks.common import ANTGPU, REPORTS, measure, table, write_report


def report(folder: Path, summary: dict, peak_mb: float) -> None:
    rows = [
        (name, it["episodes"], f"{it['score']:.1f}", "{:.1f} to {:.1f}".format(*it["interval"]))
        for name, it in (("The kept agent", summary), ("Random actions", summary["random"]))
    ]
    shutil.copy(folder / "convergence.png", REPORTS / "breakout.png")
    write_report(
        "breakout",
        "Breakout",
        f"One run of `antgpu train breakout-hour --threads 1`: {summary['steps']:,} steps, "
        f"{summary['updates']:,} updates and {read_history(folder)['episodes'][-1]:,} games in "
        f"{summary['seconds']['total'] / 60:.0f} minutes, with a peak of {peak_mb:,.0f} MB. "
        "The machine's other core was in use.",
        table(("Policy", "Fresh games", "Mean score", "95% interval"), rows),
        "![Score by step](breakout.png)",
        "A game has five lives and sticky actions, its score is not clipped, and the agent acts at random in "
        "5% of its steps. The intervals are over games, not over trainings.",
        "This is one seed and one hour, and shows nothing about longer runs or the other algorithms. "
        "Sanković (2022) reached 80.75 with Double DQN, in 11 hours on a GPU and with a larger network.",
    )


def main() -> None:
    folder = REPORTS.parent / "runs" / f"breakout-{datetime.now():%Y%m%d-%H%M%S}"  # kept, for `antgpu play`
    run = measure(*ANTGPU, "train", "breakout-hour", "--threads", 1, "--out", folder, "--json")
    report(folder, run.summary, run.peak_mb)
