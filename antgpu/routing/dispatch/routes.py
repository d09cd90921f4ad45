"""The routes of a plan, in the user's own ids and units."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.orders import Orders
from antgpu.text import counted


class Unserved(NamedTuple):
    id: Hashable
    reason: str


@dataclass(frozen=True)
class VehicleRoute:
    """One vehicle's part of a `Plan`.

    Attributes:
        vehicle: Its row in the fleet, or its number in the file, from 1.
        name: What the fleet calls it.
        depot: Where it starts.
        stops: Their ids in order, without the depots.
        length: The distance that it drives.
        cost: Its fixed cost, and that of the distance.
        load: What it carries out, by the name of each load.
        departure: When it leaves. With times of day, in minutes after midnight. None if there are no times.
        finish: When it is done.
        visits: What the files are made from. It is not part of the stable interface.
    """

    vehicle: int
    name: str
    depot: Hashable
    stops: list[Hashable]
    length: float
    cost: float
    load: dict[str, float]
    departure: float | None
    finish: float | None
    visits: Sequence[check.Visit] = field(repr=False)


@dataclass(frozen=True, eq=False)
class FleetRoutes:
    """What a plan's tables and pictures are made from. `Plan` documents the fields."""

    cost: float
    length: float
    unserved: list[Unserved]
    gap: float | None
    routes: list[VehicleRoute] = field(repr=False)
    orders: Orders = field(repr=False)

    @property
    def unit(self) -> str:
        return self.orders.places.unit

    def headline(self) -> str:
        """One line on the plan, for people."""
        served = len({stop for route in self.routes for stop in route.stops})
        stops = f"{served:,} of " * bool(self.unserved) + counted(served + len(self.unserved), "stop")
        about = "about " if self.orders.detour != 1 else ""
        line = (
            f"{counted(len(self.routes), 'route')} for {stops}: {about}{self.orders.length_text(self.length)}"
        )
        line += "" if math.isclose(self.cost, self.length) else f", at a cost of {self.cost:,.2f}"
        if self.gap is None:
            return line
        return f"{line}, {abs(self.gap):.3%} {'below' if self.gap < 0 else 'above'} the optimum"
