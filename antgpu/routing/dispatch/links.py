"""The links on a driver's page: to navigate, and to call."""

import re
from typing import NamedTuple
from urllib.parse import urlencode

DIRECTIONS = "https://www.google.com/maps/dir/"
TRAVEL_MODES = {"foot": "walking", "bicycle": "bicycling"}
PHONE_DIGITS = range(7, 16)  # of a whole number

_PHONE = re.compile(r"\(?\+?[ (]*\d[\d ()./\u2010-\u2015-]*\d")
_TRUNK_PREFIX = "(0)"  # which is not dialled after a country's code
_SPOILED = re.compile(r"\d[Ee]\+?\d")  # a spreadsheet has dropped digits, as in 4.477009E+11


class Phone(NamedTuple):
    number: str  # as it was written
    link: str


def directions_to(destination: str, travel: str | None) -> str:
    """`destination` is an address, or a latitude and a longitude."""
    mode = {"travelmode": TRAVEL_MODES[travel]} if travel in TRAVEL_MODES else {}
    return f"{DIRECTIONS}?{urlencode({'api': 1, 'destination': destination, **mode})}"


def _digits(number: str) -> str:
    return "".join(str(int(digit)) for digit in re.findall(r"\d", number))


def _link(number: str) -> str:
    if "+" in number:
        return f"tel:+{_digits(number.replace(_TRUNK_PREFIX, ''))}"
    return f"tel:{_digits(number)}"


def _parted(run: str) -> list[str]:
    """A slash follows an area code, or else parts two numbers."""
    parts = [part.strip() for part in run.split("/")]
    return parts if len(_digits(parts[0])) in PHONE_DIGITS else [run.strip()]


def phones_in(cell: str) -> list[Phone]:
    if _SPOILED.search(cell):
        return []
    whole = re.sub(r"^(\d+)\.0$", r"\1", cell)  # as pandas writes a column with a blank in it
    numbers = [number for run in _PHONE.findall(whole) for number in _parted(run)]
    return [Phone(number, _link(number)) for number in numbers if len(_digits(number)) in PHONE_DIGITS]
