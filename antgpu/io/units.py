"""Units of measure, and the ways in which people write them."""

import math
import re
import unicodedata
from typing import Literal, NamedTuple

Dimension = Literal["length", "time", "mass", "volume", "speed"]

AMBIGUOUS = math.nan  # the size of a unit that differs between countries


class Unit(NamedTuple):
    name: str
    dimension: Dimension
    size: float  # in metres, minutes, kg, m3 or km/h
    spellings: str

    def size_in(self, other: "Unit") -> float | None:
        """How many of the other make one of this. None if that cannot be said."""
        if self.name == other.name:
            return 1.0
        ratio = self.size / other.size
        return ratio if self.dimension == other.dimension and math.isfinite(ratio) else None


METRE = Unit("m", "length", 1, "m meter meters metre metres")
KILOMETRE = Unit("km", "length", 1000, "km kms kilometer kilometers kilometre kilometres")
MILE = Unit("miles", "length", 1609.344, "mi mile miles")
SECOND = Unit("s", "time", 1 / 60, "s sec secs second seconds")
MINUTE = Unit("min", "time", 1, "min mins minute minutes m")
HOUR = Unit("h", "time", 60, "h hr hrs hour hours")
KM_AN_HOUR = Unit("km/h", "speed", 1, "kmh kph kmph")
MILES_AN_HOUR = Unit("mph", "speed", MILE.size / KILOMETRE.size, "mph")
UNITS = (
    METRE,
    KILOMETRE,
    MILE,
    Unit("mm", "length", 0.001, "mm millimeter millimeters millimetre millimetres"),
    Unit("cm", "length", 0.01, "cm centimeter centimeters centimetre centimetres"),
    Unit("inches", "length", 0.0254, "inch inches"),
    Unit("feet", "length", 0.3048, "ft foot feet"),
    Unit("yards", "length", 0.9144, "yd yards"),
    SECOND,
    MINUTE,
    HOUR,
    Unit("kg", "mass", 1, "kg kgs kilo kilos kilogram kilograms"),
    Unit("g", "mass", 0.001, "g gram grams"),
    Unit("t", "mass", 1000, "t mt tonne tonnes"),
    Unit("lb", "mass", 0.45359237, "lb lbs pound pounds"),
    Unit("tons", "mass", AMBIGUOUS, "ton tons"),
    Unit("m3", "volume", 1, "m3 cbm cum"),
    Unit("litres", "volume", 0.001, "l dm3 ltr ltrs liter liters litre litres"),
    Unit("cm3", "volume", 1e-6, "cm3"),
    Unit("ft3", "volume", 0.3048**3, "ft3 cft cuft"),
    Unit("gallons", "volume", AMBIGUOUS, "gal gallon gallons"),
    KM_AN_HOUR,
    MILES_AN_HOUR,
)
# Units of several words, as one.
_COMPOUNDS = {
    r"\b(m|dm|cm|ft) 3\b": r"\g<1>3",
    r"\b(cubic|cu) (m|met(re|er)s?)\b": "m3",
    r"\b(cubic|cu) (ft|foot|feet)\b": "ft3",
    r"\bkm (per )?(h|hr|hour)\b": "kmh",
    r"\b(mi|miles) per (h|hr|hour)\b": "mph",
    r"\bmetric tons?\b": "t",
}
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_AMOUNT = re.compile(r"(?P<number>[-+]?[\d.,][\d.,' ]*?)\s*(?P<unit>[^\W\d_].{0,15})")


def words_of(text: str) -> list[str]:
    """`MaxLoad (m³)` is max, load and m3."""
    spaced = _CAMEL_CASE.sub(" ", unicodedata.normalize("NFKC", text)).casefold()
    spaced = spaced.replace("/", " per ").replace("#", " number ")
    spaced = " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))
    for pattern, word in _COMPOUNDS.items():
        spaced = re.sub(pattern, word, spaced)
    return spaced.split()


def spellings_of(*dimensions: Dimension) -> list[str]:
    return [word for unit in UNITS if unit.dimension in dimensions for word in unit.spellings.split()]


def unit_named(word: str, *dimensions: Dimension) -> Unit | None:
    """Of any dimension, if none is given."""
    units = (unit for unit in UNITS if unit.dimension in dimensions or not dimensions)
    return next((unit for unit in units if word in unit.spellings.split()), None)


def unit_in(name: str, *dimensions: Dimension) -> Unit | None:
    """The last one that a column's or a file's name has."""
    units = (unit_named(word, *dimensions) for word in reversed(words_of(name)))
    return next(filter(None, units), None)


def split_amount(text: str, *dimensions: Dimension) -> tuple[str, Unit | None]:
    """`240.5 kg` as its number and its unit. Any other text comes back as it is."""
    found = _AMOUNT.fullmatch(text)
    words = words_of(found["unit"]) if found else []
    unit = unit_named(words[0], *dimensions) if len(words) == 1 else None
    return (found["number"], unit) if found and unit else (text, None)
