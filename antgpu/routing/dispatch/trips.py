"""A route's trips, and what is on board along them."""

import math
from collections.abc import Sequence

import numpy as np

from antgpu.routing.dispatch.orders import IndexedRoute, Orders


def trips_of(orders: Orders, places: Sequence[int]) -> list[list[int]]:
    """The stops before the first depot among these places, and those after each."""
    trips: list[list[int]] = [[]]
    for place in places:
        if orders.is_depot(place):
            trips.append([])
        else:
            trips[-1].append(place)
    return trips


def loads_of(orders: Orders, stops: Sequence[int]) -> list[float]:
    """What they get from the depot."""
    return [math.fsum(column) for column in orders.demands[list(stops)].T.tolist()]


def loads_along(orders: Orders, route: IndexedRoute) -> list[tuple[float, ...]]:
    """As the vehicle leaves each of `Orders.places_along`. A depot takes all that was collected."""
    vehicle = orders.fleet[route.vehicle]
    nothing = np.zeros((1, len(orders.load_names)))
    cargo = nothing + vehicle.under_way.cargo if vehicle.under_way else nothing
    loads = []
    for trip in trips_of(orders, route.stops):
        # From the last stop back, so that the deliveries end at exactly nothing.
        ahead = np.concatenate([nothing, orders.deliveries[trip[::-1]]]).cumsum(axis=0)[::-1]
        collected = np.concatenate([cargo, orders.collections[trip]]).cumsum(axis=0)
        loads += (ahead + collected).clip(min=0).tolist()
        cargo = nothing
    return list(map(tuple, loads + nothing.tolist() * vehicle.returns))
