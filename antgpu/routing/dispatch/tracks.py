"""The line that a route follows along the streets."""

import math

from antgpu.places.places import Places
from antgpu.plotting.geojson import wrapped
from antgpu.routing.dispatch.routes import VehicleRoute

Line = list[list[float]]  # longitude first


def passable_parts(route: VehicleRoute) -> list[list[int]]:
    """Its places, parted at each leg with no way, which only a checked plan can have."""
    parts: list[list[int]] = [[]]
    for visit in route.visits:
        if not math.isfinite(visit.leg):
            parts.append([])
        parts[-1].append(visit.place)
    return parts


def track_of(places: Places, route: VehicleRoute) -> list[Line]:
    """A line for each passable part. It is empty without a street map."""
    if not (network := places.network) or network.xy is None or places.latlon is None:
        return []
    return [wrapped(network.line_along(places.walk(part), network.xy)) for part in passable_parts(route)]
