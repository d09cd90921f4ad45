"""The cells of a table of stops or of vehicles: amounts, times of day, durations, and yes or no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from antgpu.errors import InputError
from antgpu.io.tabular.headers import plain_name
from antgpu.io.tabular.numbers import Decimal, read_numbers, readings
from antgpu.problems.dispatch.orders import Floats
from antgpu.problems.dispatch.readers.clock import Clock, ends_of, minutes_in_unit_of, states_a_time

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

    def _amounts(self, texts: Sequence[str], name: str, blank: float, form: str = "a plain number") -> Floats:
        filled = [row for row, text in enumerate(texts) if text]

        def locate(index: int) -> tuple[int, str]:
            return 0, f"the {name} of {self.row_names[filled[index]]}"

        values = np.full(len(texts), blank, np.float64)
        for index, row in enumerate(filled):
            if not readings(texts[row]):
                raise InputError(
                    f"{locate(index)[1]} is {texts[row]!r}: write {form}; "
                    "or rename the column, if it states no rule"
                )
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
        on_clock = list(map(self.clock.duration if is_duration else self.clock.minutes, texts))
        plain = [text if minutes is None else "" for text, minutes in zip(texts, on_clock, strict=True)]
        unit = minutes_in_unit_of(name)
        self.clock.is_used |= unit is not None and any(texts)
        values = self._amounts(plain, name, blank, "minutes, or a time like 9:30") * (unit or 1)
        doubtful = [row for row, text in enumerate(plain) if text and values[row]]
        is_bare = bool(doubtful) and not (is_duration or unit)
        if is_bare:
            self.clock.bare_columns.append(name)
        if is_bare and any(it is not None for it in on_clock):
            place = f"the {name} of {self.row_names[doubtful[0]]}"
            raise InputError(
                f"{place} is {plain[doubtful[0]]}, among times of day: write it as they are, like 9:00"
            )
        return np.array([value if it is None else it for value, it in zip(values, on_clock, strict=True)])

    def times(self, column: int | None, blank: float, is_duration: bool = False) -> Floats:
        if column is None:
            return np.full(len(self.rows), blank, np.float64)
        return self.times_in(self.cells(column), self.header[column], blank, is_duration)

    def ranges(self, column: int, name: str, blanks: tuple[float, float]) -> tuple[Floats, Floats]:
        """The starts and the ends."""
        pairs = [ends_of(text) if text else ["", ""] for text in self.cells(column)]
        for row_name, pair, text in zip(self.row_names, pairs, self.cells(column), strict=True):
            if len(pair) != 2:
                raise InputError(f"the {name} of {row_name} must be one range, like 9:00-12:30, not {text!r}")
        starts, ends = zip(*pairs, strict=True)
        self.clock.note_days([*starts, *ends])
        return (
            self.times_in(starts, name, blanks[0], is_duration=False),
            self.times_in(ends, name, blanks[1], is_duration=False),
        )

    def holds_ranges(self, column: int) -> bool:
        return any(len(ends_of(row[column])) == 2 and states_a_time(row[column]) for row in self.rows)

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
