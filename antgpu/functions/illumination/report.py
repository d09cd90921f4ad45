"""Runs of `illuminate` in `antgpu report`."""

import math
from functools import partial
from pathlib import Path

from antgpu.functions.illumination.result import draw_filling
from antgpu.functions.report_settings import shown_settings
from antgpu.runs.folder import CONVERGENCE, SUMMARY, naming_lost_results
from antgpu.runs.report.elite_map import clickable_map
from antgpu.runs.report.overview import Curve, overview_layout
from antgpu.runs.report.pictures import redrawn
from antgpu.runs.report.privacy import private_words
from antgpu.runs.report.run import NO_SHORTFALL, FinishedRun, Measure, Shortfall
from antgpu.runs.stored import read_history, read_summary, stored_options

COVERAGE = Measure(
    "coverage", is_higher_better=True, definition="Coverage is the share of cells that are filled."
)
UNUSABLE = Shortfall(math.inf, "unusable")
DEFINING = ("function", "command", "space", "args", "constraints", "measures", "cells", "maximize")


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    stored = stored_options(folder)
    with naming_lost_results(folder / SUMMARY):
        settings = shown_settings(stored, summary)
        settings["measures"] = ", ".join(
            f"{name} ({low:g} to {high:g})" for name, (low, high) in stored["measures"].items()
        )
        coverage = summary["archive"]["coverage"]
        best = summary["best"] and summary["best"]["fun"]
        filling = partial(draw_filling, history=read_history(folder))
        return FinishedRun(
            folder=folder,
            settings=settings,
            summary=summary,
            value=coverage,
            measure=COVERAGE,
            problem=repr([settings.get(name) for name in DEFINING]),
            shortfall=NO_SHORTFALL if summary["usable"] else UNUSABLE,
            private=list(private_words([stored.get(name) for name in ("command", "args")])),
            headline=" ".join(summary["explanation"]),
            pictures={"The map by evaluation": redrawn(folder / CONVERGENCE, filling)},
            columns={"coverage": coverage, "best": best, "mean": summary["mean"]},
        )


_OVERVIEW = overview_layout(
    _load, "", 0, Curve("filled", "evaluations").compare, "of one function and one map"
)
ILLUMINATIONS = _OVERVIEW._replace(
    template=Path(__file__).with_name("illuminations.html"),
    helpers={**_OVERVIEW.helpers, "clickable_map": clickable_map},
)
