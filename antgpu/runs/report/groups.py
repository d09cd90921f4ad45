"""Runs in groups that differ only by seed, each named by what sets it apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from antgpu.runs.report.run import FinishedRun, Measure, RunScore

NO_EFFECT = ("kind", "seed", "record", "figure_format")
MOST_NAMING_SETTINGS = 3
# The first in a name, and the last to be left out of it.
TELLING = (
    *("optimizer", "algorithm", "objective", "problem", "graph", "env"),
    *("function", "command", "args", "file", "stops"),
)


class Group(NamedTuple):
    letter: str  # in the table of runs
    name: str
    other_differences: str  # for which its name has no room
    runs: list[FinishedRun]

    @property
    def measure(self) -> Measure:
        return self.runs[0].measure

    @property
    def evidence(self) -> list[FinishedRun]:
        """Its runs, but for those that repeat an earlier one exactly."""
        firsts: dict[str, FinishedRun] = {}
        for run in self.runs:
            firsts.setdefault(run.outcome, run)
        return list(firsts.values())

    def scores(self, measure: Measure) -> list[RunScore]:
        """The best first."""
        return sorted(map(measure.score, self.evidence), key=measure.rank)

    def median(self, measure: Measure) -> RunScore:
        """Between two runs of which one falls shorter than the other, it is the worse."""
        scores = self.scores(measure)
        better, worse = scores[(len(scores) - 1) // 2], scores[len(scores) // 2]
        if better.shortfall.amount != worse.shortfall.amount:
            return worse
        return worse._replace(value=better.value / 2 + worse.value / 2)

    def middle_run(self) -> FinishedRun:
        measure = self.measure
        ranked = sorted(self.evidence, key=lambda run: measure.rank(measure.score(run)))
        return ranked[len(ranked) // 2]


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _values(run: FinishedRun, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(repr(run.settings.get(name)) for name in names)


def _count_groups(runs: Sequence[FinishedRun], names: Sequence[str]) -> int:
    return len({_values(run, names) for run in runs})


def _naming_settings(runs: Sequence[FinishedRun], varying: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that name the groups, and those for which a name has no room."""
    naming = sorted(varying, key=lambda name: TELLING.index(name) if name in TELLING else len(TELLING))
    groups = _count_groups(runs, varying)

    def leave_out(name: str) -> bool:
        if is_needless := _count_groups(runs, [it for it in naming if it != name]) == groups:
            naming.remove(name)
        return is_needless

    for name in reversed(varying):
        if all(name in run.implied for run in runs if name in run.settings):
            leave_out(name)
    surplus = [name for name in naming[::-1] if len(naming) > MOST_NAMING_SETTINGS and leave_out(name)]
    return naming, surplus[::-1]


def _shown(value: Any) -> str:
    return " ".join(map(str, value)) or "none" if isinstance(value, list | tuple) else str(value)


def _described(run: FinishedRun, names: Sequence[str]) -> str:
    return ", ".join(f"{name} {_shown(run.settings[name])}" for name in names if name in run.settings)


def _name_and_rest(run: FinishedRun, naming: Sequence[str], surplus: Sequence[str]) -> tuple[str, str]:
    if not run.settings.keys() & naming:  # better named by what it has than by what it lacks
        own = [name for name in surplus if name in run.settings]
        lacking = ", ".join(f"{name} not set" for name in naming)
        name = _described(run, own[:MOST_NAMING_SETTINGS]) or lacking or "all runs"
        return name, _described(run, own[MOST_NAMING_SETTINGS:])
    return _described(run, naming), _described(run, surplus)


def group_runs(runs: Sequence[FinishedRun]) -> list[Group]:
    names = dict.fromkeys(name for run in runs for name in run.settings)
    varying = [name for name in names if name not in NO_EFFECT and _count_groups(runs, [name]) > 1]
    naming, surplus = _naming_settings(runs, varying)
    members: dict[tuple[str, ...], list[FinishedRun]] = {}
    for run in runs:
        members.setdefault(_values(run, varying), []).append(run)
    return [
        Group(_letter(index), *_name_and_rest(own[0], naming, surplus), own)
        for index, own in enumerate(members.values())
    ]


def by_measure(groups: Sequence[Group]) -> dict[Measure, list[Group]]:
    """The sets of groups that can be compared with each other."""
    comparable: dict[Measure, list[Group]] = {}
    for group in groups:
        comparable.setdefault(group.measure, []).append(group)
    return comparable
