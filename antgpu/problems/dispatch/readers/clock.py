"""Times of day, ranges of them, and durations, as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from antgpu.errors import InputError

MINUTES_IN_A_DAY = 24 * 60
TIME_UNIT = "(in)?(min|mins|minutes?|h|hrs?|hours?|s|secs?|seconds?)?"
_MINUTES_IN = {"h|hrs?|hours?": 60.0, "s|secs?|seconds?": 1 / 60, "mins?|minutes?": 1.0}
_CLOCK = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)[ T]|(?P<days>\d+) days?,? )?(?P<hours>\d{1,3})"
    r"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?|(?=\s*[ap]))"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?(?(date)(?P<zone>Z|[-+]\d\d:\d\d)?)",
    re.IGNORECASE,
)
_DURATION = re.compile(r"(\d+(?:\.\d{1,2})?)\s*([a-z]+)\.?", re.IGNORECASE)
_DASH = re.compile(r"\s*(?:[\u2013\u2014]|(?<!\d{4})(?<!\d{4}-\d\d)-|\bto\b)\s*")
_HOUR_OF_A_HALF_DAY = re.compile(r"(0?[1-9]|1[0-2])(:[0-5]\d)?")


def _minutes_in(unit: str) -> float | None:
    return next((it for pattern, it in _MINUTES_IN.items() if re.fullmatch(pattern, unit.casefold())), None)


def minutes_in_unit_of(header: str) -> float | None:
    """Of a column called `service (h)`, `service_seconds` or `ServiceMin`. None if it names no unit."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", header)
    return _minutes_in(words[-1]) if words else None


def ends_of(text: str) -> list[str]:
    """Of a range. In `1:00-3:00 PM` and `11-1 PM`, the start is the last such time before the end."""
    ends = _DASH.split(text)
    last = _CLOCK.fullmatch(ends[-1])
    if len(ends) == 2 and last and last["half"] and _HOUR_OF_A_HALF_DAY.fullmatch(ends[0]):
        is_afternoon = (Clock().minutes(f"{ends[0]} PM") or 0) <= (Clock().minutes(ends[1]) or 0)
        ends[0] += " PM" if is_afternoon else " AM"
    return ends


def states_a_time(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text)) or all(map(_CLOCK.fullmatch, ends_of(text)))


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text} is not a date") from None


@dataclass
class Clock:
    """Reads times as minutes after the first midnight, and notes whether any showed them to be minutes."""

    is_used: bool = False
    first_day: date | None = None
    zone: str | None = None
    bare_columns: list[str] = field(default_factory=list)  # those with times of day such as 8 or 0900

    def minutes(self, text: str) -> float | None:
        if not (found := _CLOCK.fullmatch(text)):
            return None
        hours = int(found["hours"])
        if found["half"]:
            if not 1 <= hours <= 12:
                return None
            hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
        self.is_used = True
        self._note_zone(found["zone"])
        days = self._day_number(found["date"]) if found["date"] else int(found["days"] or 0)
        in_the_day = 60 * hours + int(found["minutes"] or 0) + float(found["seconds"] or 0) / 60
        return max(0, days * MINUTES_IN_A_DAY + in_the_day)

    def duration(self, text: str) -> float | None:
        """As `1:30` or `90 min`."""
        if (found := _DURATION.fullmatch(text)) and (unit := _minutes_in(found[2])):
            self.is_used = True
            return float(found[1]) * unit
        return self.minutes(text)

    def note_days(self, texts: Iterable[str]) -> None:
        days = [found["date"] for found in map(_CLOCK.fullmatch, texts) if found and found["date"]]
        if days and not self.first_day:
            self.first_day = _day(min(days))

    def _note_zone(self, zone: str | None) -> None:
        self.zone = self.zone or zone
        if zone and zone != self.zone:
            raise InputError(f"there are times in the zones {self.zone} and {zone}: write them all in one")

    def _day_number(self, text: str) -> int:
        self.first_day = self.first_day or _day(text)
        return (_day(text) - self.first_day).days
