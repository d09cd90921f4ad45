"""Times of day, ranges of them, durations and dates, as people write them in one cell."""

import re
from typing import NamedTuple

from antgpu.io.tabular.numbers import is_number
from antgpu.io.units import unit_named

MINUTES_IN_AN_HOUR = 60
HALF_A_DAY = 12 * MINUTES_IN_AN_HOUR
MINUTES_IN_A_DAY = 2 * HALF_A_DAY

_DATE = r"\d{4}-\d\d-\d\d|\d{4}/\d\d?/\d\d?|\d\d?[/.]\d\d?[/.]\d{2,4}"
_CLOCK = re.compile(
    rf"(?:(?P<date>{_DATE})[ T]|(?P<days>\d+) days?,? )?(?P<hours>\d{{1,3}})"
    r"(?:[:h](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?|(?:\.(?P<dotted>[0-5]\d))?(?=\s*[ap]))"
    r"\s*(?:(?P<half>[ap])(?:\.?m\.?)?|h|hrs|uhr)?(?(date)(?P<zone>Z|[-+]\d\d:?\d\d)?)",
    re.IGNORECASE,
)
_NAMED_TIMES = {"noon": "12:00 PM", "12 noon": "12:00 PM", "midday": "12:00 PM", "midnight": "24:00"}
_NO_LIMIT = re.compile(
    r"|-+|[\u2013\u2014]|eod|end of (the )?day|any( ?time)?|all[ -]?day|none|n/a|flexible"
    r"|no (limit|preference)|unlimited|inf|24/7|24 ?h(ours)?",
    re.IGNORECASE,
)
_BEFORE = re.compile(
    r"(?:before|by|until|till|no later than|pre|<=?|\u2264|[-\u2013])[ -]?(.+)", re.IGNORECASE
)
_AFTER = re.compile(
    r"(?:after|from|not before|>=?|\u2265) ?(.+)|(.+?) ?(?:\+|onwards?|[-\u2013])", re.IGNORECASE
)
_PAIR = re.compile(r"[(\[]\s*(.+?)\s*,\s*(.+?)\s*[)\]]")
_DASH = re.compile(r"\s*(?:[\u2013\u2014~]|\b(?:to|and|until|till)\b|-)\s*", re.IGNORECASE)
_HOUR_OF_A_HALF_DAY = re.compile(r"(0?[1-9]|1[0-2])([:.][0-5]\d)?")
_TERM = re.compile(r"(\d+(?:[.,]\d{1,2})?)\s*([a-z]+)\.?\s*", re.IGNORECASE)
_WHOLE_DATE = re.compile(
    rf"(?P<date>{_DATE})(?:[ T]\d.*)?|\d\d?[ -][a-z]{{3,9}}(?:[ ,-]+\d{{2,4}})?|[a-z]{{3,9}} \d\d?,? \d{{4}}"
    r"|(?:mon|tues?|wed(?:nes)?|thur?s?|fri|sat(?:ur)?|sun)(?:day)?|today|tomorrow|\d\d?-\d\d?-\d{4}",
    re.IGNORECASE,
)
LONGEST_CELL = 80  # characters: anything longer is prose
LONGEST_LIST = 400  # likewise, of several windows
_BETWEEN_RANGES = re.compile(r"[,;|&+\n]|\b(?:and|or)\b", re.IGNORECASE), re.compile("/"), re.compile(" ")


class ClockTime(NamedTuple):
    minutes: float  # after the midnight of its date
    date: str = ""
    zone: str = ""
    may_be_afternoon: bool = False  # as `3:00` may, but neither `03:00` nor `3 AM`


def sets_no_limit(text: str) -> bool:
    return bool(_NO_LIMIT.fullmatch(text))


def says_unlimited(text: str) -> bool:
    """A dash or `none` is no such word: a bicycle has none of a capacity for pallets."""
    return text.casefold() in ("unlimited", "no limit", "any", "inf")


