"""How many sheets with real headers `dispatch` reads rightly, when it is told nothing about their columns."""

import csv
import io
import re
import tempfile
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

import antgpu
from benchmarks.common import table, write_report

DAYS = Path(__file__).with_suffix(".toml")
HALVES = DEVELOPMENT, HELD_OUT = "development", "held out"
GENERATIONS = 3
TOLERANCE = 1e-6
# These say where and what a row is. Every other column of a clean sheet states a rule.
PLACE_COLUMNS = {"id", "name", "lat", "lon", "x", "y", "type"}


class Outcome(StrEnum):
    RIGHT = "right"
    RIGHTLY_REFUSED = "rightly refused"
    NEEDLESSLY_REFUSED = "needlessly refused"
    SILENTLY_WRONG = "silently wrong"


@dataclass(frozen=True)
class Day:
    """One entry of `headers.toml`, whose opening comment explains the fields."""

    half: str
    repository: str
    cells: str
    stops_path: str = ""
    stops: str = ""
    fleet_path: str = ""
    fleet: str = ""
    clean_stops: str = ""
    clean_fleet: str = ""
    refused_for: Sequence[str] = ()
    speed: float = 40
    capacity: float | None = None

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.repository, self.stops_path, self.fleet_path)))


class Verdict(NamedTuple):
    day: Day
    outcome: Outcome
    message: str = ""


def planned(day: Day, stops: str, fleet: str) -> antgpu.Plan:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        stops_file, fleet_file = Path(folder, "stops.csv"), Path(folder, "fleet.csv")
        stops_file.write_text(stops, encoding="utf-8")
        fleet_file.write_text(fleet, encoding="utf-8")
        return antgpu.dispatch(
            stops_file,
            fleet=fleet_file if fleet else None,
            speed=day.speed,
            capacity=day.capacity,
            generations=GENERATIONS,
        )


def route_figures(plan: antgpu.Plan) -> list[tuple[float, ...]]:
    """A route's length stands for its stops, since more than one column may rightly give their ids."""
    return sorted(
        (len(route.stops), route.length, route.cost, route.departure or 0, route.finish or 0)
        for route in plan.routes
    )


def is_same(plan: antgpu.Plan, other: antgpu.Plan) -> bool:
    if len(plan.routes) != len(other.routes) or len(plan.unserved) != len(other.unserved):
        return False
    return bool(np.allclose(route_figures(plan), route_figures(other), rtol=TOLERANCE))


def described(plan: antgpu.Plan) -> str:
    routes = "; ".join(
        f"{stops} served in minutes {departure:.0f} to {finish:.0f}"
        for stops, _, _, departure, finish in route_figures(plan)
    )
    return f"a cost of {plan.cost:.6g} with {len(plan.unserved)} unserved ({routes})"


def judged(day: Day) -> Verdict:
    try:
        plan = planned(day, day.stops or day.clean_stops, day.fleet or day.clean_fleet)
    except antgpu.InputError as error:
        message = " ".join(str(error).split())
        if any(re.search(rf"\b{re.escape(column)}\b", message) for column in day.refused_for):
            return Verdict(day, Outcome.RIGHTLY_REFUSED, message)
        return Verdict(day, Outcome.NEEDLESSLY_REFUSED, message)
    if day.refused_for:
        return Verdict(day, Outcome.SILENTLY_WRONG, f"planned in spite of {', '.join(day.refused_for)}")
    truth = planned(day, day.clean_stops, day.clean_fleet)
    if is_same(plan, truth):
        return Verdict(day, Outcome.RIGHT)
    return Verdict(day, Outcome.SILENTLY_WRONG, f"{described(plan)}, and not {described(truth)}")


