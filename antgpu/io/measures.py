"""What the name of an edge's attribute or column says that it measures, and in which unit."""

import re

OSMNX_LENGTH = "length"  # in metres
OSMNX_TIME = "travel_time"  # in seconds, by car
MINUTES_IN = {"s": 1 / 60, "min": 1.0, "h": 60.0}

# The name of a unit counts as any word of a name. Its symbol counts only as the last: `min_cost` is no time.
_NAMES_AND_SYMBOLS = {
    "km": ("km|kilomet(re|er)s?", "kms"),
    "miles": ("miles", "mi|mile"),
    "m": ("met(re|er)s?", "m"),
    "feet": ("feet", "ft"),
    "s": ("seconds|secs?", "s"),
    "min": ("minutes?|mins", "min"),
    "h": ("hours|hrs", "h|hr"),
}
_TIME_WORD = re.compile("time|duration", re.IGNORECASE)
_LENGTH_WORDS = {"length", "len", "distance", "dist"}
_RATE = re.compile(r"speed|/|(\b|_)per(\b|_)", re.IGNORECASE)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def unit_named_by(name: str) -> str | None:
    """Of a name such as `length_km`, `Time (min)` or `driveSeconds`."""
    if name == OSMNX_TIME:
        return "s"
    words = _words(name)
    units = [
        unit
        for unit, (spelled_out, symbol) in _NAMES_AND_SYMBOLS.items()
        if any(re.fullmatch(spelled_out, word) for word in words)
        or (len(name) > 1 and words and re.fullmatch(symbol, words[-1]))
    ]
    if len(units) != 1 or _RATE.search(name) or (_TIME_WORD.search(name) and units[0] not in MINUTES_IN):
        return None
    return units[0]


def names_a_time(name: str) -> bool:
    return bool(_TIME_WORD.search(name)) or unit_named_by(name) in MINUTES_IN


def names_a_length(name: str) -> bool:
    """`width_m` has a unit of length, but is not one."""
    words = _words(name)
    is_only_a_unit = len(words) == 1 and unit_named_by(name) is not None
    return (is_only_a_unit or not _LENGTH_WORDS.isdisjoint(words)) and not names_a_time(name)