def clock_time(text: str) -> ClockTime | None:
    if not (found := _CLOCK.fullmatch(_NAMED_TIMES.get(text.casefold(), text))):
        return None
    hours = int(found["hours"])
    if found["half"]:
        if not 1 <= hours <= 12:
            return None
        hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
    minutes = MINUTES_IN_AN_HOUR * hours + int(found["minutes"] or found["dotted"] or 0)
    minutes += int(found["days"] or 0) * MINUTES_IN_A_DAY
    # A workbook pads what was typed, and adds seconds.
    is_padded = found["hours"].startswith("0") and not found["seconds"]
    is_settled = bool(found["half"] or found["date"] or is_padded)
    seconds = float(found["seconds"] or 0)
    return ClockTime(minutes + seconds / 60, found["date"] or "", found["zone"] or "", not is_settled)


def duration(text: str) -> float | None:
    """In minutes, of `1:30`, `90 min` or `1 h 30 min`."""
    if (time := clock_time(text)) and not time.date and not re.search("[ap]m?$", text, re.IGNORECASE):
        return time.minutes
    if not text or len(text) > LONGEST_CELL or _TERM.sub("", text):
        return None
    total = 0.0
    for number, word in _TERM.findall(text):
        if not (unit := unit_named(word.casefold(), "time")):
            return None
        total += float(number.replace(",", ".")) * unit.size
    return total


def _plain(end: str) -> str:
    """`9h` and `9 Uhr` are 9:00."""
    return re.sub(r"(?i)^(\d\d?) ?(h|uhr)$", r"\1:00", end)


def _is_a_time(text: str) -> bool:
    return bool(clock_time(text)) or (is_number(text) and not text.startswith("-"))


def _with_half_days(start: str, end: str) -> tuple[str, str]:
    """In `1:00-3:00 PM` and `11-1 PM`, the start is the last such time before the end."""
    last = clock_time(end)
    if last and re.search(r"(?i)[ap]\.?m?\.?$|noon", end) and _HOUR_OF_A_HALF_DAY.fullmatch(start):
        afternoon = clock_time(f"{start} PM")
        return f"{start} {'PM' if afternoon and afternoon.minutes <= last.minutes else 'AM'}", end
    first = clock_time(start)
    if first and first.date and last and not last.date:
        return start, f"{first.date} {end}"
    return start, end


def range_of(text: str) -> tuple[str, str] | None:
    """The two ends of a window, of which a blank one sets no limit. None if it is no window."""
    if sets_no_limit(text):
        return "", ""
    if len(text) > LONGEST_CELL:
        return None
    whole = re.sub("(?i)^(between|from) ", "", text)
    splits = [(whole[: dash.start()], whole[dash.end() :]) for dash in _DASH.finditer(whole)]
    for start, end in [*splits, *_PAIR.findall(whole)]:
        start, end = _with_half_days(_plain(start.strip("'\"")), _plain(end.strip("'\"")))
        if _is_a_time(start) and (_is_a_time(end) or (end and sets_no_limit(end))):
            return start, "" if sets_no_limit(end) else end
    if (found := _AFTER.fullmatch(text)) and _is_a_time(start := _plain(found[1] or found[2])):
        return start, ""
    if (found := _BEFORE.fullmatch(text)) and not is_number(text) and _is_a_time(end := _plain(found[1])):
        return "", end
    return None


def ranges_of(text: str) -> list[str]:
    """The windows that a cell lists, as `8:00-12:00, 14:00-17:00`. It is empty if it lists none."""
    if range_of(text):
        return [text]
    for mark in _BETWEEN_RANGES if len(text) <= LONGEST_LIST else ():
        parts = [part for part in map(str.strip, mark.split(text)) if part]
        if parts and all(any(range_of(part) or ()) for part in parts):
            return parts
    return []


def one_end(text: str, side: int) -> str:
    """A cell of earliest times (side 0) or of latest ones (1), without a word such as `before`."""
    ends = range_of(text)
    return ends[side] if ends and not ends[1 - side] else _plain(text)


def states_a_time(text: str) -> bool:
    return bool(clock_time(text)) or any(
        clock_time(end) for it in ranges_of(text) for end in range_of(it) or ()
    )


def date_in(text: str) -> str:
    """As it is written, without a time of day. Blank if the text is no date."""
    found = _WHOLE_DATE.fullmatch(text)
    return (found["date"] or text) if found else ""
