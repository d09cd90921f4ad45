"""Orders as the arrays that the kernel reads, and plans as its rows of stops and marks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from antgpu.errors import InputError
from antgpu.kernels.dispatch import tables
from antgpu.kernels.dispatch.tables import FOLLOWS, FORBIDDEN, KIND, NOWHERE, UNSERVED, Geography, ProblemData
from antgpu.places.distances import EARTH_KM, GLOBE, PLANE, unit_vectors
from antgpu.routing.dispatch.check import length_of
from antgpu.routing.dispatch.orders import ROUNDINGS, Floats, IndexedRoute, Orders, rounded
from antgpu.routing.dispatch.rule_encoding import BasedVehicle, idle_cost, loosened, record, rule_data
from antgpu.routing.dispatch.vehicles import Vehicle

NEIGHBOURS = 100
MOST_KINDS = 10_000
MOST_TABULATED = 1500  # places on the globe, whose distances are slow to work out
ROWS_AT_ONCE = 256
PIVOTS = 8


class EncodedPlan(NamedTuple):
    """A plan, or a part of one, as the kernel has it."""

    stops: NDArray[np.int32]
    marks: NDArray[np.int16]

    @property
    def numbers(self) -> NDArray[np.int32]:
        """The stops, whether or not they follow a reload."""
        return np.maximum(self.stops, ~self.stops)

    @property
    def waiting(self) -> NDArray[np.int32]:
        return self.stops[self.marks == UNSERVED]


@dataclass(frozen=True, eq=False)
class PlanEncoding:
    data: ProblemData
    place_of: NDArray[np.intp]  # the user's index of each of the kernel's places
    rows_of: Sequence[Sequence[int]]  # the fleet's rows in each pool
    kinds: Sequence[BasedVehicle]
    orders: Orders

    @property
    def size(self) -> int:
        return len(self.data.demands)

    def required_among(self, stops: NDArray[np.int32]) -> int:
        return int(np.count_nonzero(weights_in(self.data)[stops]))

    def _vehicles_in(self, pool: int) -> Iterator[int]:
        for row in self.rows_of[pool]:
            yield from [row] * min(self.size, self.orders.fleet[row].available or self.size)

    def _places(self, kind: BasedVehicle, entries: Sequence[int]) -> Iterator[int]:
        for entry in entries:
            if entry < 0:
                yield self.orders.reload_depot(self.orders.fleet[kind.row], kind.depot)
            yield int(self.place_of[max(entry, ~entry)])

    def decode(self, encoded: EncodedPlan) -> list[IndexedRoute]:
        """In the order of the fleet. Vehicles that are alike are used from the top."""
        vehicles = [self._vehicles_in(pool) for pool in range(len(self.rows_of))]
        firsts = np.flatnonzero(encoded.marks != FOLLOWS)
        routes = []
        for mark, stops in zip(encoded.marks[firsts], np.split(encoded.stops, firsts[1:]), strict=True):
            if mark != UNSERVED:
                kind = self.kinds[mark]
                places = list(self._places(kind, stops.tolist()))
                routes.append(IndexedRoute(next(vehicles[kind.pool]), kind.depot, places))
        return sorted(routes)

    def _in_order_of_need(self, stops: NDArray[np.intp]) -> list[int]:
        """The first plan takes them from the end."""
        if not self.data.rules:
            return list(stops)
        rules = self.data.rules.stops[stops]
        return list(stops[np.lexsort((-rules["is_backhaul"], rules["weight"]))])

    def encode(self, routes: Sequence[IndexedRoute]) -> EncodedPlan:
        """The stops that no route has are unserved."""
        number_of = np.argsort(self.place_of).tolist()
        pool_of = {row: pool for pool, rows in enumerate(self.rows_of) for row in rows}
        kind_of = {(kind.pool, kind.depot): at for at, kind in enumerate(self.kinds)}
        stops: list[int] = []
        marks: list[int] = []
        is_depot = self.orders.is_depot
        for route in routes:
            own = [
                ~number_of[place] if before is not None and is_depot(before) else number_of[place]
                for before, place in pairwise([None, *route.stops])
                if place is not None and not is_depot(place)
            ]
            stops += own
            marks += [kind_of[pool_of[route.vehicle], route.depot], *[FOLLOWS] * (len(own) - 1)]
        others = self._in_order_of_need(np.setdiff1d(np.arange(self.size), [max(it, ~it) for it in stops]))
        return EncodedPlan(
            np.array(stops + others, np.int32), np.array(marks + [UNSERVED] * len(others), np.int16)
        )


def weights_in(data: ProblemData) -> NDArray[np.int64]:
    """What each stop adds to a `PlanScore` if it is not served."""
    return data.rules.stops["weight"] if data.rules else np.broadcast_to(np.int64(1), len(data.demands))


def _points(orders: Orders) -> Floats | None:
    """In space, if the kernel can work the distances out."""
    places = orders.places
    if places.metric == GLOBE:
        return unit_vectors(np.radians(places.values))
    if places.metric == PLANE:
        return np.pad(places.values * orders.detour, ((0, 0), (0, 3 - places.values.shape[1])))
    return None


def _flat(matrix: Floats, place_of: NDArray[np.intp]) -> Floats:
    flat = matrix[np.ix_(place_of, place_of)].astype(np.float64, copy=False).ravel()
    return np.minimum(flat, FORBIDDEN, out=flat)


def _geography(orders: Orders, place_of: NDArray[np.intp]) -> Geography:
    places = orders.places
    points = _points(orders)
    metric = tables.SPHERE if places.metric == GLOBE else tables.PLANE
    distances = np.empty(0)
    if points is None or (metric == tables.SPHERE and len(place_of) <= MOST_TABULATED):
        metric = tables.MATRIX
        matrix = places.values if places.is_matrix else places.tabulated().values
        distances = _flat(
            rounded(matrix * orders.detour if orders.detour != 1 else matrix, orders.rounding), place_of
        )
    steps, bias = ROUNDINGS[orders.rounding]
    return Geography(
        points=np.zeros((len(place_of), 3)) if points is None else points[place_of],
        distances=distances,
        times=np.empty(0) if orders.times is None else _flat(orders.times, place_of),
        metric=np.int64(metric),
        radius=np.float64(EARTH_KM * orders.detour),
        steps=np.float64(steps),
        bias=np.float64(bias),
        pace=np.float64(orders.pace or orders.is_balanced),  # with no speed, lengths are balanced
        is_symmetric=np.int64(not places.is_directed),
    )


def _neighbours(geography: Geography, stops: int) -> NDArray[np.int32]:
    width = min(NEIGHBOURS, stops - 1)
    if not width:
        return np.empty((stops, 0), np.int32)
    if geography.metric != tables.MATRIX:
        points = geography.points[:stops]
        # The tree is quadratic on equal points, and would give them all the same neighbours.
        jitter = np.random.default_rng(0).random(points.shape) * 1e-9 * (np.ptp(points) or 1)
        tree = KDTree(points - points.min(axis=0) + jitter)
        return np.asarray(tree.query(tree.data, range(2, width + 2))[1], np.int32)
    matrix = geography.distances.reshape(len(geography.points), -1)[:stops, :stops]
    parts = []
    for first in range(0, stops, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        both_ways = np.minimum(matrix[rows], matrix[:, rows].T)
        np.fill_diagonal(both_ways[:, rows], np.inf)
        parts.append(both_ways.argsort(axis=1, kind="stable")[:, :width].astype(np.int32))
    return np.concatenate(parts)


def _orderings(orders: Orders, stops: NDArray[np.intp]) -> NDArray[np.float32]:
    """A key that is listed twice is used twice as often."""
    away = np.min([orders.distances(np.full_like(stops, depot), stops) for depot in orders.depots], axis=0)
    demands = np.maximum(orders.deliveries[stops], orders.collections[stops])
    bulk = (demands / np.where(demands.any(axis=0), demands.mean(axis=0), 1)).sum(axis=1)
    keys = [away, -away, -away, -bulk, -bulk, -bulk]
    if np.isfinite(orders.due[stops]).any():
        keys += [orders.due[stops] - orders.ready[stops], orders.ready[stops], -orders.due[stops]]
    if orders.priorities is not None:
        keys += [-orders.priorities[stops]] * 3
    if orders.prizes is not None:  # the stops that must be served, and then the richest
        keys += [np.where(orders.prizes[stops], -orders.prizes[stops], -np.inf)] * 3
    return np.clip(keys, -FORBIDDEN, FORBIDDEN).astype(np.float32)


def _pools(orders: Orders) -> list[list[int]]:
    alike: dict[Vehicle, list[int]] = {}
    for row, vehicle in enumerate(orders.fleet):
        if orders.can_work(vehicle):
            alike.setdefault(vehicle.kind(), []).append(row)
    return list(alike.values())


def _kind(orders: Orders, based: BasedVehicle, number_of: NDArray[np.intp]) -> tuple:
    vehicle = orders.fleet[based.row]
    earliest_start, latest_end = orders.hours_of(vehicle, based.depot)
    start, *ends = orders.places_along(IndexedRoute(based.row, based.depot, []))
    fields = {
        "start": number_of[start],
        "end": number_of[ends[0]] if ends else NOWHERE,
        "pool": based.pool,
        "fixed_cost": idle_cost(orders, based),
        "distance_cost": vehicle.distance_cost,
        "most_distance": loosened(vehicle.most_distance) - length_of(vehicle.past),
        "most_duration": loosened(orders.longest_time_away(vehicle, based.depot)),
        "earliest_start": earliest_start,
        "latest_end": loosened(latest_end),
    }
    return record(fields, KIND)


def _near_ones_together(orders: Orders) -> NDArray[np.intp]:
    """The stops in an order that keeps memory close, and fills a first plan's routes with neighbours."""
    stops = orders.open_stops
    points = _points(orders)
    if points is None:  # a stop's distances from a few others stand in for its position
        pivots = stops[:: 1 + len(stops) // PIVOTS]
        away = np.column_stack([orders.distances(np.full_like(stops, pivot), stops) for pivot in pivots])
        return stops[KDTree(np.minimum(away, FORBIDDEN), leafsize=2).indices]
    return stops[KDTree(points[stops], leafsize=2).indices]


def encode(orders: Orders) -> PlanEncoding:
    """For one stop or more, and a vehicle that can work."""
    stops = _near_ones_together(orders)
    done = np.setdiff1d(orders.stops, stops)
    place_of = np.concatenate([stops, orders.depots, done]).astype(np.intp)
    number_of = np.argsort(place_of)
    rows_of = _pools(orders)
    kinds = [
        BasedVehicle(pool, rows[0], depot)
        for pool, rows in enumerate(rows_of)
        for depot in orders.depots_of(orders.fleet[rows[0]])
    ]
    if len(kinds) > MOST_KINDS:
        raise InputError(
            f"the limit is {MOST_KINDS:,} pairs of a kind of vehicle and a depot, not {len(kinds):,}"
        )
    counts = [sum(orders.fleet[row].available or len(stops) for row in rows) for rows in rows_of]
    windows = np.zeros(len(stops), tables.WINDOW)
    windows["ready"] = orders.ready[stops]
    windows["due"] = loosened(orders.due[stops])
    windows["service"] = orders.service[stops]
    geography = _geography(orders, place_of)
    data = ProblemData(
        geography=geography,
        neighbours=_neighbours(geography, len(stops)),
        demands=orders.deliveries[stops],
        windows=windows,
        orderings=_orderings(orders, stops),
        kinds=np.array([_kind(orders, kind, number_of) for kind in kinds], KIND),
        capacities=loosened(np.array([orders.fleet[kind.row].capacities for kind in kinds], np.float64)),
        pool_sizes=np.minimum(counts, len(stops)).astype(np.int64),
        is_timed=np.int64(orders.has_time_rules or orders.times is not None or orders.is_balanced),
        rules=rule_data(orders, place_of, kinds) if orders.has_further_rules else (),
    )
    return PlanEncoding(data, place_of, rows_of, kinds, orders)
