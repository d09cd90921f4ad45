"""Why a stop is not served."""

from collections.abc import Sequence

from antgpu.routing.dispatch.check import broken_rules, exceeds
from antgpu.routing.dispatch.orders import IndexedRoute, Orders

# In the order in which the check finds them. Of all vehicles, the one that gets furthest gives the reason.
REASONS = {
    "capacity": "heavier than any vehicle can carry",
    "way": "no way leads there and back",
    "window": "its time window cannot be reached",
    "hours": "its time window or distance leaves no time to finish within the working hours",
    "distance": "too far for the longest distance of any vehicle",
    "duration": "too far for the longest shift of any vehicle",
}
TOO_FEW = "too few vehicles: none was found with the room or the time for it"
NOT_IN_THE_PLAN = "the plan has it on no route"
OFF_THE_STREETS = "no way along the streets leads there and back"


def _too_large(orders: Orders, stop: int) -> str:
    if len(orders.load_names) == 1:
        return REASONS["capacity"]
    for load, name in enumerate(orders.load_names):
        if exceeds(
            orders.demands[stop, load], max(it.capacities[load] for it in orders.fleet if it.available != 0)
        ):
            return f"{REASONS['capacity']}, by its {name}"
    return f"{REASONS['capacity']}, by its loads together"


def reasons_for(orders: Orders, stops: Sequence[int]) -> list[str]:
    """Each stop is tried alone, in one vehicle of every kind."""
    alike = {it.kind(): row for row, it in enumerate(orders.fleet) if it.available != 0}
    based = [(row, depot) for vehicle, row in alike.items() for depot in orders.depots_of(vehicle)]
    order = list(REASONS)

    def reason(stop: int) -> str:
        obstacles = []
        for row, depot in based:
            if not (broken := broken_rules(orders, IndexedRoute(row, depot, [stop]))):
                return TOO_FEW
            obstacles.append(broken[0])
        last = max(obstacles, key=order.index)
        return _too_large(orders, stop) if last == "capacity" else REASONS[last]

    return list(map(reason, stops))
