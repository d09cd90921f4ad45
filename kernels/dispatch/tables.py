"""The arrays that a search for vehicle routes reads and writes. Distances, times and loads are float64."""

from typing import Any, NamedTuple

import numpy as np

from ..primitives import Array, Record

# How a distance is found.
PLANE = 0
SPHERE = 1
MATRIX = 2

NOWHERE = -1  # as a place: where an open route ends, at no distance from any other
FORBIDDEN = 1e30  # as a distance or a time

# A plan is its stops in order. One that follows a reload is listed as its complement, `~stop`.
# Each has a mark: the kind of vehicle if it begins a route, or one of these.
FOLLOWS = -1
UNSERVED = -2

# As a stop's route. Real routes are numbered from 1.
ELSEWHERE = 0  # another search has it
WAITING = -1
REMOVED = -2


class Geography(NamedTuple):
    points: Array  # [place, 3]
    distances: Array  # [place * places + place], under MATRIX
    times: Array  # likewise; empty if times follow from distances
    metric: Any  # int64
    radius: Any  # of the SPHERE
    steps: Any  # to a unit, to which a distance is rounded down; or 0
    bias: Any  # added before rounding
    pace: Any  # the time for a unit of distance
    is_symmetric: Any  # int64


WINDOW = np.dtype([("ready", np.float64), ("due", np.float64), ("service", np.float64)], align=True)

# Vehicles that are alike and have one depot. Kinds that differ only in the depot may share a pool.
KIND = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("pool", np.int64),
        ("fixed_cost", np.float64),
        ("distance_cost", np.float64),
        ("most_distance", np.float64),
        ("most_duration", np.float64),
        ("earliest_start", np.float64),
        ("latest_end", np.float64),
    ],
    align=True,
)


class ProblemData(NamedTuple):
    """The stops come first among the places, and then the depots."""

    geography: Geography
    neighbours: Array  # int32 [stop, k]: other stops, nearest first
    demands: Array  # [stop, dimension]
    windows: Array  # WINDOW [stop]
    orderings: Array  # float32 [ordering, stop]: keys by which stops may be put back
    kinds: Array  # KIND [kind]
    capacities: Array  # [kind, dimension]
    pool_sizes: Array  # int64 [pool]
    is_timed: Any  # int64
    rules: Any  # `RuleData`; or (), without further rules


# A stop, or one of a route's two ends.
NODE = np.dtype(
    [
        ("next", np.int32),
        ("previous", np.int32),
        ("route", np.int32),
        ("place", np.int32),
        ("leg", np.float64),  # the distance to the next
        ("travel", np.float64),  # and the time
    ],
    align=True,
)

# A `DurationSegment`, as it is kept.
SEGMENT = np.dtype([("duration", np.float64), ("earliest", np.float64), ("latest", np.float64)], align=True)

ROUTE = np.dtype(
    [
        ("length", np.float64),
        ("cost", np.float64),
        ("saved_in", np.int64),  # the last round that changed it
        ("tried_for", np.int64),  # the last insertion that looked at it
        ("kind", np.int32),
        ("size", np.int32),
        ("rank", np.int32),  # its index in `WorkingPlan.ranking`
        ("is_broken", np.int32),
    ],
    align=True,
)

COUNTERS = np.dtype(
    [
        ("routes", np.int64),  # in use
        ("waiting", np.int64),
        ("removed", np.int64),
        ("saved_routes", np.int64),
        ("saved_stops", np.int64),
        ("saved_cost", np.float64),
        ("round", np.int64),
        ("insertion", np.int64),
        ("is_guessing", np.int64),  # whether insertions are judged by their segments alone
        ("shortfall", np.int64),  # the weights of the waiting stops, under further rules
        ("forgone", np.float64),  # and their prizes
        ("target", np.float64),  # the shift past which a balanced search charges overtime
        ("overtime_rate", np.float64),
        ("overtime_scale", np.float64),  # the excess at which the charge has doubled
        ("saved_overtime", np.float64),
    ],
    align=True,
)

SAVED_ROUTE = np.dtype([("route", np.int32), ("kind", np.int32), ("size", np.int32)], align=True)


class WorkingPlan(NamedTuple):
    """A plan that is being worked on. As a slot's scratch they are tables; a kernel has its own columns."""

    nodes: Array  # NODE [stop], then two for each route
    up_to: Array  # SEGMENT [node]: from its route's start
    onward: Array  # SEGMENT [node]: to its route's end
    routes: Array  # ROUTE [route]
    loads: Array  # [route * dimensions + dimension]
    ranking: Array  # int32: the routes in use, then the others
    spare: Array  # int64 [pool]: vehicles that are not in use
    waiting: Array  # int32: the stops that no route has
    absences: Array  # int32 [stop]: how often it was left waiting
    removed: Array  # int32: the stops that this round has to place
    keys: Array  # float32: for sorting those
    saved_routes: Array  # SAVED_ROUTE: as they were before this round
    saved_stops: Array  # int32: their stops, one route after another
    counters: Record
    rules: Any  # `RuleScratch`, or ()


class StoredPlans(NamedTuple):
    """A row for each search."""

    stops: Array  # int32 [search, stop]
    marks: Array  # int16 [search, stop]
    cost: Array
    longest: Array  # shift, if the plan is to be balanced


class Subproblems(NamedTuple):
    """A row for each search: a plan, or a part of one. The kernel changes it in place."""

    sizes: Array  # int64: the stops in its plan
    spare: Array  # int64 [search, pool]: the vehicles that it may use, those in its plan included
    rounds: Array  # int64: to run
    latest: StoredPlans
    best: StoredPlans  # that it passed