def without_each_rule(sheet: str) -> Iterator[tuple[str, str]]:
    """Each column of a clean sheet that states a rule, with the sheet that lacks it."""
    reader = csv.DictReader(sheet.splitlines())
    rows = list(reader)
    columns = reader.fieldnames or []
    for dropped in columns:
        if dropped in PLACE_COLUMNS:
            continue
        text = io.StringIO()
        kept = [column for column in columns if column != dropped]
        writer = csv.DictWriter(text, kept, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        yield dropped, text.getvalue()


def rules_that_bind(day: Day) -> Iterator[tuple[str, bool]]:
    """Whether the plan depends on each rule. If it does not, a reader could drop the rule unnoticed."""
    truth = planned(day, day.clean_stops, day.clean_fleet)
    variants = [(column, stops, day.clean_fleet) for column, stops in without_each_rule(day.clean_stops)]
    variants += [(column, day.clean_stops, fleet) for column, fleet in without_each_rule(day.clean_fleet)]
    for column, stops, fleet in variants:
        try:
            binds = not is_same(planned(day, stops, fleet), truth)
        except antgpu.InputError:
            binds = True
        yield f"`{column}` of {day.repository}", binds


def binding_note(days: list[Day]) -> str:
    rules = [rule for day in days if not day.refused_for for rule in rules_that_bind(day)]
    slack = [name for name, binds in rules if not binds]
    note = (
        f"Of the clean sheets' {len(rules)} columns of rules, dropping any one of "
        f"{len(rules) - len(slack)} changes the plan or stops the run."
    )
    return f"{note} These do not bind: {', '.join(slack)}." if slack else note


def counts(verdicts: list[Verdict]) -> str:
    rows = []
    for half in HALVES:
        tally = Counter(verdict.outcome for verdict in verdicts if verdict.day.half == half)
        rows.append((half.capitalize(), tally.total(), *(tally[outcome] for outcome in Outcome)))
    return table(("Half", "Days", *(outcome.capitalize() for outcome in Outcome)), rows)


def sources(verdicts: list[Verdict], shown: Sequence[str]) -> str:
    rows = [
        (
            f"[{day.repository}](https://github.com/{day.repository})",
            day.stops_path and f"`{day.stops_path}`",
            day.fleet_path and f"`{day.fleet_path}`",
            day.half,
            outcome if day.half in shown else "",
        )
        for day, outcome, _ in verdicts
    ]
    return table(("Repository", "Orders", "Fleet", "Half", "Outcome"), rows)


def main(show_held_out: bool = False) -> None:
    days = [Day(**entry) for entry in tomllib.loads(DAYS.read_text(encoding="utf-8"))["days"]]
    verdicts = [judged(day) for day in days]
    shown = HALVES if show_held_out else (DEVELOPMENT,)
    for day, outcome, message in verdicts:
        if day.half in shown:
            print(f"{outcome:18}  {day.label}  {message}".rstrip())
    binding = binding_note(days)
    print(counts(verdicts), binding, sep="\n\n")
    write_report(
        "headers",
        "Real headers",
        counts(verdicts),
        "## Method",
        f"The headers of {sum(bool(day.stops) for day in days)} tables of orders and "
        f"{sum(bool(day.fleet) for day in days)} of fleets come from public repositories. "
        "A *day* is one such table, or a repository's pair, "
        "with a few rows written for this project in the source's forms. "
        "Where the source's tables show no depot, the first row is one, with no load. "
        "`antgpu.dispatch` gets only `speed`, `capacity`, `fleet` and `generations`.",
        "The truth is model-labelled, from each source's header and cells. It is the same day under "
        "[the documented names](../docs/guides/dispatch.md), "
        "or the columns whose rule `dispatch` cannot keep, "
        "such as a shift for each weekday. Both are in `benchmarks/headers.toml`. " + binding,
        "- **Right:** each route has the clean day's number of stops, length, cost, departure and finish.\n"
        "- **Rightly refused:** the error names a column whose rule cannot be kept.\n"
        "- **Needlessly refused:** any other error.\n"
        "- **Silently wrong:** any other plan, with or without a warning.",
        "The repositories were split at random, but one whose headers are also among the tests' cases, or "
        "were read while tuning, counts as development. "
        "The reader is tuned on that half only, and `--held-out` lists the other's outcomes. "
        "Most sources are demonstrations and course projects, so a firm's own sheets may fare differently.",
        "## Sources",
        sources(verdicts, shown),
    )
