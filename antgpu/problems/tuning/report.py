"""Tunings in `antgpu report`."""

import math
from pathlib import Path
from typing import Any

from antgpu.problems.stored import stored_options
from antgpu.problems.tours.storage import fingerprint, read_stored_places
from antgpu.runs.folder import RESULTS, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout

MOST_RESULTS = 100


def _settings(folder: Path) -> dict[str, Any]:
    """With the instances' own names, since their files are called the same in every folder."""
    settings = stored_options(folder)
    if not settings:  # format 1 did not say what was tuned, or how
        return {"run": str(folder)}
    for role in "files", "test":
        instances = (read_stored_places(folder / name) for name in settings[role])
        settings[role] = ", ".join(f"{places.name} ({fingerprint(places)[:8]})" for places in instances)
    return settings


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
            settings=_settings(folder),
            summary=summary,
            value=length,
            headline=f"The champion has {champion}. {verdict}",
            pictures={"convergence.png": "Fitness by generation"},
            table=RESULTS,
            curve="median",
        )


TUNINGS = overview_layout(_load, "length", MOST_RESULTS)
