"""Windows and shifts from their columns, with afternoons and nights told from the mornings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.places.times import HALF_A_DAY, MINUTES_IN_A_DAY, MINUTES_IN_AN_HOUR
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.clock import TimeColumn
from antgpu.routing.dispatch.readers.columns import Sheet

ONE_O_CLOCK = MINUTES_IN_AN_HOUR
END_OF_THE_SMALL_HOURS = 5 * MINUTES_IN_AN_HOUR
START_OF_THE_DAY = 7 * MINUTES_IN_AN_HOUR
LATEST_EVENING_END = 8 * MINUTES_IN_AN_HOUR  # the 8 of 9-8


class Windows(NamedTuple):
    starts: Floats
    ends: Floats

    def rows(self, which: Sequence[int]) -> "Windows":
        return Windows(self.starts[list(which)], self.ends[list(which)])


def _tightest(columns: Sequence[TimeColumn], rows: int) -> Windows:
    """Where several columns give a limit, all of them hold."""
    starts = np.fmax.reduce([np.zeros(rows), *(it.minutes for it in columns if it.side == 0)])
    ends = np.fmin.reduce([np.full(rows, np.inf), *(it.minutes for it in columns if it.side == 1)])
    return Windows(starts, ends)


def windows_in(columns: Sequence[TimeColumn], rows: int, is_clock: bool) -> Windows:
    """9-5 ends in the afternoon, and 18:00-0:00 at midnight. The columns are put right in place."""
    starts, _ = _tightest(columns, rows)
    is_by_day = (starts >= START_OF_THE_DAY) & (starts < HALF_A_DAY + ONE_O_CLOCK)
    for _, side, ends, may_be_afternoon in columns if is_clock else ():
        if side == 1:
            ends[(ends == 0) & (starts < MINUTES_IN_A_DAY)] = MINUTES_IN_A_DAY
            is_early = (ends < starts) & (ends >= ONE_O_CLOCK) & (ends < LATEST_EVENING_END)
            ends[may_be_afternoon & is_by_day & is_early] += HALF_A_DAY
    return _tightest(columns, rows)


def _goes_past_midnight(windows: Windows) -> NDArray[np.bool_]:
    is_inverted = windows.ends < windows.starts
    return is_inverted & (windows.starts > HALF_A_DAY) & (windows.ends <= HALF_A_DAY)


def night_of(hours: Sequence[Windows]) -> tuple[float, float] | None:
    """From the first start to the last end, if some working hours go past midnight."""
    starts, ends = map(np.concatenate, zip(*hours, strict=True))
    is_night = _goes_past_midnight(Windows(starts, ends))
    if not is_night.any():
        return None
    last_end = float(ends[is_night].max())
    # Hours that end within the night are a part of it. Work needs both a depot and a vehicle.
    openings = [it.starts[_goes_past_midnight(it) | (it.ends > last_end)] for it in hours]
    return max(float(it.min()) for it in openings if it.size), last_end + MINUTES_IN_A_DAY


def through_the_night(windows: Windows, night: tuple[float, float]) -> Windows:
    """Each goes to the day on which more of it lies within the working hours."""
    first, last = night
    starts, ends = windows
    ends = np.where(_goes_past_midnight(windows), ends + MINUTES_IN_A_DAY, ends)
    closed_ends = np.where(np.isfinite(ends), ends, np.maximum(starts, HALF_A_DAY))
    today, tomorrow = (
        np.minimum(closed_ends + days, last) - np.maximum(starts + days, first)
        for days in (0, MINUTES_IN_A_DAY)
    )
    is_tomorrow = np.where(starts > 0, tomorrow > today, ends < first)
    return Windows(
        starts + MINUTES_IN_A_DAY * (is_tomorrow & (starts > 0)), ends + MINUTES_IN_A_DAY * is_tomorrow
    )


def refuse_afternoons_at_night(
    sheet: Sheet,
    columns: Sequence[TimeColumn],
    windows: Windows,
    plain_rows: Sequence[int],
    first_start: float,
) -> None:
    """`1:00-3:00` beside `9:00-11:00`. `first_start` is when work may begin, or 0 if nothing says."""
    counts_from_midnight = any((it.minutes < ONE_O_CLOCK).any() for it in columns)
    has_later_times = any((it.minutes >= START_OF_THE_DAY).any() for it in columns)
    has_daytime = first_start > 0 or has_later_times or not counts_from_midnight
    is_judged = windows.starts <= windows.ends
    is_judged[list(plain_rows)] = False
    has_no_later_end = (windows.ends < LATEST_EVENING_END) | np.isinf(windows.ends)
    for column, side, minutes, may_be_afternoon in columns if has_daytime else ():
        if side == 1:
            is_too_early = minutes < (first_start or END_OF_THE_SMALL_HOURS)
        else:
            is_too_early = (minutes < min(first_start or np.inf, END_OF_THE_SMALL_HOURS)) & has_no_later_end
        is_doubtful = is_judged & may_be_afternoon & is_too_early & (minutes >= ONE_O_CLOCK)
        for row in np.flatnonzero(is_doubtful).tolist():
            raise InputError(
                f"{sheet.cell_name(column, row)} is {sheet.rows[row][column]!r}, which is before the working "
                "day: write 15:00 or 3 PM for the afternoon, and 3 AM for the night"
            )
