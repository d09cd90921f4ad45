"""A vehicle with its rules, and the visits that it makes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

ANY_NUMBER = 2**31 - 1  # of trips or stops
# As a skill's first character: only the vehicles that the rest names have it.
TIE = "@"


class Break(NamedTuple):
    """A rest within a window."""

    length: float
    earliest: float  # start
    latest: float
    is_compulsory: bool = False  # if not, a route that is over before its window, or begins after, has none

    @property
    def spared_until(self) -> float:
        return -math.inf if self.is_compulsory else self.earliest

    @property
    def spared_from(self) -> float:
        return math.inf if self.is_compulsory else self.latest + self.length


class Visit(NamedTuple):
    place: int
    leg: float  # the distance from the place before
    travel: float  # and the time, without breaks
    arrival: float
    start: float  # of the service, or of the reloading
    departure: float
    breaks: Sequence[Sequence[float]]  # the start and end of each, on the way here or on arriving
    on_board: Sequence[float]  # of each load, as it leaves

    @property
    def wait(self) -> float:
        resting = sum(end - start for start, end in self.breaks if start >= self.arrival)
        return max(0.0, self.start - self.arrival - resting)


class UnderWay(NamedTuple):
    """What a vehicle has done of an earlier plan, which no new one can change."""

    row: int  # in the fleet as it was given
    turn: int  # among that row's routes, from 1
    visits: Sequence[Visit]
    resumes: float  # when it leaves the last of those
    goods: Sequence[int]  # the stops whose goods it has on board
    cargo: Sequence[float]  # of each load, all that it has on board
    worked: float  # since its last rest
    is_returning: bool  # whether it is bound for the depot
    is_off_the_road: bool


class Vehicle(NamedTuple):
    """One row of a fleet. Depots are indices of places."""

    capacities: Sequence[float]  # for each of the loads
    available: int | None = 1  # None: as many as are needed
    name: str = ""
    depot: int | None = None  # None: whichever suits
    end_depot: int | None = None  # None: the one that it left
    returns: bool = True
    fixed_cost: float = 0.0
    distance_cost: float = 1.0
    most_distance: float = math.inf
    most_duration: float = math.inf
    earliest_start: float = 0.0
    latest_end: float = math.inf
    # The further rules.
    skills: tuple[str, ...] = ()
    breaks: tuple[Break, ...] = ()  # in order. A vehicle has these, or else the next two
    rest: float = 0.0
    most_work: float = math.inf  # between two rests: loading, driving and service
    most_trips: int = 1
    reload_time: float | None = None  # None: the depot's time for loading
    reload_depot: int | None = None  # None: the one that it left
    most_stops: int = ANY_NUMBER
    most_driving: float = math.inf
    slowness: float = 1.0  # travel times are multiplied by it
    duration_cost: float = 0.0  # for a unit of time, like the next two: of its shift
    driving_cost: float = 0.0
    task_cost: float = 0.0  # at the stops
    under_way: UnderWay | None = None

    def kind(self) -> "Vehicle":
        """Equal for vehicles that can stand in for each other."""
        return self._replace(name="", available=1, capacities=tuple(self.capacities))

    @property
    def has_further_rules(self) -> bool:
        return any(getattr(self, name) != self._field_defaults[name] for name in FURTHER_FIELDS)

    @property
    def has_time_rules(self) -> bool:
        limit = min(self.most_duration, self.latest_end, self.most_driving)
        is_paid_for_time = self.duration_cost or self.driving_cost
        return math.isfinite(limit) or bool(self.breaks or self.rest or is_paid_for_time or self.under_way)

    @property
    def past(self) -> Sequence[Visit]:
        return self.under_way.visits if self.under_way else ()


FURTHER_FIELDS = Vehicle._fields[Vehicle._fields.index("skills") :]
