"""Tables of places that can be read, but probably not as their author meant."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, warn
from antgpu.io.tabular.headers import named_columns
from antgpu.io.tabular.table import Row
from antgpu.text import listed

_UNITS = {
    "mm": "mm|millimet(re|er)s?",
    "cm": "cm|centimet(re|er)s?",
    "m": "m|met(re|er)s?",
    "km": "km|kilomet(re|er)s?",
    "inches": "in|inch(es)?",
    "feet": "ft|feet|foot",
    "yards": "yd|yards?",
    "miles": "mi|miles?",
    "degrees": "°|deg|degrees?",
}
_RULE_NAME = re.compile(
    "(demand|load|quantity|qty|capacity|volume|weight|pallets|pickup|delivery)s?(kg|t|l|m3)?"
    "|(opens?|opening|closes?|closing|ready|due|earliest|latest|deadline|service)(time|date|at|min|minutes)?"
    "|(time)?window(start|end|from|to)?|tw(start|end|early|late|open|close)"
)
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)
COARSE_DECIMALS = 1  # degrees have more, since this many would miss a place by 10 km
FAR_FROM_ORIGIN = 2.0


def _unit(name: str) -> str | None:
    """Of a column called `x (km)`, `x [km]`, `x_km` `xKm` or `x in km`."""
    last_word = re.split(r"[\s_(\[/-]+", re.sub("(?<=[xyz])(?=[A-Z])", " ", name).casefold().rstrip(")] "))[
        -1
    ]
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, last_word)), None)


def check_units(axis_names: Sequence[str], line: int) -> None:
    names = {unit: name for name in axis_names if (unit := _unit(name))}
    if len(names) > 1:
        facts = " and ".join(f"{name!r} is in {unit}" for unit, name in names.items())
        raise InputError(f"the column {facts}: convert them to one unit", line=line)


def _look_like_degrees(points: NDArray[np.float64]) -> bool:
    """Many decimals, in a patch that is small for its distance from the origin, or all round the world."""
    is_fine = (points != points.round(COARSE_DECIMALS)).mean() > 0.5
    is_patch = np.abs(points.mean(axis=0)).max() > max(FAR_FROM_ORIGIN, np.ptp(points, axis=0).max())
    spans_the_world = points.min() < 0 and np.abs(points).max() > 100
    return bool(is_fine and (is_patch or spans_the_world))


def warn_of_degrees(points: NDArray[np.float64], axis_names: Sequence[str]) -> None:
    units = set(map(_unit, axis_names)) - {None}
    x, y = np.abs(points[:, :2]).max(axis=0)
    fits_the_globe = max(x, y) <= 180 and min(x, y) <= 90
    if fits_the_globe and (units == {"degrees"} if units else _look_like_degrees(points[:, :2])):
        longitude, latitude = axis_names[:2] if y <= 90 else axis_names[1::-1]
        warn(
            f"{axis_names[0]} and {axis_names[1]} look like degrees, but are measured as a flat plane; ",
            *(Option("lat", latitude), " ", Option("lon", longitude)),
            " gives km",
        )


def warn_of_unused_rules(header: Row, rows: Sequence[Row]) -> None:
    timed = [column for column, cell in enumerate(rows[0].cells) if _TIME_OF_DAY.fullmatch(cell)]
    if columns := sorted({*named_columns(header, _RULE_NAME), *timed}):
        names = listed([repr(header.cell(column)) for column in columns])
        warn(
            f"loads and times are not used ({names}): the tour is for one vehicle, with no limits. "
            "`antgpu dispatch` keeps such rules"
        )
