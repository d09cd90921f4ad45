"""Plans in `antgpu report`."""

from pathlib import Path

from antgpu.problems.dispatch.readers.initial import ROUTES
from antgpu.problems.stored import stored_options
from antgpu.runs.folder import SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout
from antgpu.text import counted, listed

MOST_VISITS = 80


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        served = sum(len(route["stops"]) for route in summary["routes"])
        left = [f"{stop['id']} ({stop['reason']})" for stop in summary["unserved"]]
        return Overview(
            folder=folder,
            settings=stored_options(folder) | {"stops": f"{summary['name']} ({summary['identity'][:8]})"},
            summary=summary,
            value=float(summary["cost"]),
            headline=(
                f"{counted(len(summary['routes']), 'route')} for {counted(served, 'stop')}, "
                f"at a cost of {summary['cost']:,.10g}.{f' Not served: {listed(left)}.' if left else ''}"
            ),
            pictures={
                "routes.png": "The routes",
                "timeline.png": "The day",
                "convergence.png": "The cost over the search",
            },
            table=ROUTES,
            curve="best",
            quantity="cost",
        )


PLANS = overview_layout(_load, "cost", MOST_VISITS, "that serve the same stops")
