"""Cutting a plan into parts that can be improved side by side: each has routes that lie together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.dispatch.tables import FOLLOWS, MATRIX, UNSERVED, ProblemData
from antgpu.routing.dispatch.encoding import EncodedPlan

Indices = NDArray[np.intp]


def _leanings(data: ProblemData, stops: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.float64]:
    """How much nearer each stop is to one of two random ones than to the other."""
    geography = data.geography
    poles = rng.choice(stops, 2)
    if geography.metric == MATRIX:
        first, second = geography.distances[poles[:, None].astype(np.intp) * len(geography.points) + stops]
        return np.asarray(first - second)
    points = geography.points
    return np.asarray((points[stops] * (points[poles[0]] - points[poles[1]])).sum(axis=1))


def _groups(data: ProblemData, encoded: EncodedPlan) -> Indices:
    """For each stop, a number that it shares with those that must stay with it."""
    groups = np.cumsum(encoded.marks != FOLLOWS) - 1
    if not data.rules:
        return groups
    group_of = np.empty(len(data.demands), np.intp)
    group_of[encoded.numbers] = groups
    partners = data.rules.stops["partner"][encoded.numbers]
    is_paired = (encoded.marks == UNSERVED) & (partners >= 0)
    groups[is_paired] = np.minimum(groups[is_paired], group_of[partners[is_paired]])
    return np.unique(groups, return_inverse=True)[1]


def _halved(
    data: ProblemData, encoded: EncodedPlan, share: float, rng: np.random.Generator
) -> list[EncodedPlan]:
    """The first has about this share of the stops. An unserved stop or shipment counts as a route."""
    if not len(encoded.stops):
        return [encoded, encoded]
    route_of = _groups(data, encoded)
    sizes = np.bincount(route_of)
    order = np.argsort(np.bincount(route_of, _leanings(data, encoded.numbers, rng)) / sizes, kind="stable")
    is_first = np.zeros(len(sizes), bool)
    is_first[order] = np.cumsum(sizes[order]) - sizes[order] / 2 <= share * len(route_of)
    return [
        EncodedPlan(encoded.stops[side], encoded.marks[side])
        for side in (is_first[route_of], ~is_first[route_of])
    ]


def cut(data: ProblemData, encoded: EncodedPlan, count: int, rng: np.random.Generator) -> list[EncodedPlan]:
    if count == 1:
        return [encoded]
    first, second = _halved(data, encoded, count // 2 / count, rng)
    return cut(data, first, count // 2, rng) + cut(data, second, count - count // 2, rng)


def shared_fleet(
    data: ProblemData, parts: Sequence[EncodedPlan], rng: np.random.Generator
) -> NDArray[np.int64]:
    """As [part, pool]: each keeps the vehicles that it uses, and the spare ones are dealt out."""
    pools = len(data.pool_sizes)
    used = np.array(
        [np.bincount(data.kinds["pool"][it.marks[it.marks >= 0]], minlength=pools) for it in parts]
    )
    turns = rng.permutation(len(parts))[:, None]
    return np.asarray(used + (data.pool_sizes - used.sum(axis=0) + turns) // len(parts))


def glued(parts: Sequence[EncodedPlan]) -> EncodedPlan:
    return EncodedPlan(*map(np.concatenate, zip(*parts, strict=True)))
