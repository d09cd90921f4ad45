"""Distances, travel times, and time windows that are checked in constant time."""

import math
from typing import Any, NamedTuple

from numpy import float64 as f64
from numpy import uint64 as u64

from ..primitives import Array, rarely_called
from ..sphere import arc_of_chord
from .tables import MATRIX, NOWHERE, SPHERE, Geography, ProblemData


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


class DurationSegment(NamedTuple):
    """Consecutive visits, summed up as by Vidal and others (2013)."""

    duration: float  # the least, with any waiting that cannot be avoided; infinite if a window is missed
    earliest: float  # the first start that takes no longer than that
    latest: float  # the last start that keeps every window


def joined(first: DurationSegment, travel: float, second: DurationSegment) -> DurationSegment:
    offset = first.duration + travel
    if first.earliest + offset > second.latest:
        return DurationSegment(math.inf, first.earliest, first.latest)
    wait = max(second.earliest - offset - first.latest, 0.0)
    return DurationSegment(
        offset + wait + second.duration,
        max(second.earliest - offset, first.earliest) - wait,
        min(second.latest - offset, first.latest),
    )


def visit_to(data: ProblemData, stop: int) -> DurationSegment:
    window = data.windows[u64(stop)]
    return DurationSegment(window.service, window.ready, window.due)


def shift_of(data: ProblemData, kind: int) -> DurationSegment:
    """As a visit to the depot, at either end of a route."""
    return DurationSegment(0.0, data.kinds[kind].earliest_start, data.kinds[kind].latest_end)


def leaving(data: ProblemData, kind: int, release: float) -> DurationSegment:
    """A route's start under further rules, when the first trip's goods are ready at `release`."""
    rules = data.rules.kinds[u64(kind)]
    earliest = max(data.kinds[u64(kind)].earliest_start, release + rules.loading)
    return DurationSegment(0.0 if earliest <= rules.latest_start else math.inf, earliest, rules.latest_start)


def reloading(data: ProblemData, kind: int, release: float) -> DurationSegment:
    rules = data.rules.kinds[u64(kind)]
    ready = max(rules.reload_ready, release)
    return DurationSegment(
        rules.reload_time if ready <= rules.reload_due else math.inf, ready, rules.reload_due
    )


def segment_at(table: Array, node: Any) -> DurationSegment:
    kept = table[u64(node)]
    return DurationSegment(kept.duration, kept.earliest, kept.latest)


def store_segment(table: Array, node: Any, segment: DurationSegment) -> None:
    kept = table[u64(node)]
    kept.duration = segment.duration
    kept.earliest = segment.earliest
    kept.latest = segment.latest
