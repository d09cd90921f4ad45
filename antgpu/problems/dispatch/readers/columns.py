"""The cells of a table of stops or of vehicles: amounts, times of day, durations, and yes or no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from antgpu.errors import InputError
from antgpu.io.tabular.headers import plain_name
from antgpu.io.tabular.numbers import Decimal, read_numbers
from antgpu.problems.dispatch.orders import Floats

MINUTES_IN_A_DAY = 24 * 60
TIME_UNIT = "(in)?(min|mins|minutes?|h|hrs?|hours?|s|secs?|seconds?)?"
_MINUTES_IN = {"h|hrs?|hours?": 60.0, "s|secs?|seconds?": 1 / 60, "mins?|minutes?": 1.0}
_CLOCK = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)[ T]|(?P<days>\d+) days?,? )?(?P<hours>\d{1,3})"
    r"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?|(?=\s*[ap]))\s*(?:(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_SWITCHES = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)

# The loads that have names of their own. Any other is just a `load`.
LOADS = {
    "weight": "weight|mass|kg|lbs?|tonnes?|tons?",
    "volume": "volume|vol|m3|m³|cbm|lit(re|er)s",
    "pallets": "pallets?",
    "load": "demands?|loads?|quantity|qty|amount|units|parcels|packages|boxes|crates|cases|items"
    "|delivery|deliveries",
}
_LOAD_UNIT = "(kg|t|lbs?|l|m3|m³|cbm|units|pallets)?"


def load_named(name: str) -> str | None:
    """Which load a column's plain name stands for. `demand_kg` is a weight."""
    for load, pattern in LOADS.items():
        if re.fullmatch(f"(total|order|demand|load)?({pattern}){_LOAD_UNIT}", name):
            return load
    return None


def minutes_in_unit_of(header: str) -> float | None:
    """Of a column called `service (h)`, `service_seconds` or `ServiceMin`. None if it names no unit."""
    last_word = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|$", header)[-2:][0].casefold()
    return next(
        (minutes for pattern, minutes in _MINUTES_IN.items() if re.fullmatch(pattern, last_word)), None
    )


def is_clock_time(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


@dataclass
class Clock:
    """Reads times as minutes after the first midnight, and notes whether any showed them to be minutes."""

    is_used: bool = False
    first_day: date | None = None

    def minutes(self, text: str) -> float | None:
        if not (found := _CLOCK.fullmatch(text)):
            return None
        hours = int(found["hours"])
        if found["half"]:
            if not 1 <= hours <= 12:
                return None
            hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
        self.is_used = True
        days = self._day_number(found["date"]) if found["date"] else int(found["days"] or 0)
        return (
            days * MINUTES_IN_A_DAY
            + 60 * hours
            + int(found["minutes"] or 0)
            + float(found["seconds"] or 0) / 60
        )

    def note_days(self, texts: Sequence[str]) -> None:
        days = [found["date"] for found in map(_CLOCK.fullmatch, texts) if found and found["date"]]
        if days and not self.first_day:
            self.first_day = _day(min(days))

    def _day_number(self, text: str) -> int:
        self.first_day = self.first_day or _day(text)
        return max(0, (_day(text) - self.first_day).days)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text} is not a date") from None


@dataclass
class Sheet:
    """A table's cells by column. It keeps track of the columns that were asked for."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    row_names: Sequence[str]  # for messages
    clock: Clock
    delimiter: str = ","
    decimal: Decimal | None = None
    used: set[int] = field(default_factory=set)

    def cells(self, column: int) -> list[str]:
        self.used.add(column)
        return [row[column] for row in self.rows]

    def find(self, pattern: str, what: str) -> int | None:
        """The one column, of those not used yet, whose plain name matches."""
        names = {column: name for column, name in enumerate(self.header) if column not in self.used}
        found = [column for column, name in names.items() if re.fullmatch(pattern, plain_name(name))]
        if len(found) > 1:
            raise InputError(
                f"both {names[found[0]]!r} and {names[found[1]]!r} could be the {what}: rename one"
            )
        return found[0] if found else None

    def _amounts(self, texts: Sequence[str], name: str, blank: float) -> Floats:
        filled = [row for row, text in enumerate(texts) if text]

        def locate(index: int) -> tuple[int, str]:
            return 0, f"the {name} of {self.row_names[filled[index]]}"

        values = np.full(len(texts), blank, np.float64)
        values[filled] = read_numbers([texts[row] for row in filled], self.delimiter, self.decimal, locate)
        for index, row in enumerate(filled):
            if not 0 <= values[row] < np.inf:
                raise InputError(f"{locate(index)[1]} cannot be {texts[row]}")
        return values

    def amounts(self, column: int | None, blank: float) -> Floats:
        if column is None:
            return np.full(len(self.rows), blank, np.float64)
        return self._amounts(self.cells(column), self.header[column], blank)

    def times_in(self, texts: Sequence[str], name: str, blank: float, is_duration: bool) -> Floats:
        """Plain numbers are in the unit that the name gives, if it gives one."""
        on_clock = list(map(self.clock.minutes, texts))
        plain = [text if minutes is None else "" for text, minutes in zip(texts, on_clock, strict=True)]
        unit = minutes_in_unit_of(name)
        self.clock.is_used |= unit is not None and any(texts)
        values = self._amounts(plain, name, blank) * (unit or 1)
        doubtful = [row for row, text in enumerate(plain) if text and values[row]]
        if doubtful and not (is_duration or unit) and any(it is not None for it in on_clock):
            place = f"the {name} of {self.row_names[doubtful[0]]}"
            raise InputError(
                f"{place} is {plain[doubtful[0]]}, among times of day: write it as they are, like 9:00"
            )
        return np.array([value if it is None else it for value, it in zip(values, on_clock, strict=True)])

    def times(self, column: int | None, blank: float, is_duration: bool = False) -> Floats:
        if column is None:
            return np.full(len(self.rows), blank, np.float64)
        return self.times_in(self.cells(column), self.header[column], blank, is_duration)

    def holds_switches(self, column: int) -> bool:
        return all(row[column].casefold() in _SWITCHES for row in self.rows if row[column])

    def switches(self, column: int, blank: bool) -> list[bool]:
        for name, text in zip(self.row_names, self.cells(column), strict=True):
            if text and text.casefold() not in _SWITCHES:
                raise InputError(f"the {self.header[column]} of {name} must be yes or no, not {text!r}")
        return [_SWITCHES.get(text.casefold(), blank) for text in self.cells(column)]

    def unused(self) -> list[int]:
        """Those that have something in them."""
        others = (column for column in range(len(self.header)) if column not in self.used)
        return [column for column in others if any(row[column] for row in self.rows)]
