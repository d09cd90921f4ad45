"""What the command costs from start to finish, on the random graph and on real ones."""

import tempfile
from statistics import median

from benchmarks.common import ANTGPU, Target, data_folder, measure, table, targets, write_report

GRAPHS = "piedmont.graphml", "rome99.gr", "edgelist_sleeping_giant.csv"


def main() -> None:
    graphs = data_folder() / "graphs"
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (measure(*ANTGPU, "evolve", NUMBA_CACHE_DIR=cache) for _ in range(4))
    seconds = median(run.seconds for run in later)
    peak = max(run.peak_mb for run in later)
    helping = median(measure(*ANTGPU, "--help").seconds for _ in range(9))
    announced = "Compiling" in first.stderr and not any("Compiling" in run.stderr for run in later)
    goals = [
        Target("Default run", "10 s", f"{seconds:.1f} s", seconds < 10),
        Target("Its peak memory", "400 MB", f"{peak:.0f} MB", peak < 400),
        Target(
            "First run, which says that it compiles",
            "25 s",
            f"{first.seconds:.1f} s",
            first.seconds < 25 and announced,
        ),
        Target("`--help`", "0.4 s", f"{helping:.2f} s", helping < 0.4),
    ]
    rows = []
    for name in GRAPHS:
        run = measure(*ANTGPU, "evolve", "--graph", graphs / name, "--json")
        champion = run.summary["champion"]
        baselines = run.summary["baselines"].values()
        wins = all(champion["interval"][1] < baseline["interval"][0] for baseline in baselines)
        goals.append(
            Target(
                f"`{name}`, beating both baselines",
                "180 s",
                f"{run.seconds:.1f} s",
                run.seconds < 180 and wins,
            )
        )
        fitness = (f"{estimate['fitness']:.4g}" for estimate in (champion, *baselines))
        rows.append((f"`{name}`", f"{run.summary['problem']['nodes']:,}", *fitness))
    write_report(
        "footprint",
        "Whole runs",
        targets(goals),
        "Wall time of `antgpu evolve` with no other option, from the start of Python to the last picture.",
        table(("Graph", "Nodes", "Champion", "Blind", "Textbook"), rows),
    )
