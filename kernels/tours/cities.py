"""The cities, their distances, and each one's candidate arcs."""

import math
from typing import Any, NamedTuple

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint64 as u64

from ..indices import wide
from ..primitives import Array, rarely_called
from ..sphere import arc_of_chord

# The kinds of rule. Those before MATRIX work a distance out from two points.
EUCLIDEAN = 0
CEILING = 1
MANHATTAN = 2
MAXIMUM = 3
SPHERE = 4
MATRIX = 5
DIRECTED = 6

NOBODY = -1
IMPOSSIBLE = 2**58  # longer than any tour, and safe to add up a few times


class DistanceRule(NamedTuple):
    """How the distance between two cities is found."""

    kind: i64
    scale: f64  # CEILING: divides the square. MAXIMUM: the period of x. SPHERE: the radius
    bias: f64  # added before rounding down
    gap: Any  # int64: a city at no distance from any other, which opens the tour; or NOBODY
    has_fixed: i64


class Cities(NamedTuple):
    """Under DIRECTED, place `p` is two cities joined by a fixed edge: `2p` to arrive, `2p + 1` to leave."""

    points: Array  # float64 [city, 3]
    matrix: Array  # int64 [place * places + place]
    fixed: Array  # int32 [city, 2]: cities that it must be joined to, then NOBODY
    candidates: Array  # int32 [city, k]: nearest first
    lengths: Array  # int64 [city, k]: of the arcs to them
    log_length: Array  # float32 [city * k]: base 2, relative to the nearest
    rule: DistanceRule


def candidate(cities: Cities, city: int, k: int) -> int:
    return wide(cities.candidates[u64(city), u64(k)])  # unsigned, so never tested for being negative


def candidate_length(cities: Cities, city: int, k: int) -> int:
    return cities.lengths[u64(city), u64(k)]


def count(cities: Cities) -> int:
    return int(cities.fixed.shape[0])


def is_fixed(cities: Cities, a: int, b: int) -> bool:
    return cities.rule.has_fixed != 0 and (cities.fixed[a, 0] == b or cities.fixed[a, 1] == b)


@rarely_called
def other_norm(rule: DistanceRule, x: float, y: float, z: float) -> float:
    if rule.kind == SPHERE:
        return rule.scale * arc_of_chord(math.sqrt(x * x + y * y + z * z))
    if rule.kind == CEILING:
        return float(math.ceil(math.sqrt((x * x + y * y + z * z) / rule.scale)))
    if rule.kind == MANHATTAN:
        return abs(x) + abs(y) + abs(z)
    return max(min(abs(x), abs(abs(x) - rule.scale)), abs(y), abs(z))


def between_points(points: Array, rule: DistanceRule, a: int, b: int) -> float:
    x = points[u64(a), 0] - points[u64(b), 0]
    y = points[u64(a), 1] - points[u64(b), 1]
    z = points[u64(a), 2] - points[u64(b), 2]
    return math.sqrt(x * x + y * y + z * z) if rule.kind == EUCLIDEAN else other_norm(rule, x, y, z)


def distance(cities: Cities, a: int, b: int) -> int:
    rule = cities.rule
    if rule.kind < MATRIX:
        if a == rule.gap or b == rule.gap:
            return 0
        return int(between_points(cities.points, rule, a, b) + rule.bias)
    if rule.kind == MATRIX:
        return cities.matrix[u64(a * count(cities) + b)]
    if (a ^ b) & 1 == 0:  # two arrivals, or two departures
        return IMPOSSIBLE
    leaving, arriving = (a, b) if a & 1 else (b, a)
    return cities.matrix[u64((leaving >> 1) * (count(cities) >> 1) + (arriving >> 1))]


def measure_candidates(city: Any, cities: Cities, lengths: Array) -> None:
    for k in range(lengths.shape[1]):
        lengths[city, k] = distance(cities, wide(city), candidate(cities, wide(city), k))
