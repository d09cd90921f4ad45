"""Tours in `antgpu report`."""

from pathlib import Path
from typing import Any

from antgpu.problems.stored import stored_options
from antgpu.problems.tours.classic import read_parameters
from antgpu.problems.tours.job import STORED_PARAMETERS
from antgpu.runs.folder import SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout
from antgpu.text import counted

MOST_STOPS = 60


def _settings(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """With what the stored files hold in place of their names, which are the same in every folder."""
    settings = stored_options(folder)
    if not settings:  # format 1 did not say what was solved, or how
        return {"run": str(folder)}
    settings["file"] = f"{summary['name']} ({summary['identity'][:8]})"
    if "params" in settings:
        del settings["params"]
        settings |= read_parameters(folder / STORED_PARAMETERS).model_dump()
    return settings


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        kind = "A round trip" if summary["closed"] else "An open path"
        gap = "" if summary["gap"] is None else f", {summary['gap']:+.3%} from the optimum"
        return Overview(
            folder=folder,
            settings=_settings(folder, summary),
            summary=summary,
            value=float(summary["length"]),
            headline=(
                f"{kind} through {counted(len(summary['tour']), 'place')}: "
                f"{summary['length']:,.10g} {summary['unit']}{gap}."
            ),
            pictures={"tour.png": "The tour", "convergence.png": "Its length over the search"},
            table="tour.csv",
            curve="best",
        )


TOURS = overview_layout(_load, "length", MOST_STOPS)
