"""A finished evolution, as the report sees it."""

import csv
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from antgpu.engine.chronicle import Chronicle
from antgpu.engine.race import Estimate
from antgpu.errors import blaming
from antgpu.formats.checkpoint import read_checkpoint
from antgpu.formats.run_folder import CHECKPOINT, ROUTES, SCENARIO, SUMMARY, damaged, read_summary
from antgpu.formats.scenario import read_scenario
from antgpu.reporting.outputs import estimate_columns


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    champion: Estimate
    baselines: dict[str, Estimate]
    chronicle: Chronicle
    routes: list[dict[str, str]]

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


def _read_routes(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with blaming(path):
        text = path.read_text("utf-8-sig", errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return list(csv.DictReader(io.StringIO(text)))


def load_finished(folder: Path) -> FinishedRun:
    summary, settings = read_summary(folder), read_scenario(folder / SCENARIO)
    settings.pop("graph", None)  # always the folder's own copy
    try:
        champion = _estimate(summary["champion"])
        baselines = {name: _estimate(stored) for name, stored in summary["baselines"].items()}
        settings["problem"] = summary["problem"]["identity"][:8]
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(folder / SUMMARY) from error
    checkpoint = read_checkpoint(folder / CHECKPOINT)
    chronicle = checkpoint.chronicle
    if checkpoint.code_hash:
        settings["problem"] += f"-{checkpoint.code_hash[:6]}"
    return FinishedRun(
        folder, settings, summary, champion, baselines, chronicle, _read_routes(folder / ROUTES)
    )
