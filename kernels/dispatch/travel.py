"""Distances, travel times, and time windows that are checked in constant time."""

import math
from typing import Any, NamedTuple

from numpy import float64 as f64
from numpy import uint64 as u64

from ..primitives import Array, rarely_called
from ..tours.cities import arc_of_chord
from .tables import MATRIX, NOWHERE, SPHERE, Geography, Task


@rarely_called
def on_sphere(radius: float, chord: float) -> float:
    return radius * arc_of_chord(chord)


def distance(geography: Geography, a: int, b: int) -> float:
    if b == NOWHERE:
        return 0.0
    points = geography.points
    if geography.metric == MATRIX:
        return geography.distances[u64(a * points.shape[0] + b)]
    x = points[u64(a), 0] - points[u64(b), 0]
    y = points[u64(a), 1] - points[u64(b), 1]
    z = points[u64(a), 2] - points[u64(b), 2]
    length = math.sqrt(x * x + y * y + z * z)
    if geography.metric == SPHERE:
        length = on_sphere(geography.radius, length)
    if geography.steps > 0:
        return f64(int(length * geography.steps + geography.bias)) / geography.steps
    return length


def travel_time(geography: Geography, a: int, b: int, length: float) -> float:
    if geography.times.size == 0 or b == NOWHERE:
        return length * geography.pace
    return geography.times[u64(a * geography.points.shape[0] + b)]


class Stretch(NamedTuple):
    """Consecutive visits, summed up as by Vidal and others (2013)."""

    duration: float  # the least, with any waiting that cannot be avoided; infinite if a window is missed
    earliest: float  # the first start that takes no longer than that
    latest: float  # the last start that keeps every window


def joined(first: Stretch, travel: float, second: Stretch) -> Stretch:
    offset = first.duration + travel
    if first.earliest + offset > second.latest:
        return Stretch(math.inf, first.earliest, first.latest)
    wait = max(second.earliest - offset - first.latest, 0.0)
    return Stretch(
        offset + wait + second.duration,
        max(second.earliest - offset, first.earliest) - wait,
        min(second.latest - offset, first.latest),
    )


def visit_to(task: Task, stop: int) -> Stretch:
    window = task.windows[u64(stop)]
    return Stretch(window.service, window.ready, window.due)


def shift_of(task: Task, kind: int) -> Stretch:
    """As a visit to the depot, at either end of a route."""
    return Stretch(0.0, task.kinds[kind].earliest_start, task.kinds[kind].latest_end)


def stretch_at(table: Array, node: Any) -> Stretch:
    kept = table[u64(node)]
    return Stretch(kept.duration, kept.earliest, kept.latest)


def keep_stretch(table: Array, node: Any, stretch: Stretch) -> None:
    kept = table[u64(node)]
    kept.duration = stretch.duration
    kept.earliest = stretch.earliest
    kept.latest = stretch.latest
