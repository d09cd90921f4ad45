"""Runs in groups that differ only by seed, and tests between the groups."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

NO_EFFECT = ("kind", "seed", "record", "figure_format")
MOST_NAMING_SETTINGS = 3
TELLING = ("objective", "graph", "algorithm", "env")  # the last to be left out of a name


class Group(NamedTuple):
    letter: str  # in the table of runs
    differences: str  # the settings in which it differs from other groups
    runs: list[Any]  # each with `folder`, `settings`, `summary`, and its measures as attributes

    @property
    def name(self) -> str:
        return self.differences or "defaults"

    @property
    def seeds(self) -> list[Any]:
        """One run per seed: a seed that was run twice is no new evidence."""
        return list({run.settings.get("seed", run.folder): run for run in self.runs}.values())

    def values(self, measure: str) -> list[float]:
        return [getattr(run, measure) for run in self.seeds]

    def middle_run(self, measure: str) -> Any:
        return sorted(self.runs, key=lambda run: getattr(run, measure))[len(self.runs) // 2]


class Comparison(NamedTuple):
    first: Group
    second: Group
    u: float
    p: float
    adjusted_p: float


def _shown(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _is_told_by_the_rest(runs: Sequence[Any], name: str, varying: list[str]) -> bool:
    """Whether the same groups form without this setting. A problem's hash, above all, is no name."""

    def groups_by(names: list[str]) -> int:
        return len({tuple(str(run.settings.get(it)) for it in names) for run in runs})

    return name in varying and groups_by(varying) == groups_by([it for it in varying if it != name])


def group_runs(runs: Sequence[Any]) -> list[Group]:
    names = [
        name for name in dict.fromkeys(name for run in runs for name in run.settings) if name not in NO_EFFECT
    ]
    varying = [name for name in names if len({str(run.settings.get(name)) for run in runs}) > 1]
    for name in sorted(varying, key=lambda name: (name != "problem", name in TELLING, -varying.index(name))):
        is_surplus = name == "problem" or len(varying) > MOST_NAMING_SETTINGS
        if is_surplus and _is_told_by_the_rest(runs, name, varying):
            varying.remove(name)
    members: dict[tuple, list[Any]] = {}
    for run in runs:
        members.setdefault(tuple(_shown(run.settings.get(name, "")) for name in varying), []).append(run)
    return [
        Group(
            _letter(index),
            ", ".join(f"{n} {v}" for n, v in zip(varying, values, strict=True) if v),
            own,
        )
        for index, (values, own) in enumerate(members.items())
    ]


def compare_groups(groups: Sequence[Group], measure: str) -> list[Comparison]:
    """A two-sided Mann-Whitney test for each pair of groups of seeds, adjusted by Holm's method."""
    pairs = list(combinations([group for group in groups if len(group.seeds) > 1], 2))
    tests = [
        mannwhitneyu(*(group.values(measure) for group in pair), alternative="two-sided") for pair in pairs
    ]
    p = np.nan_to_num([test.pvalue for test in tests], nan=1)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return [
        Comparison(*pair, float(tests[i].statistic), float(p[i]), float(adjusted[i]))
        for i, pair in enumerate(pairs)
    ]
