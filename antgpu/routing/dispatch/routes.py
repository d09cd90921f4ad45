"""The routes of a plan, in the user's own ids and units."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.vehicles import Visit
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
        trips: The same, as a list for each trip from the depot.
        length: The distance that it drives.
        cost: Its fixed cost, and that of its distance and its time.
        load: What it carries out of the depot, over all its trips, by the name of each load.
        peak_load: The most that it has on board at once, likewise.
        departure: When it leaves. With times of day, in minutes after midnight. None if there are no times.
        finish: When it is done.
        breaks: The start and the end of each.
        visits: What the files are made from. It is not part of the stable interface.
    """

    vehicle: int
    name: str
    depot: Hashable
    stops: list[Hashable]
    trips: list[list[Hashable]]
    length: float
    cost: float
    load: dict[str, float]
    peak_load: dict[str, float]
    departure: float | None
    finish: float | None
    breaks: list[list[float]]
    visits: Sequence[Visit] = field(repr=False)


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

    def stop_visits(self, route: VehicleRoute) -> list[Visit]:
        return [visit for visit in route.visits if not self.orders.is_depot(visit.place)]

    def calls(self, route: VehicleRoute) -> list[int]:
        """The places of its stops and its reloads."""
        places = [visit.place for visit in route.visits[1:]]
        return places[:-1] if places and self.orders.is_depot(places[-1]) else places

    def is_past(self, route: VehicleRoute, turn: int) -> bool:
        """Whether a visit was done, or begun, when the day was planned again."""
        now = self.orders.now
        visit = route.visits[turn]
        if now is None or self.orders.is_depot(visit.place):
            return now is not None and visit.departure < now
        return visit.place in self.orders.done_stops

    def action(self, route: VehicleRoute, turn: int) -> str:
        """What is done at one of its visits."""
        orders = self.orders
        place = route.visits[turn].place
        if orders.is_depot(place):
            return "start" if turn == 0 else "end" if turn == len(route.visits) - 1 else "reload"
        unloaded, collected = orders.exchange_at(place)
        if any(collected) or place in orders.shipment_pickups:
            return "delivery and pickup" if any(unloaded) else "pickup"
        return "delivery"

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
