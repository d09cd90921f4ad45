"""Tours in `antgpu report`."""

from pathlib import Path

from antgpu.problems.stored import stored_options
from antgpu.runs.folder import SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout
from antgpu.text import counted

MOST_STOPS = 60


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        settings = stored_options(folder) | {"file": f"{len(summary['tour'])} places"}
        kind = "A round trip" if summary["closed"] else "An open path"
        gap = "" if summary["gap"] is None else f", {summary['gap']:+.3%} from the optimum"
        return Overview(
            folder=folder,
            settings=settings | {"problem": summary.get("identity", "")[:8]},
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
