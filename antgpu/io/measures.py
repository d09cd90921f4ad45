"""What the name of an edge's attribute or column says that it measures, and in which unit."""

import re

from antgpu.io.units import HOUR, MINUTE, SECOND, unit_named, words_of

OSMNX_LENGTH = "length"  # in metres
OSMNX_TIME = "travel_time"  # in seconds, by car
MINUTES_IN = {unit.name: unit.size for unit in (SECOND, MINUTE, HOUR)}
LONGEST_SYMBOL = 3  # letters. A symbol counts only as the last word of a name: `min_cost` is no time

_TIME_WORD = re.compile("time|duration", re.IGNORECASE)
_LENGTH_WORDS = {"length", "len", "distance", "dist"}
_RATE = re.compile(r"speed|/|(\b|_)per(\b|_)", re.IGNORECASE)


def unit_named_by(name: str) -> str | None:
    """Of a name such as `length_km`, `Time (min)` or `driveSeconds`."""
    if name == OSMNX_TIME:
        return "s"
    *others, last = words_of(name) or [""]
    words = [word for word in others if len(word) > LONGEST_SYMBOL or word in ("km", "sec")]
    if len(name) > 1:
        words.append(last)
    units = list({unit.name for word in words if (unit := unit_named(word, "length", "time"))})
    if len(units) != 1 or _RATE.search(name) or (_TIME_WORD.search(name) and units[0] not in MINUTES_IN):
        return None
    return units[0]


def names_a_time(name: str) -> bool:
    return bool(_TIME_WORD.search(name)) or unit_named_by(name) in MINUTES_IN


def names_a_length(name: str) -> bool:
    """`width_m` has a unit of length, but is not one."""
    words = words_of(name)
    is_only_a_unit = len(words) == 1 and unit_named_by(name) is not None
    return (is_only_a_unit or not _LENGTH_WORDS.isdisjoint(words)) and not names_a_time(name)


def is_a_measure(name: str) -> bool:
    """Whether a route's length or time may be summed from it, when another attribute chooses the paths."""
    return name == OSMNX_TIME or names_a_length(name)
