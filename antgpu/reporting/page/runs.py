"""Finished runs as the report sees them, in groups that differ only by seed."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from antgpu.engine.chronicle import Chronicle
from antgpu.engine.race import Estimate
from antgpu.errors import InputError
from antgpu.formats.checkpoint import read_checkpoint
from antgpu.formats.files import blaming
from antgpu.formats.run_folder import CHECKPOINT, ROUTES, SCENARIO, SUMMARY, read_summary
from antgpu.formats.scenario import read_scenario

NO_EFFECT = ("seed", "record", "figure_format")


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    champion: Estimate
    baselines: dict[str, Estimate]
    chronicle: Chronicle
    routes: list[dict[str, str]]


class Group(NamedTuple):
    letter: str
    differences: str  # the settings in which it differs from other groups
    runs: list[FinishedRun]

    @property
    def fitness(self) -> list[float]:
        """One champion per seed: a seed that was run twice is no new evidence."""
        return list({run.settings["seed"]: run.champion.fitness for run in self.runs}.values())

    @property
    def median(self) -> float:
        return float(np.median(self.fitness))

    @property
    def middle_run(self) -> FinishedRun:
        return sorted(self.runs, key=lambda run: run.champion.fitness)[len(self.runs) // 2]


class Comparison(NamedTuple):
    first: Group
    second: Group
    u: float
    p: float
    adjusted_p: float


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
        raise InputError(
            f"{folder / SUMMARY} is damaged: `antgpu resume {folder}` writes it again"
        ) from error
    checkpoint = read_checkpoint(folder / CHECKPOINT)
    chronicle = checkpoint.chronicle
    if checkpoint.code_hash:
        settings["problem"] += f"-{checkpoint.code_hash[:6]}"
    return FinishedRun(
        folder, settings, summary, champion, baselines, chronicle, _read_routes(folder / ROUTES)
    )


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def group_runs(runs: Sequence[FinishedRun]) -> list[Group]:
    names = [
        name for name in dict.fromkeys(name for run in runs for name in run.settings) if name not in NO_EFFECT
    ]
    varying = [name for name in names if len({run.settings.get(name) for run in runs}) > 1]
    members: dict[tuple, list[FinishedRun]] = {}
    for run in runs:
        members.setdefault(tuple(run.settings.get(name) for name in varying), []).append(run)
    return [
        Group(
            _letter(index),
            ", ".join(f"{n} {v}" for n, v in zip(varying, values, strict=True) if v is not None),
            own,
        )
        for index, (values, own) in enumerate(members.items())
    ]


def compare_groups(groups: Sequence[Group]) -> list[Comparison]:
    """A two-sided Mann-Whitney test for each pair of groups of seeds, adjusted by Holm's method."""
    pairs = list(combinations([group for group in groups if len(group.fitness) > 1], 2))
    tests = [mannwhitneyu(first.fitness, second.fitness, alternative="two-sided") for first, second in pairs]
    p = np.nan_to_num([test.pvalue for test in tests], nan=1)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return [
        Comparison(*pair, float(tests[i].statistic), float(p[i]), float(adjusted[i]))
        for i, pair in enumerate(pairs)
    ]
