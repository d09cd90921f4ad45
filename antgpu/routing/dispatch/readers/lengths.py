"""The unit of the distances, into which other lengths and a speed are converted."""

from dataclasses import dataclass

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.units import KILOMETRE, KM_AN_HOUR, MILE, MILES_AN_HOUR, MINUTE, Unit, unit_named
from antgpu.places.places import Places
from antgpu.places.times import MINUTES_IN_AN_HOUR

LONGEST_LIKELY_LEG = 300  # in km or miles: a larger number is likelier in metres
SAMPLED_LEGS = 200


def usual_leg(places: Places) -> float:
    ends = np.linspace(0, len(places.ids) - 1, SAMPLED_LEGS).astype(int)
    legs = places.lengths(np.zeros_like(ends), ends)
    legs = legs[(legs > 0) & np.isfinite(legs)]
    return float(np.median(legs)) if legs.size else 0.0


@dataclass
class LengthUnits:
    """Distances whose source names no unit take the first that a limit or a cost names."""

    places: Places
    assumed: Unit | None = None

    @property
    def unit(self) -> Unit | None:
        return unit_named(self.places.unit, "length") or self.assumed

    def size_of(self, unit: Unit | None, what: str) -> float:
        """In the unit of the distances."""
        if unit is None:
            return 1.0
        if self.places.unit == MINUTE.name:
            raise InputError(
                f"{what} is in {unit.name}, but there are only travel times: give the distances too"
            )
        is_unlikely = unit.size >= KILOMETRE.size and usual_leg(self.places) > LONGEST_LIKELY_LEG
        if (self.unit is None and is_unlikely) or self.assumed not in (None, unit):
            raise InputError(
                f"{what} is in {unit.name}, but the distances name no unit: give it with ",
                Option("length_unit"),
            )
        self.assumed = None if self.unit and not self.assumed else unit
        return unit.size / (self.unit or unit).size

    def speed_unit(self) -> Unit | None:
        """That of a speed which names none."""
        return self.unit and (MILES_AN_HOUR if self.unit == MILE else KM_AN_HOUR)

    def pace(self, speed: float, unit: Unit | None) -> float:
        """Minutes for a unit of distance."""
        unit = unit or self.speed_unit()
        length = unit and (MILE if unit == MILES_AN_HOUR else KILOMETRE)
        return MINUTES_IN_AN_HOUR / speed / self.size_of(length, "the speed")
