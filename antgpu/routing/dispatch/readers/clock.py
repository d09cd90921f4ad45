"""Columns of times, as minutes after the first midnight, and columns of durations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.tabular.numbers import is_number
from antgpu.io.units import HOUR, MINUTE, SECOND, Unit, unit_in
from antgpu.places.cells import sample_of
from antgpu.places.fields import Field, Quantity
from antgpu.places.headers import is_about
from antgpu.places.times import (
    MINUTES_IN_A_DAY,
    MINUTES_IN_AN_HOUR,
    ClockTime,
    clock_time,
    duration,
    one_end,
    range_of,
    says_unlimited,
    sets_no_limit,
    states_a_time,
)
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.notations import (
    EARLIEST_UNIX_TIME,
    HHMM,
    HOURS,
    UNIX,
    Notation,
    notation_of,
)

TIMED = (Quantity.TIME_OF_DAY, Quantity.TIME_RANGE, Quantity.DURATION)
_PADDED_HHMM = re.compile(r"(?<![\d.,:-])0\d[0-5]\d\b")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Of durations that are plain numbers, which are minutes unless they look otherwise:
LONGEST_SHIFT_IN_HOURS = 14
SHORTEST_SHIFT_IN_MINUTES = 25
LONGEST_JOB_IN_HOURS = 4
LONGEST_IN_MINUTES = 3 * MINUTES_IN_A_DAY
SHORTEST_IN_SECONDS = 60


class TimeColumn(NamedTuple):
    """One end of the windows, as one column has it."""

    column: int
    side: int  # 0 for the start, and 1 for the end
    minutes: Floats  # NaN where it sets no limit
    may_be_afternoon: NDArray[np.bool_]


def shows_a_clock(sheet: Sheet) -> bool:
    """Whether any of its times has a unit or is written as on a clock, so that none is a mere number."""

    def shows_it(cell: str) -> bool:
        is_unix = cell.isdecimal() and len(cell) >= len(str(EARLIEST_UNIX_TIME))
        return is_unix or states_a_time(cell) or duration(cell) is not None or bool(_PADDED_HHMM.search(cell))

    timed = {it: match for it, match in sheet.matches.items() if match.field.quantity in TIMED}
    samples = {column: sample_of(sheet.cells(column)) for column in timed}
    return any(timed[it].unit or any(map(shows_it, cells)) for it, cells in samples.items() if cells)


def ends_in(sheet: Sheet, column: int, side: int) -> list[str]:
    cells = sheet.cells(column)
    if sheet.matches[column].field.quantity is not Quantity.TIME_RANGE:
        ends = {cell: one_end(cell, side) for cell in set(cells)}
        return [ends[cell] for cell in cells]
    ranges = {cell: range_of(cell) for cell in set(cells)}
    advice = "write one range, like 9:00-12:30"
    return [(ranges[cell] or sheet.refuse(column, row, advice))[side] for row, cell in enumerate(cells)]


def _unit_of(sheet: Sheet, column: int) -> Unit | None:
    """`Opening hours` names no unit."""
    field, unit, _ = sheet.matches[column]
    return None if unit == HOUR and field.quantity is Quantity.TIME_RANGE else unit


def _time_of(text: str, number: float, notation: Notation) -> ClockTime:
    """9-12 may stand beside 0800-1200."""
    is_an_hour = notation == HHMM and len(text) <= 2
    return (HOURS if is_an_hour else notation).time_of(number)


def _with_midnight(text: str) -> str:
    """A workbook gives a time at midnight as its date alone."""
    return f"{text} 00:00" if _ISO_DATE.fullmatch(text) else text


def _is_blank(cell: str, is_shift: bool) -> bool:
    """A shift of `all day` has no limit, but such a job is no short one."""
    is_long_job = not is_shift and (says_unlimited(cell) or "day" in cell.casefold())
    return sets_no_limit(cell) and duration(cell) is None and not is_long_job


def _refuse_unclear_clocks(sheet: Sheet, column: int, spelled: Mapping[str, float]) -> None:
    """`14:00` under `Visit time` is likelier an appointment, and `05:00` under `(min)` five minutes."""
    unit = sheet.matches[column].unit
    may_be_time_of_day = is_about(sheet.names[column], "time") and not unit
    meaning = "due" if may_be_time_of_day else "service (h)"
    if unit in (MINUTE, SECOND) or may_be_time_of_day:
        for row, cell in enumerate(sheet.cells(column)):
            if ":" in cell and spelled.get(cell, 0) > LONGEST_JOB_IN_HOURS * MINUTES_IN_AN_HOUR:
                raise InputError(
                    f"{sheet.cell_name(column, row)} is {cell}, which may not be hours of work: write it "
                    "like '5 h' or '5 min', or say what the column holds, as with ",
                    Option("column", f"{sheet.header[column]}={meaning}"),
                )


@dataclass
class TimeReader:
    is_used: bool  # if not, times are plain numbers in a unit of the user's own
    first_day: str = ""
    zone: str = ""
    counts_seconds: bool = False  # whether times of day were given in seconds

    def _days_to(self, day: str) -> int:
        self.first_day = self.first_day or day
        if day == self.first_day:
            return 0
        try:
            return (date.fromisoformat(day) - date.fromisoformat(self.first_day)).days
        except ValueError:
            raise InputError(
                f"there are times on {self.first_day} and on {day}: write such dates like 2026-03-02"
            ) from None

    def _minutes(self, time: ClockTime) -> float:
        self.zone = self.zone or time.zone
        if time.zone and time.zone != self.zone:
            raise InputError(
                f"there are times in the zones {self.zone} and {time.zone}: write them all in one"
            )
        return max(0, time.minutes + (self._days_to(time.date) * MINUTES_IN_A_DAY if time.date else 0))

    def _note_first_day(self, times: Sequence[ClockTime]) -> None:
        days = [time.date for time in times if _ISO_DATE.fullmatch(time.date)]
        self.first_day = self.first_day or min(days, default="")

    def _notation(
        self, sheet: Sheet, numbers: dict[tuple[int, int], Floats], beside_clocks: bool
    ) -> Notation:
        bare = [key for key, values in numbers.items() if not _unit_of(sheet, key[0]) and (values > 0).any()]
        if not (bare and self.is_used):
            return Notation.of(MINUTE)
        values = np.concatenate([numbers[key] for key in bare])
        is_padded = any(_PADDED_HHMM.search(cell) for column, _ in bare for cell in sheet.cells(column))
        if notation := notation_of(values[values > 0], is_padded, beside_clocks):
            return notation
        column, _ = bare[0]
        row = int(np.argmax(numbers[bare[0]] > 0))
        raise InputError(
            f"{sheet.cell_name(column, row)} is {sheet.rows[row][column]}, which could be several times of "
            "day: write times like 9:00, or name their unit, as with ",
            Option("column", f"{sheet.header[column]}={sheet.matches[column].field.name} (min)"),
        )

    def time_columns(
        self, sheet: Sheet, start: Field, end: Field | None = None, both: Field | None = None
    ) -> list[TimeColumn]:
        """All that hold one of these fields. Their plain numbers are taken to be written in one way."""
        keys = [
            (sheet.use(it), side)
            for side, own in enumerate((start, end))
            for it in sheet.columns_of(own, both)
        ]
        texts = {key: list(map(_with_midnight, ends_in(sheet, *key))) for key in keys}
        on_clock = {text: time for ends in texts.values() for text in set(ends) if (time := clock_time(text))}
        numbers = {
            key: sheet.sizes(key[0], ["" if it in on_clock else it for it in ends], "a time like 9:30")
            for key, ends in texts.items()
        }
        general = self._notation(sheet, numbers, beside_clocks=bool(on_clock))
        columns = {}
        for key, ends in texts.items():
            unit = _unit_of(sheet, key[0])
            is_unix = self.is_used and (numbers[key] >= EARLIEST_UNIX_TIME).any()
            notation = UNIX if is_unix else Notation.of(unit) if unit else general
            self.counts_seconds |= notation in (UNIX, Notation.of(SECOND))
            if self.is_used and (numbers[key] > 0).any():
                sheet.note_unit(key[0], notation.name)
            columns[key] = [
                on_clock.get(text) or (None if np.isnan(number) else _time_of(text, number, notation))
                for text, number in zip(ends, numbers[key].tolist(), strict=True)
            ]
        self._note_first_day([time for times in columns.values() for time in times if time])
        return [
            TimeColumn(
                *key,
                np.array([self._minutes(time) if time else np.nan for time in times]),
                np.array([bool(time and time.may_be_afternoon) for time in times]),
            )
            for key, times in columns.items()
        ]

    def _bare_unit(self, values: Floats, is_shift: bool) -> float | None:
        """In minutes. None if they do not look like minutes, and do not show what else they are."""
        if is_shift and values.max() <= LONGEST_SHIFT_IN_HOURS:
            return MINUTES_IN_AN_HOUR
        is_short_shift = is_shift and values.min() < SHORTEST_SHIFT_IN_MINUTES
        look_like_hours = values.max() <= LONGEST_JOB_IN_HOURS and (values % 1).any()
        may_be_seconds = self.counts_seconds and values.min() >= SHORTEST_IN_SECONDS
        is_doubtful = is_short_shift or look_like_hours or may_be_seconds or values.max() > LONGEST_IN_MINUTES
        return None if is_doubtful else 1

    def durations(self, sheet: Sheet, column: int, is_shift: bool = False) -> Floats:
        """In minutes, with NaN for a blank cell."""
        cells = ["" if _is_blank(cell, is_shift) else cell for cell in sheet.cells(column)]
        texts = {cell for cell in set(cells) if not is_number(cell)}
        spelled = {cell: minutes for cell in texts if (minutes := duration(cell)) is not None}
        bare = ["" if cell in spelled else cell for cell in cells]
        numbers = sheet.sizes(column, bare, "minutes, or a time like 1:30")
        match = sheet.matches[column]
        if not is_shift:
            _refuse_unclear_clocks(sheet, column, spelled)
        size: float | None = match.unit.size if match.unit else 1
        if self.is_used and (numbers > 0).any():
            size = size if match.unit else self._bare_unit(numbers[numbers > 0], is_shift)
            if not (match.unit or is_shift) and any(unit_in(cell, "time") == HOUR for cell in spelled):
                size = size if np.nanmin(numbers[numbers > 0]) > LONGEST_JOB_IN_HOURS else None
            sheet.note_unit(column, match.unit.name if match.unit else "min" if size == 1 else "h")
        if size is None:
            row = int(np.argmax(numbers > 0))
            raise InputError(
                f"{sheet.cell_name(column, row)} is {cells[row]}, which may be hours, minutes or seconds: "
                f"write it like '{cells[row]} min', or name its unit, as with ",
                Option("column", f"{sheet.header[column]}={match.field.name} (min)"),
            )
        return np.array(
            [spelled.get(cell, number * size) for cell, number in zip(cells, numbers, strict=True)]
        )


def day_of(text: str) -> str:
    """The date in a time of day, if it has one."""
    if time := clock_time(text):
        return time.date
    is_unix = text.isdecimal() and int(text) >= EARLIEST_UNIX_TIME
    return UNIX.time_of(int(text)).date if is_unix else ""
