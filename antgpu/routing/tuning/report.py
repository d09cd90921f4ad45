"""Tunings in `antgpu report`."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from antgpu.engine.race import Estimate
from antgpu.places.storage import fingerprint, read_stored_places
from antgpu.routing.tuning.result import FITNESS_LABEL
from antgpu.runs.convergence import draw_convergence
from antgpu.runs.folder import CONVERGENCE, RESULTS, SUMMARY, naming_lost_results
from antgpu.runs.report.labels import Labelled
from antgpu.runs.report.overview import Curve, overview_layout
from antgpu.runs.report.pictures import redrawn
from antgpu.runs.report.run import NO_SHORTFALL, FinishedRun, Measure, Shortfall
from antgpu.runs.stored import read_history, read_summary, stored_options

MOST_RESULTS = 100
TEST_LENGTH = Measure("length", definition="It is the champion's mean on the test instances.")
UNTESTED = Shortfall(math.inf, "untested")
SHORTFALL_RULE = "A run that was interrupted before its test ranks last, and is not drawn."
NO_CHAMPION = Estimate({}, math.inf, (math.inf, math.inf), 1)  # its fitness is in no file


def _settings(folder: Path) -> dict[str, Any]:
    """With the instances' own names, since their files are called the same in every folder."""
    settings = stored_options(folder)
    for role in "files", "test":
        instances = [read_stored_places(folder / name) for name in settings[role]]
        names = ", ".join(places.name for places in instances)
        settings[role] = Labelled(names, " ".join(map(fingerprint, instances)))
    return settings


def _draw_fitness(folder: Path, ax: Axes) -> None:
    draw_convergence(ax, read_history(folder), NO_CHAMPION, {}, noisy=True).set_ylabel(FITNESS_LABEL)


def _load(folder: Path) -> FinishedRun:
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
        settings = _settings(folder)
        return FinishedRun(
            folder=folder,
            settings=settings,
            summary=summary,
            value=length,
            measure=TEST_LENGTH,
            problem=repr(settings.get("test")),
            shortfall=NO_SHORTFALL if test else UNTESTED,
            headline=f"The champion has {champion}. {verdict}",
            pictures={"Fitness by generation": redrawn(folder / CONVERGENCE, partial(_draw_fitness, folder))},
            columns={"length": length, "generations_run": summary["generations"]},
        )


TUNINGS = overview_layout(
    _load, RESULTS, MOST_RESULTS, Curve("median").compare, "with the same test instances", SHORTFALL_RULE
)
