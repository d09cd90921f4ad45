"""The units of loads and lengths that columns name."""

import re
from collections.abc import Mapping

from antgpu.errors import InputError
from antgpu.problems.tours.distances import GLOBE
from antgpu.problems.tours.places import Places

METRES_IN = {"km": 1000.0, "miles": 1609.344, "m": 1.0}
_LENGTH_UNITS = {"km": "km|kilomet(re|er)s?", "miles": "mi|miles?", "m": "m|met(re|er)s?"}
_LOAD_UNITS = {
    "kg": "kgs?",
    "grams": "g|grams?",
    "pounds": "lbs?|pounds?",
    "tonnes": "t|tonnes?|tons?",
    "m3": "m3|m³|cbm",
    "litres": "l|lit(re|er)s?",
    "pallets": "pallets?",
    "pieces": "parcels|packages|boxes|crates|cases|items|pieces",
}


def _unit_in(header: str, units: Mapping[str, str]) -> str | None:
    words = [word.casefold() for word in re.findall("[A-Z]?[a-z]+[3³]?|[A-Z]+[3³]?", header)]
    named = (unit for word in words[::-1] for unit, pattern in units.items() if re.fullmatch(pattern, word))
    return next(named, None)


def check_load_units(load_header: str, capacity_header: str) -> None:
    load, capacity = _unit_in(load_header, _LOAD_UNITS), _unit_in(capacity_header, _LOAD_UNITS)
    if load and capacity and load != capacity:
        raise InputError(
            f"{capacity_header!r} is in {capacity}, but the stops' {load_header!r} is in {load}: "
            "convert them to one unit"
        )


def metres_in_a_length(places: Places) -> float | None:
    """None if the distances are in a unit of the user's own."""
    if places.network:
        return METRES_IN["m"] if places.network.geographic and places.network.weight == "length" else None
    return METRES_IN["km"] if places.metric == GLOBE else None


def lengths_in_unit_of(header: str, places: Places) -> float:
    """How many of the places' units of distance make one of the column's, where both are known."""
    unit, metres = _unit_in(header, _LENGTH_UNITS), metres_in_a_length(places)
    return METRES_IN[unit] / metres if unit and metres else 1.0
