"""Tours in `antgpu report`."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from antgpu.places.storage import PLACES, for_json, read_stored_places
from antgpu.places.writing import length_text
from antgpu.routing.convergence import draw_lengths
from antgpu.routing.tours.classic import read_parameters
from antgpu.routing.tours.itinerary import Itinerary
from antgpu.routing.tours.job import STORED_PARAMETERS
from antgpu.routing.tours.plots import draw_tour
from antgpu.runs.folder import CONVERGENCE, SUMMARY, naming_lost_results
from antgpu.runs.report.labels import Labelled
from antgpu.runs.report.overview import Curve, overview_layout
from antgpu.runs.report.pictures import MAP_HEIGHT, Picture, redrawn
from antgpu.runs.report.run import FinishedRun, Measure
from antgpu.runs.stored import read_history, read_summary, stored_options
from antgpu.text import counted

MOST_STOPS = 60
LENGTH = Measure("length")


def _settings(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """With what the stored files hold in place of their names, which are the same in every folder."""
    settings = stored_options(folder)
    settings["file"] = Labelled(summary["name"], summary["identity"])
    if "params" in settings:
        del settings["params"]
        settings |= read_parameters(folder / STORED_PARAMETERS).model_dump()
    return settings


def _pictures(folder: Path, summary: dict[str, Any]) -> dict[str, Picture]:
    def draw_map(ax: Axes) -> None:
        places = read_stored_places(folder / PLACES)
        place_of = {id_: place for place, id_ in enumerate(for_json(places.ids))}
        draw_tour(ax, Itinerary(places, [place_of[id_] for id_ in summary["tour"]], summary["closed"]), "")

    def draw_search(ax: Axes) -> None:
        draw_lengths(ax, read_history(folder), summary["length"], summary["unit"], summary["gap"])

    return {
        "The tour": redrawn(folder / "tour.png", draw_map, MAP_HEIGHT),
        "Its length over the search": redrawn(folder / CONVERGENCE, draw_search),
    }


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        kind = "A round trip" if summary["closed"] else "An open path"
        gap = "" if summary["gap"] is None else f", {summary['gap']:+.3%} from the optimum"
        length = length_text(summary["length"], summary["unit"])
        return FinishedRun(
            folder=folder,
            settings=_settings(folder, summary),
            summary=summary,
            value=float(summary["length"]),
            measure=LENGTH,
            problem=f"{summary['identity']} {kind}",
            headline=f"{kind} through {counted(len(summary['tour']), 'place')}: {length}{gap}.",
            pictures=_pictures(folder, summary),
            columns={"length": float(summary["length"]), "generations_run": summary["generations"]},
        )


TOURS = overview_layout(_load, "tour.csv", MOST_STOPS, Curve("best").compare)
