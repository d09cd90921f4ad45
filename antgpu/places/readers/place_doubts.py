"""Tables of places that can be read, but probably not as their author meant."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, warn
from antgpu.io.tabular.table import Row
from antgpu.io.units import unit_named, words_of
from antgpu.places.cells import MOST_SAMPLED, could_hold
from antgpu.places.fields import DUE, LOADS, READY, SERVICE, WINDOW
from antgpu.places.headers import is_about, matches
from antgpu.places.times import states_a_time
from antgpu.text import listed

DEGREES = "degrees"
RULE_FIELDS = (*LOADS, READY, DUE, WINDOW, SERVICE)
COARSE_DECIMALS = 1  # degrees have more, since this many would miss a place by 10 km
FAR_FROM_ORIGIN = 2.0


def _unit(name: str) -> str | None:
    """Of a column called `x (km)`, `x [km]`, `x_km` `xKm` or `x in km`."""
    last_word = "".join(words_of(name)[-1:])
    if last_word in ("deg", "degree", DEGREES) or "°" in name:
        return DEGREES
    unit = unit_named("inches" if last_word == "in" else last_word, "length")
    return unit and unit.name


def unit_of_axes(axis_names: Sequence[str], line: int) -> str | None:
    """The unit of length that they name."""
    names = {unit: name for name in axis_names if (unit := _unit(name))}
    if len(names) > 1:
        facts = " and ".join(f"{name!r} is in {unit}" for unit, name in names.items())
        raise InputError(f"the column {facts}: convert them to one unit", line=line)
    return next((unit for unit in names if unit != DEGREES), None)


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
    if fits_the_globe and (units == {DEGREES} if units else _look_like_degrees(points[:, :2])):
        longitude, latitude = axis_names[:2] if y <= 90 else axis_names[1::-1]
        warn(
            f"{axis_names[0]} and {axis_names[1]} look like degrees, but are measured as a flat plane; ",
            *(Option("lat", latitude), " ", Option("lon", longitude)),
            " gives km",
        )


def warn_of_unused_rules(header: Row, rows: Sequence[Row]) -> None:
    def states_a_rule(column: int) -> bool:
        cells = [row.cell(column) for row in rows[:MOST_SAMPLED]]
        found = matches(header.cell(column), RULE_FIELDS)
        is_field = any(cells) and any(could_hold(cells, it.field.quantity) for it in found)
        return is_field or is_about(header.cell(column), "pickup capacity") or states_a_time(cells[0])

    if columns := list(filter(states_a_rule, range(len(header.cells)))):
        names = listed([repr(header.cell(column)) for column in columns])
        warn(
            f"loads and times are not used ({names}): the tour is for one vehicle, with no limits. "
            "`antgpu dispatch` keeps such rules"
        )
