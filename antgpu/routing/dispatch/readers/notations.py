"""Times of day that are plain numbers: 9, 9.5, 0930, 570, 34200 and 1772443800 may all be 9:30 or so."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError
from antgpu.io.units import MINUTE, SECOND, Unit
from antgpu.places.times import MINUTES_IN_A_DAY, MINUTES_IN_AN_HOUR, ClockTime
from antgpu.routing.dispatch.orders import Floats

EARLIEST_UNIX_TIME = 1_000_000_000  # in 2001
HOURS_IN_A_DAY = 24
LAST_HHMM = 2400
MOST_MINUTES = 3 * MINUTES_IN_A_DAY
QUARTER = 15  # minutes: most windows begin and end on one
QUARTERS_AS_MINUTES = (0, 15, 30, 45)
QUARTERS_AS_HUNDREDTHS = (0, 25, 50, 75)


class Notation(NamedTuple):
    name: str
    time_of: Callable[[float], ClockTime]

    @staticmethod
    @cache
    def of(unit: Unit) -> "Notation":
        return Notation(unit.name, lambda number: ClockTime(number * unit.size))


def _from_unix(number: float) -> ClockTime:
    if number == 0:
        return ClockTime(0)
    seconds = number / 1000 if number >= 1000 * EARLIEST_UNIX_TIME else number
    try:
        moment = datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, OSError, ValueError):
        raise InputError(f"{number:g} is no time") from None
    return ClockTime(seconds * SECOND.size % MINUTES_IN_A_DAY, moment.date().isoformat(), "Z")


def _from_hhmm(number: float) -> ClockTime:
    hours, minutes = divmod(number, 100)
    return ClockTime(hours * MINUTES_IN_AN_HOUR + minutes)


UNIX = Notation("Unix time, shown in UTC", _from_unix)
HHMM = Notation("930 is 9:30", _from_hhmm)
HOURS = Notation("h", lambda number: ClockTime(number * MINUTES_IN_AN_HOUR, may_be_afternoon=True))
DOTTED = Notation("9.30 is 9:30", lambda it: _from_hhmm(round(100 * it))._replace(may_be_afternoon=True))
DAYS = Notation("shares of a day", lambda number: ClockTime(round(number * MINUTES_IN_A_DAY, 1)))


def _in_hours(values: Floats) -> Notation | None:
    if values.max() < 1:  # a spreadsheet's times, which have lost their format
        return DAYS
    hundredths = np.round(values % 1 * 100)
    if np.isin(hundredths, QUARTERS_AS_HUNDREDTHS).all():
        return HOURS
    return DOTTED if np.isin(hundredths, QUARTERS_AS_MINUTES).all() else None


def notation_of(values: Floats, is_padded: bool, beside_clocks: bool) -> Notation | None:
    """Of numbers above 0. None if they could be in several.

    Args:
        is_padded: Whether any is written like 0900.
        beside_clocks: Whether other times in their table are written like 9:00.
    """
    if values.min() >= EARLIEST_UNIX_TIME:
        return UNIX
    could_be_hhmm = ((values % 100 < MINUTES_IN_AN_HOUR) & (values % 1 == 0) & (values <= LAST_HHMM)).all()
    if is_padded:
        return HHMM if could_be_hhmm else None
    if values.max() <= HOURS_IN_A_DAY:
        return _in_hours(values)
    if values.max() > MOST_MINUTES:
        are_seconds = values.min() > MOST_MINUTES and not (values % MINUTES_IN_AN_HOUR).any()
        return Notation.of(SECOND) if are_seconds else None
    if could_be_hhmm and values.min() >= 100:
        are_quarters_as_hhmm = np.isin(values % 100, QUARTERS_AS_MINUTES).all()
        are_quarters_as_minutes = not (values % QUARTER).any() and values.max() <= MINUTES_IN_A_DAY
        if are_quarters_as_hhmm == are_quarters_as_minutes:
            return None
        if are_quarters_as_hhmm:
            return HHMM
    return None if beside_clocks else Notation.of(MINUTE)
