"""A table of stops or of vehicles: which field each column holds, and its cells as values."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.tabular.headers import columns_called
from antgpu.io.tabular.numbers import Decimal, is_number, read_numbers
from antgpu.io.tabular.table import error_cause, is_error
from antgpu.io.units import Unit, split_amount, unit_in
from antgpu.places.cells import SWITCHES, could_hold, is_switch, without_currency
from antgpu.places.fields import DIMENSIONS, Field, Quantity
from antgpu.places.headers import Match, matches
from antgpu.places.times import says_unlimited, sets_no_limit
from antgpu.routing.dispatch.orders import Floats

OPTIONS = "the options"
NOTHING = ("-", "\u2013", "\u2014")
EVERYDAY_UNITS = ("kg", "lb", "km", "miles", "km/h", "mph")  # a bare number beside one of these shares it


class Directions(NamedTuple):
    """What the user has said of the columns, by their names."""

    meanings: Mapping[str, str]
    ignored: Collection[str]
    decimal: Decimal | None = None

    def for_table(self, title: str) -> "Directions":
        """A name such as `fleet.status` is meant for one table alone."""
        prefix = qualified("", title)
        meanings = {name.removeprefix(prefix): meaning for name, meaning in self.meanings.items()}
        return Directions(meanings, [name.removeprefix(prefix) for name in self.ignored], self.decimal)


def qualified(name: str, title: str) -> str:
    return f"{title.removeprefix('the ')}.{name}"


class Amounts(NamedTuple):
    values: Floats  # NaN for a blank cell
    unit: Unit | None


@dataclass
class Sheet:
    """It keeps account of the columns that were used, and of doubts about them."""

    title: str  # "the stops" or "the fleet"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    row_names: Sequence[str]  # for messages
    fields: Sequence[Field]
    directions: Directions
    delimiter: str = ","
    used: dict[int, str] = field(default_factory=dict)  # with what each was taken for
    doubts: dict[int, str] = field(default_factory=dict)  # with the cause

    def __post_init__(self) -> None:
        self.directions = self.directions.for_table(self.title)
        self.ignored = {it for name in self.directions.ignored for it in columns_called(self.header, name)}
        self.names = list(self.header)  # as the user has explained them
        self.explained: set[int] = set()
        found = {}
        for name, meaning in self.directions.meanings.items():
            for column in columns_called(self.header, name):
                if match := self._explained_match(column, meaning):
                    found[column] = match
                    self.explained.add(column)
        for column, name in enumerate(self.header):
            if column not in found and column not in self.ignored and (match := self._match(column, name)):
                found[column] = match
        certain = {match.field for match in found.values() if not match.is_weak}
        self.matches = {
            column: match
            for column, match in sorted(found.items())
            if not (match.is_weak and match.field in certain)
        }

    def _match(self, column: int, name: str) -> Match | None:
        cells = self.cells(column)
        return next((it for it in matches(name, self.fields) if could_hold(cells, it.field.quantity)), None)

    def _explained_match(self, column: int, meaning: str) -> Match | None:
        """The column keeps the unit that its header names, unless the meaning names one."""
        if not (match := self._match(column, meaning) or next(matches(meaning, self.fields), None)):
            return None
        dimensions = DIMENSIONS.get(match.field.quantity)
        unit = match.unit or (unit_in(self.header[column], *dimensions) if dimensions else None)
        self.names[column] = meaning
        return Match(match.field, unit)

    def with_rows(self, rows: Sequence[Sequence[str]], row_names: Sequence[str]) -> "Sheet":
        """The same columns, with what is known of them."""
        other = copy(self)
        other.rows = rows
        other.row_names = row_names
        return other

    def holds_numbers(self, column: int) -> bool:
        return all(map(is_number, filter(None, self.cells(column))))

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def columns_of(self, *fields: Field | None) -> list[int]:
        return [column for column, match in self.matches.items() if match.field in fields]

    def column_of(self, wanted: Field) -> int | None:
        """For a field that only one column can hold. One with nothing in it gives way."""
        columns = self.columns_of(wanted)
        columns = [it for it in columns if it in self.explained] or columns
        columns = [it for it in columns if any(self.cells(it))] or columns[:1]
        for other in columns[1:]:
            if self.cells(other) != self.cells(columns[0]):
                self.doubts[other] = f"it could be the {wanted.name}, as could {self.header[columns[0]]!r}"
            self.use(other)
        return self.use(columns[0]) if columns else None

    def use(self, column: int, meaning: str = "") -> int:
        self.used[column] = meaning or self.matches[column].field.name
        return column

    def note_unit(self, column: int, unit: str) -> None:
        self.used[column] = f"{self.matches[column].field.name} ({unit})"

    def cell_name(self, column: int, row: int) -> str:
        return f"the {self.header[column]} of {self.row_names[row]}"

    def refuse(self, column: int, row: int, advice: str) -> NoReturn:
        if is_error(cell := self.rows[row][column]):
            raise InputError(f"{self.cell_name(column, row)} is {error_cause(cell)}")
        if self.title == OPTIONS:
            raise InputError(f"the {self.header[column]} is {cell!r:.60}: {advice}")
        raise InputError(
            f"{self.cell_name(column, row)} is {cell!r:.60}: {advice}; "
            "or, if the column states no rule, give ",
            Option("ignore", self.header[column]),
        )

    def numbers(self, column: int, texts: Sequence[str], form: str = "a number") -> Floats:
        """`texts` stand for the column's cells. A blank one gives NaN."""
        filled = [row for row, text in enumerate(texts) if text]
        for row in filled:
            if not is_number(texts[row]):
                self.refuse(column, row, f"write {form}")
        values = np.full(len(texts), np.nan)
        values[filled] = read_numbers(
            [texts[row] for row in filled],
            self.delimiter,
            self.directions.decimal,
            lambda index: (0, self.cell_name(column, filled[index])),
        )
        return values

    def sizes(self, column: int, texts: Sequence[str], form: str = "a number") -> Floats:
        values = self.numbers(column, texts, form)
        for row in np.flatnonzero((values < 0) | np.isinf(values)).tolist():
            raise InputError(f"{self.cell_name(column, row)} cannot be {texts[row]}")
        return values

    def amounts(self, column: int, is_limit: bool = False, unit_column: int | None = None) -> Amounts:
        """In the header's unit, or else in the first that a cell names. A `unit_column` may name each's."""
        match = self.matches[column]
        dimensions = DIMENSIONS.get(match.field.quantity)
        cells = self.cells(column)
        if match.field.quantity is not Quantity.LOAD:
            cells = list(map(without_currency, cells))
        is_unlimited = [is_limit and says_unlimited(cell) for cell in cells]
        is_blank = [sets_no_limit(cell) and (is_limit or cell in NOTHING) for cell in cells]
        cells = ["" if blank else cell for cell, blank in zip(cells, is_blank, strict=True)]
        if unit_column is not None:
            pairs = zip(cells, self.cells(unit_column), strict=True)
            cells = [f"{cell} {word}".strip() if is_number(cell) else cell for cell, word in pairs]
        parts = [split_amount(cell, *dimensions) if dimensions else (cell, None) for cell in cells]
        values = self.sizes(column, [number for number, _ in parts])
        own_units = list(dict.fromkeys(unit for _, unit in parts if unit))
        unit = match.unit or next(iter(own_units), None)
        is_plain = len(own_units) < 2 and all(it.name in EVERYDAY_UNITS for it in own_units)
        for row, (_, own) in enumerate(parts):
            if not own and values[row] > 0 and not match.unit and not is_plain:
                self.refuse(column, row, "write its unit, as the others have theirs")
            if own and unit:
                values[row] *= own.size_in(unit) or self.refuse(column, row, f"write it in {unit.name}")
        values[is_unlimited] = np.inf
        if unit:
            self.note_unit(column, unit.name)
        return Amounts(values, unit)

    def switches(self, column: int, blank: bool) -> list[bool]:
        for row, text in enumerate(self.cells(column)):
            if text and not is_switch(text):
                self.refuse(column, row, "write yes or no")
        return [SWITCHES.get(text.casefold(), blank) for text in self.cells(column)]

    def others(self) -> list[int]:
        """The columns that were not used, and have something in them."""
        return [it for it in range(len(self.header)) if it not in self.used and any(self.cells(it))]


def option_sheet(name: str, given: object, wanted: Field) -> Sheet:
    """An option's value as the one cell of a table, so that it is read as cells are."""
    directions = Directions({name: wanted.name}, (), "point")
    return Sheet(OPTIONS, [name], [[str(given).strip()]], ["every vehicle"], [wanted], directions)
