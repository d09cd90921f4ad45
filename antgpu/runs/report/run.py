"""What a report knows of a finished run, whatever its command."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from antgpu.runs.report.pictures import Picture
from antgpu.runs.report.privacy import without_private
from antgpu.runs.stored import read_history

# The keys of a summary that say where and how fast it ran, not what it found.
CIRCUMSTANCES = ("folder", "seconds", "backend", "hardware", "versions", "format", "warnings")


class Shortfall(NamedTuple):
    """How far a result is from a usable answer. It counts before any value."""

    amount: float = 0  # infinite if the result is of no use at all
    remark: str = ""


NO_SHORTFALL = Shortfall()


class RunScore(NamedTuple):
    value: float
    shortfall: Shortfall


class Measure(NamedTuple):
    """What runs are compared by. Runs with different measures are never compared."""

    name: str
    is_higher_better: bool = False
    read: Callable[[Any], float] = attrgetter("value")  # from a run
    definition: str = ""

    @property
    def direction(self) -> str:
        return "higher" if self.is_higher_better else "lower"

    def score(self, run: "FinishedRun") -> RunScore:
        return RunScore(self.read(run), run.shortfall)

    def rank(self, score: RunScore) -> tuple[float, float]:
        """Sorts the best first."""
        return score.shortfall.amount, -score.value if self.is_higher_better else score.value


@dataclass(frozen=True, kw_only=True)
class FinishedRun:
    """A run folder, as a report sees it.

    Attributes:
        settings: Runs with equal settings, seeds aside, form a group. A value may be `Labelled`.
        columns: Its results, for the table of runs.
        problem: Equal for runs that solved the same problem. It is never shown.
        implied: Settings that go without saying, such as an optimizer's own defaults.
        private: Text that is taken out of its warnings.
        last_columns: They end the table of runs, so that the other columns keep their places.
        pictures: Those that the run stored, by title.
        details: Whatever else its command's own page shows.
        label: What the report calls its folder.
    """

    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    value: float
    measure: Measure
    problem: str
    columns: Mapping[str, Any]
    shortfall: Shortfall = NO_SHORTFALL
    implied: Collection[str] = ()
    private: Collection[str] = ()
    last_columns: Collection[str] = ()
    headline: str = ""
    pictures: Mapping[str, Picture] = field(default_factory=dict)
    details: Any = None
    label: str = ""

    @cached_property
    def history(self) -> NDArray[Any]:
        return read_history(self.folder)

    @property
    def warnings(self) -> list[str]:
        return [without_private(str(it), self.private) for it in self.summary["warnings"]]

    @property
    def outcome(self) -> str:
        """Within a group, it is equal only for a run that repeats another exactly."""
        found = {name: value for name, value in self.summary.items() if name not in CIRCUMSTANCES}
        return json.dumps([self.settings.get("seed"), found], sort_keys=True)
