"""Evolutions in `antgpu report`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from antgpu.engine.race import Estimate, estimate_columns
from antgpu.errors import Option, as_flag
from antgpu.foraging.report import stored_route_map
from antgpu.io.archive import naming_damage, read_archive
from antgpu.optimizers import OPTIMIZERS, full_name
from antgpu.problems.mapping import MeasureOptions
from antgpu.problems.registry import PROBLEMS, problem_named
from antgpu.runs.checkpoint import REMEDY
from antgpu.runs.evolution import Settings
from antgpu.runs.evolution_history import EvolutionHistory
from antgpu.runs.folder import CHECKPOINT, SUMMARY, naming_lost_results
from antgpu.runs.limits import GenerationLimits
from antgpu.runs.report import evolution_figures
from antgpu.runs.report.elite_map import clickable_map
from antgpu.runs.report.groups import NO_EFFECT
from antgpu.runs.report.labels import Labelled
from antgpu.runs.report.page import ReportLayout
from antgpu.runs.report.run import FinishedRun, Measure
from antgpu.runs.stored import read_summary, stored_options
from antgpu.text import command_line

FITNESS = Measure("champion's fitness")


class EvolutionDetails(NamedTuple):
    champion: Estimate
    baselines: dict[str, Estimate]
    history: EvolutionHistory
    section: Path | None  # the problem's own template


def _estimate(stored: Mapping[str, Any]) -> Estimate:
    """JSON has null where a value was infinite."""
    fitness, low, high = (
        math.inf if value is None else value for value in (stored["fitness"], *stored["interval"])
    )
    measures = {name: math.inf if value is None else value for name, value in stored["measures"].items()}
    return Estimate(stored["genes"], fitness, (low, high), stored["runs"], measures)


def _optimizer_defaults(name: str) -> dict[str, Any]:
    """Empty for an optimizer of the user's that is not imported."""
    name = full_name(name)
    fields = OPTIMIZERS[name].option_group.model_fields if name in OPTIMIZERS else {}
    return {option: field.default for option, field in fields.items()}


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    options = stored_options(folder)
    settings = {name: value for name, value in options.items() if name not in ("kind", "graph", "graph_name")}
    defaults = _optimizer_defaults(options["optimizer"])
    section = problem_named(options["problem"]).report_section if options["problem"] in PROBLEMS else None
    with naming_damage(folder / CHECKPOINT, REMEDY):
        state = read_archive(folder / CHECKPOINT)
        history = EvolutionHistory.from_state(state)
        code = state.values["code_hash"]
    with naming_lost_results(folder / SUMMARY):
        problem = summary["problem"]
        if "graph" in options and "nodes" in problem:
            shape = [problem.get(name) for name in ("arcs", "nest", "foods")]
            settings["graph"] = Labelled(f"of {problem['nodes']:,} nodes", repr(shape))
        of_the_search = {
            *Settings.model_fields,
            *GenerationLimits.model_fields,
            *MeasureOptions.model_fields,
            *defaults,
            *NO_EFFECT,
        }
        of_the_problem = tuple(sorted(settings.keys() - of_the_search - {"problem"}))
        identity = f"{problem['identity']} {code}"
        settings["problem"] = Labelled(options["problem"], identity, of_the_problem)
        champion = _estimate(summary["champion"])
        baselines = {name: _estimate(stored) for name, stored in summary["baselines"].items()}
        columns = {
            "generations_run": summary["generations"],
            **{f"champion_{name}": value for name, value in estimate_columns(champion).items()},
            **{f"baseline_{name}": baseline.fitness for name, baseline in baselines.items()},
        }
        return FinishedRun(
            folder=folder,
            settings=settings,
            summary=summary,
            value=champion.fitness,
            measure=FITNESS,
            problem=identity,
            implied=[name for name, default in defaults.items() if settings.get(name) == default],
            last_columns=["optimizer"],
            columns=columns,
            details=EvolutionDetails(champion, baselines, history, section),
        )


def _replay_command(run: FinishedRun) -> str:
    """It lacks only the cell's numbers."""
    return f"{command_line('replay', Path(run.label))} {as_flag(Option('cell'))}"


EVOLUTIONS = ReportLayout(
    _load,
    evolution_figures.TEMPLATE,
    {
        "own_figures": evolution_figures,
        "stored_route_map": stored_route_map,
        "clickable_map": clickable_map,
        "replay_command": _replay_command,
    },
)
