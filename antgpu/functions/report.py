"""Minimizations in `antgpu report`. It reads only data, and never runs a study's code."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from antgpu.engine.measurements import Floats
from antgpu.functions.findings import StudyFindings
from antgpu.functions.hypervolume import MOST_EXACT_OBJECTIVES, ReferenceBox
from antgpu.functions.job import FRONT
from antgpu.functions.options import SearchSettings
from antgpu.functions.plots import draw_convergence, draw_front, objective_labels
from antgpu.functions.report_settings import (
    DEFINING,
    shown_settings,
    with_functions_told_apart,
    without_failure_text,
)
from antgpu.functions.result import OUTAGE, shown
from antgpu.plotting.style import tidy
from antgpu.runs.folder import CONVERGENCE, RESULTS, SUMMARY, naming_lost_results
from antgpu.runs.report.figures import comparable_runs, overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.overview import Curve, Figures, overview_layout
from antgpu.runs.report.pictures import MAP_HEIGHT, Picture, redrawn
from antgpu.runs.report.privacy import private_words
from antgpu.runs.report.run import NO_SHORTFALL, FinishedRun, Measure, Shortfall
from antgpu.runs.stored import read_history, read_summary, stored_options
from antgpu.text import counted

MOST_RESULTS = 200
MOST_OPTIMA = 10
SHORTFALL_RULE = "A run with no usable answer ranks last, and is not drawn. Its warning says why."
INFEASIBLE = Shortfall(math.inf, "infeasible")
NO_VALUE = Shortfall(math.inf, "no value")
CUT_SHORT = Shortfall(math.inf, "outage")
UNUSABLE = Shortfall(math.inf, "unusable")
CURVE = Curve("best", "evaluations", "violation", may_span_decades=True)
VERDICTS = ("feasible", "success", "stopped_by")  # of the summary, for the table of runs
# Where a message goes on from why the search ended to remarks, which may quote a failure's text.
_REMARKS = re.compile(
    r"\. (?:[\d,]+ evaluations? failed|The value is the mean|It (was|has|never) |The last \d+ \w+ gained)"
)


def _front(summary: Mapping[str, Any], objectives: int) -> Floats:
    """JSON has null where a value was not finite, which becomes NaN."""
    return np.array(summary["front"]["fun"], float).reshape(-1, objectives)


def _finite_points(summary: Mapping[str, Any], objectives: int) -> Floats:
    front = _front(summary, objectives)
    return front[np.isfinite(front).all(axis=1)]


def _shortfall(summary: Mapping[str, Any], objectives: int) -> Shortfall:
    has_value = len(_finite_points(summary, objectives)) if summary["front"] else summary["fun"] is not None
    if not has_value:
        return NO_VALUE
    if not summary["feasible"]:
        return INFEASIBLE
    if summary["usable"]:
        return NO_SHORTFALL
    return CUT_SHORT if summary["stopped_by"] == OUTAGE else UNUSABLE


def _ending(summary: Mapping[str, Any], folder: Path) -> str:
    """Why the search ended, and what is amiss."""
    (ending,) = without_failure_text([_REMARKS.split(summary["message"])[0]], folder)
    return ending.removesuffix(".")


def _sentences(
    folder: Path, summary: Mapping[str, Any], settings: SearchSettings, shortfall: Shortfall
) -> Iterator[str]:
    if shortfall == NO_VALUE:
        found = "There is no best value"
    elif shortfall == INFEASIBLE:
        found = "No feasible point was found"
    elif summary["front"]:
        found = f"The front has {counted(len(summary['front']['fun']), 'point')}"
    else:
        found = f"The best value is {summary['fun']:.10g}"
        if (interval := summary["interval"]) and None not in interval:
            found += ", with a 95% interval of {:.6g} to {:.6g}".format(*interval)
    yield f"{found}, after {counted(summary['nfev'], 'evaluation')}"
    if shortfall == INFEASIBLE and summary["violation"]:
        yield f"What is shown is infeasible: it breaks the constraints by {summary['violation']:.3g}"
    if settings.noisy and not (summary["interval"] or shortfall.amount):
        yield "There is no interval, so the value may be a lucky one"
    if summary["failed"]:
        yield f"{counted(summary['failed'], 'evaluation')} failed"
    if not (summary["success"] or shortfall.amount):
        yield f"The search was no success. {_ending(summary, folder)}"


def _pictures(folder: Path, summary: Mapping[str, Any], settings: SearchSettings) -> dict[str, Picture]:
    def draw_points(ax: Axes) -> None:
        draw_front(ax, _front(summary, settings.objectives), settings, summary["feasible"])

    def draw_search(ax: Axes) -> None:
        estimate = summary["fun"], summary["interval"]
        is_known = summary["interval"] and None not in (summary["fun"], *summary["interval"])
        draw_convergence(ax, read_history(folder), settings, estimate if is_known else None)

    return {
        "The front": redrawn(folder / FRONT, draw_points, MAP_HEIGHT),
        "The best value by evaluation": redrawn(folder / CONVERGENCE, draw_search),
    }


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    stored = stored_options(folder)
    with naming_lost_results(folder / SUMMARY):
        summary["warnings"] = without_failure_text(summary["warnings"], folder)
        search = SearchSettings.model_construct(
            directions=stored.get("directions"),
            **{name: stored[name] for name in ("objectives", "maximize", "noisy")},
        )
        settings = shown_settings(stored, summary)
        shortfall = _shortfall(summary, search.objectives)
        if shortfall.amount:
            summary["warnings"].insert(0, f"there is no usable answer. {_ending(summary, folder)}.")
        value = search.sign * math.inf if shortfall.amount or summary["front"] else summary["fun"]
        verdicts = {name: summary[name] for name in VERDICTS}
        return FinishedRun(
            folder=folder,
            settings=settings,
            summary=summary,
            value=value,
            measure=Measure("value", search.maximize),
            problem=repr([settings.get(name) for name in DEFINING]),
            shortfall=shortfall,
            private=list(private_words([stored.get(name) for name in ("command", "args")])),
            last_columns=[*(settings.keys() - stored.keys()), *VERDICTS, "reference_point"],
            headline=". ".join(_sentences(folder, summary, search, shortfall)) + ".",
            pictures=_pictures(folder, summary, search),
            details=StudyFindings(folder, stored, summary, search),
            columns={"fun": value, "generations_run": summary["generations"], **verdicts},
        )


def _point(values: Floats) -> str:
    return f"({', '.join(f'{value:.6g}' for value in values + 0)})"


def _by_hypervolume(runs: Sequence[FinishedRun], signs: tuple[float, ...]) -> Iterator[FinishedRun]:
    objectives = len(signs)
    sign = np.array(signs)
    fronts = {
        run.folder: sign * _finite_points(run.summary, objectives) for run in runs if not run.shortfall.amount
    }
    box = ReferenceBox.around(list(fronts.values())) if fronts else None
    verb = "have" if min(signs) < max(signs) else "maximize" if signs[0] < 0 else "minimize"
    definition = f"These fronts {verb} {objectives} objectives."
    reference = None
    if box:
        reference = _point(sign * box.reference)
        definition += (
            " A front's hypervolume is the share that it dominates of a box, from the best of each objective,"
            f" {_point(sign * box.ideal)}, to the reference point, {reference}."
        )
        definition += " With so many objectives it is an estimate." * (objectives > MOST_EXACT_OBJECTIVES)
    for run in runs:
        hypervolume = box.hypervolume(fronts[run.folder]) if box and run.folder in fronts else 0.0
        others = {name: value for name, value in run.columns.items() if name != "fun"}
        yield replace(
            run,
            value=hypervolume,
            measure=Measure("hypervolume", is_higher_better=True, definition=definition),
            columns={"hypervolume": hypervolume, **others, "reference_point": reference},
        )


def _relate(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """Fronts with the same objectives share one reference point."""
    related = {run.folder: run for run in with_functions_told_apart(runs)}
    with_fronts: dict[tuple[float, ...], list[FinishedRun]] = defaultdict(list)
    for run in related.values():
        if run.summary["front"]:
            with_fronts[tuple(run.details.settings.signs.tolist())].append(run)
    for signs, own in with_fronts.items():
        related |= {run.folder: run for run in _by_hypervolume(own, signs)}
    return list(related.values())


def _draw_pairs(ax: Axes, run: FinishedRun, **style: Any) -> None:
    """As steps, which bound what the front dominates."""
    points = _finite_points(run.summary, 2)
    settings = run.details.settings
    is_higher_better = settings.signs[0] < 0
    ax.step(*points.T, where="pre" if is_higher_better else "post", marker="o", markersize=3, **style)
    direction = "higher" if is_higher_better else "lower"
    first, second = objective_labels(settings)
    ax.set(xlabel=f"{first} ({direction} is better)", ylabel=second)
    tidy(ax)


def _compare(groups: Sequence[Group]) -> Figures:
    objectives = groups[0].runs[0].settings["objectives"]
    if objectives == 1:
        return CURVE.compare(groups)
    can_be_drawn = objectives == 2 and any(comparable_runs(groups))
    return {"The fronts": overlaid(groups, _draw_pairs)} if can_be_drawn else {}


_OVERVIEW = overview_layout(_load, RESULTS, MOST_RESULTS, _compare, "of the same function", SHORTFALL_RULE)
MINIMIZATIONS = _OVERVIEW._replace(
    template=Path(__file__).with_name("minimizations.html"),
    helpers={**_OVERVIEW.helpers, "shown": shown, "most_optima": MOST_OPTIMA},
    relate=_relate,
)
