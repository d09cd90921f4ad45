"""Cutting a plan into parts that can be improved side by side: each has routes that lie together."""

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.dispatch.tables import FOLLOWS, MATRIX, UNSERVED, Task
from antgpu.routing.dispatch.encoding import Layout

Indices = NDArray[np.intp]


def _leanings(task: Task, stops: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.float64]:
    """How much nearer each stop is to one of two random ones than to the other."""
    geography = task.geography
    poles = rng.choice(stops, 2)
    if geography.metric == MATRIX:
        first, second = geography.distances[poles[:, None].astype(np.intp) * len(geography.points) + stops]
        return np.asarray(first - second)
    points = geography.points
    return np.asarray((points[stops] * (points[poles[0]] - points[poles[1]])).sum(axis=1))


def _halved(task: Task, layout: Layout, share: float, rng: np.random.Generator) -> list[Layout]:
    """The first has about this share of the stops. An unserved stop counts as a route."""
    if not len(layout.stops):
        return [layout, layout]
    route_of = np.cumsum(layout.marks != FOLLOWS) - 1
    sizes = np.bincount(route_of)
    order = np.argsort(np.bincount(route_of, _leanings(task, layout.stops, rng)) / sizes, kind="stable")
    is_first = np.zeros(len(sizes), bool)
    is_first[order] = np.cumsum(sizes[order]) - sizes[order] / 2 <= share * len(route_of)
    return [
        Layout(layout.stops[side], layout.marks[side]) for side in (is_first[route_of], ~is_first[route_of])
    ]


def cut(task: Task, layout: Layout, count: int, rng: np.random.Generator) -> list[Layout]:
    if count == 1:
        return [layout]
    first, second = _halved(task, layout, count // 2 / count, rng)
    return cut(task, first, count // 2, rng) + cut(task, second, count - count // 2, rng)


def shared_fleet(task: Task, parts: list[Layout], rng: np.random.Generator) -> NDArray[np.int64]:
    """As [part, pool]: each keeps the vehicles that it uses, and the spare ones are dealt out."""
    pools = len(task.pool_sizes)
    used = np.array(
        [np.bincount(task.kinds["pool"][it.marks[it.marks >= 0]], minlength=pools) for it in parts]
    )
    turns = rng.permutation(len(parts))[:, None]
    return np.asarray(used + (task.pool_sizes - used.sum(axis=0) + turns) // len(parts))


def glued(parts: list[Layout]) -> Layout:
    return Layout(*map(np.concatenate, zip(*parts, strict=True)))


def unserved_in(layout: Layout) -> int:
    return int(np.count_nonzero(layout.marks == UNSERVED))
