"""Tunings in `antgpu report`."""

import math
from pathlib import Path

from antgpu.problems.stored import stored_options
from antgpu.runs.folder import RESULTS, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout

MOST_RESULTS = 100


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        champion = ", ".join(f"{name} {value}" for name, value in summary["parameters"].items())
        if test := summary["test"]:
            length = float(test["champion"]["length"])
            share = length / (test["default"]["length"] or 1) - 1
            verdict = (
                f"On the test instances its tours differ by {share:+.2%} from default Ant Colony System's."
            )
        else:
            length = math.inf
            verdict = "The run was interrupted, so it is untested."
        return Overview(
            folder=folder,
            settings=stored_options(folder),
            summary=summary,
            value=length,
            headline=f"The champion has {champion}. {verdict}",
            pictures={"convergence.png": "Fitness by generation"},
            table=RESULTS,
            curve="median",
        )


TUNINGS = overview_layout(_load, "length", MOST_RESULTS)
