"""Why a stop is not served."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from antgpu.routing.dispatch.check import broken_rules
from antgpu.routing.dispatch.orders import IndexedRoute, Orders
from antgpu.routing.dispatch.schedule import exceeds
from antgpu.routing.dispatch.vehicles import TIE
from antgpu.text import joined

# In the order in which the check finds them. Of all vehicles, the one that gets furthest gives the reason.
REASONS = {
    "skills": "no vehicle that may serve it is available",
    "capacity": "heavier than any vehicle can carry",
    "trips": "its goods are at the depot, and no vehicle has a trip left",
    "stops": "no vehicle may make so many stops",
    "way": "no way leads there and back",
    "window": "its time window cannot be reached",
    "hours": "its time window or distance leaves no time to finish within the working hours",
    "break": "it leaves no time for a driver's break",
    "distance": "too far for the longest distance of any vehicle",
    "driving": "too far for the longest driving time of any vehicle",
    "duration": "too far for the longest shift of any vehicle",
}
TOO_FEW = "too few vehicles: none was found with the room or the time for it"
OUTRANKED = ", and stops of a higher priority came first"
RELEASED_LATE = "its goods are released too late to reach it in time"
NOT_WORTH_IT = "optional: no way to serve it was found that is worth its prize"
UNLESS_UNEVEN = " and does not lengthen the longest shift, which comes first in a balanced plan"
NOT_IN_THE_PLAN = "the plan has it on no route"
OFF_THE_STREETS = "no way along the streets leads there and back"


class Explainer:
    """It tries each stop alone, or with the other end of its shipment, in one vehicle of every kind."""

    def __init__(self, orders: Orders, left: Sequence[int]) -> None:
        self._orders = orders
        self._unreleased = replace(orders, releases=None)
        alike = {it.kind(): row for row, it in enumerate(orders.fleet) if orders.can_work(it)}
        self._based = [(row, depot) for vehicle, row in alike.items() for depot in orders.depots_of(vehicle)]
        served = np.setdiff1d(orders.open_stops, left)
        self._top_priority = (
            -np.inf if orders.priorities is None else orders.priorities[served].max(initial=-np.inf)
        )

    def _alone(self, row: int, depot: int, stops: Sequence[int]) -> IndexedRoute:
        orders = self._orders
        vehicle = orders.fleet[row]
        route = IndexedRoute(row, depot, stops)
        if vehicle.under_way and "goods" in broken_rules(orders, route):
            return route._replace(stops=[orders.reload_depot(vehicle, depot), *stops])
        return route

    def _would_fit(self, row: int, stop: int) -> bool:
        amounts = np.max(self._orders.exchange_at(stop), axis=0).tolist()
        return not any(map(exceeds, amounts, self._orders.fleet[row].capacities))

    def _obstacle(self, orders: Orders, stop: int) -> str | None:
        """The last rule that stops a vehicle; None if some vehicle could serve it."""
        pickup = orders.pickup_of.get(stop, stop)
        stops = [pickup, orders.dropoff_of[pickup]] if pickup in orders.dropoff_of else [stop]
        obstacles = []
        for row, depot in self._based:
            if orders.carried.get(stop, row) == row:
                broken = [it for it in broken_rules(orders, self._alone(row, depot, stops)) if it in REASONS]
                if "capacity" in broken and self._would_fit(row, stops[0]):  # once its cargo is delivered
                    broken.remove("capacity")
                if not broken:
                    return None
                obstacles.append(broken[0])
        return max(obstacles, key=list(REASONS).index, default="skills")

    def _lacking_skills(self, stop: int) -> str:
        needed = self._orders.skills[stop] if self._orders.skills else ()
        if not needed:
            return "no vehicle is available"
        ties = [f"is {it.removeprefix(TIE)}" for it in needed if it.startswith(TIE)]
        skills = [it for it in needed if not it.startswith(TIE)]
        return f"no available vehicle {joined(ties + [f'has the skills: {joined(skills)}'] * bool(skills))}"

    def _too_large(self, stop: int) -> str:
        orders = self._orders
        if len(orders.load_names) == 1:
            return REASONS["capacity"]
        for load, name in enumerate(orders.load_names):
            amount = max(orders.deliveries[stop, load], abs(orders.collections[stop, load]))
            if exceeds(amount, max(orders.fleet[row].capacities[load] for row, _ in self._based)):
                return f"{REASONS['capacity']}, by its {name}"
        return f"{REASONS['capacity']}, by its loads together"

    def _crowded_out(self, stop: int) -> str:
        orders = self._orders
        if orders.is_optional(stop):
            return NOT_WORTH_IT + UNLESS_UNEVEN * orders.is_balanced
        is_outranked = orders.priorities is not None and orders.priorities[stop] < self._top_priority
        return TOO_FEW + OUTRANKED * bool(is_outranked)

    def _stopped_by(self, obstacle: str, stop: int) -> str:
        orders = self._orders
        if obstacle == "skills":
            return self._lacking_skills(stop)
        if orders.release_of([stop]) and not self._obstacle(self._unreleased, stop):
            return RELEASED_LATE
        reason = self._too_large(stop) if obstacle == "capacity" else REASONS[obstacle]
        is_choosy = orders.skills and orders.skills[stop]
        return reason + ", of the vehicles that may serve it" * bool(is_choosy)

    def reason(self, stop: int) -> str:
        orders = self._orders
        carrier = orders.fleet[orders.carried[stop]] if stop in orders.carried else None
        if carrier and not orders.can_work(carrier):
            return f"its goods are on {orders.name_of(carrier)}, which is off the road"
        obstacle = self._obstacle(orders, stop)
        reason = self._stopped_by(obstacle, stop) if obstacle else self._crowded_out(stop)
        if carrier:
            return f"its goods are on {orders.name_of(carrier)}: {reason}"
        return f"optional: {reason}" if obstacle and orders.is_optional(stop) else reason


def reasons_for(orders: Orders, stops: Sequence[int]) -> list[str]:
    return list(map(Explainer(orders, stops).reason, stops)) if stops else []
