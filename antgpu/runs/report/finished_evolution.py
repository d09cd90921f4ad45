"""A finished evolution, as the report sees it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from antgpu.engine.race import Estimate, estimate_columns
from antgpu.io.archive import naming_damage, read_archive
from antgpu.runs.checkpoint import REMEDY
from antgpu.runs.evolution import Settings
from antgpu.runs.folder import CHECKPOINT, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.history import History


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    champion: Estimate
    baselines: dict[str, Estimate]
    history: History
    section: Path | None  # the problem's own template

    @property
    def fitness(self) -> float:
        return self.champion.fitness

    def columns(self) -> dict[str, Any]:
        """Its results, for the table of runs."""
        return {
            "generations_run": self.summary["generations"],
            **{f"champion_{name}": value for name, value in estimate_columns(self.champion).items()},
            **{f"baseline_{name}": baseline.fitness for name, baseline in self.baselines.items()},
        }


def _estimate(stored: Mapping[str, Any]) -> Estimate:
    """JSON has null where a value was infinite."""
    fitness, low, high = (
        math.inf if value is None else value for value in (stored["fitness"], *stored["interval"])
    )
    measures = {name: math.inf if value is None else value for name, value in stored["measures"].items()}
    return Estimate(stored["genes"], fitness, (low, high), stored["runs"], measures)


def load_evolution(folder: Path, options: Mapping[str, Any], section: Path | None) -> FinishedRun:
    summary = read_summary(folder)
    settings = {name: value for name, value in options.items() if name not in ("kind", "graph")}
    if settings.get("optimizer") == Settings().optimizer:  # as runs of format 1 had, without saying so
        del settings["optimizer"]
    with naming_damage(folder / CHECKPOINT, REMEDY):
        state = read_archive(folder / CHECKPOINT)
        history = History.from_state(state)
        code = state.values["code_hash"][:6]
    with naming_lost_results(folder / SUMMARY):
        if "graph" in options and "nodes" in summary["problem"]:
            settings["graph"] = f"of {summary['problem']['nodes']:,} nodes"
        settings["problem"] = "-".join(filter(None, [summary["problem"]["identity"][:8], code]))
        return FinishedRun(
            folder=folder,
            settings=settings,
            summary=summary,
            champion=_estimate(summary["champion"]),
            baselines={name: _estimate(stored) for name, stored in summary["baselines"].items()},
            history=history,
            section=section,
        )
