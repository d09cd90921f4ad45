"""The arrays of the *further rules*: all but loads from the depot, one window, and a route's limits."""

from typing import Any, NamedTuple

import numpy as np

from ..primitives import Array

# The search is compiled twice, once with this constant off. So a day without such rules pays nothing.
FURTHER_RULES = True

NOBODY = -1

# A stop's part in a shipment.
NO_SHIPMENT = 0
PICKUP = 1
DROPOFF = 2

# Where a stop's goods are.
NO_GOODS = 0
AT_THE_DEPOT = 1
ON_BOARD = 2  # of a vehicle that is under way

# How a vehicle begins.
LOADING = 0
UNDER_WAY = 1  # it must reload before it can deliver what is at the depot
RETURNING = 2  # it must reload before any stop

STOP_RULES = np.dtype(
    [
        ("weight", np.int64),  # how much it matters that it is served; 0 if it is optional
        ("prize", np.float64),
        ("release", np.float64),
        ("setup", np.float64),  # added to its service, unless the vehicle is at its site already
        ("role", np.int32),
        ("partner", np.int32),  # the other end of its shipment
        ("needs", np.int32),  # its row in `RuleData.allowed`
        ("goods", np.int32),
        ("is_backhaul", np.int32),  # if so, it neither begins a route nor comes before another kind of stop
        ("first_window", np.int32),
        ("windows", np.int32),
    ],
    align=True,
)

KIND_RULES = np.dtype(
    [
        ("slowness", np.float64),  # travel times are multiplied by it
        ("duration_cost", np.float64),
        ("driving_cost", np.float64),
        ("task_cost", np.float64),
        ("most_driving", np.float64),
        ("latest_start", np.float64),
        ("loading", np.float64),  # before its start
        ("elapsed", np.float64),  # of its shift, at its start
        ("worked", np.float64),  # since its last rest, at its start
        ("most_work", np.float64),  # between two rests
        ("rest", np.float64),
        ("reload_time", np.float64),
        ("reload_ready", np.float64),
        ("reload_due", np.float64),
        ("reload_place", np.int64),
        ("most_trips", np.int64),
        ("most_stops", np.int64),
        ("state", np.int64),
        ("first_break", np.int64),
        ("breaks", np.int64),
    ],
    align=True,
)

BREAK = np.dtype(
    [
        ("earliest", np.float64),  # start
        ("latest", np.float64),
        ("length", np.float64),
        ("spared_until", np.float64),  # a route that is over by then needs none
        ("spared_from", np.float64),  # nor does one that begins so late
    ],
    align=True,
)


class RuleData(NamedTuple):
    stops: Array  # STOP_RULES [stop]
    kinds: Array  # KIND_RULES [kind]
    pickups: Array  # [stop, dimension]: what is taken on; below 0 at a shipment's dropoff
    cargo: Array  # [kind, dimension]: on board at its start, for no stop
    allowed: Array  # uint8 [needs, pool]
    windows: Array  # WINDOW: each stop's, in order. `ProblemData.windows` spans them
    breaks: Array  # BREAK: each kind's, in order
    sites: Array  # int32 [place]: equal for places at one position
    has_choices: Any  # int64, like the next: whether a route's times depend on a choice of windows or breaks
    is_balanced: Any
    least_longest: Any  # float64: no plan's longest shift is shorter


# A node, or a reload. The reload before a stop has that stop's number, counted on from the last node.
VISIT = np.dtype(
    [
        ("next", np.int32),
        ("previous", np.int32),
        ("place", np.int32),
        ("loading", np.int32),  # the visit with which its trip begins
        ("owed", np.int64),  # later stops whose goods are on board, and which a reload would cut off
        ("leg", np.float64),  # the distance to the next
        ("travel", np.float64),  # and the time
        ("release_up_to", np.float64),  # the latest of its trip's stops, up to this one
        ("release_onward", np.float64),  # and from this one on
    ],
    align=True,
)

# A `LoadSegment`, as it is kept.
LOAD = np.dtype([("delivery", np.float64), ("pickup", np.float64), ("peak", np.float64)], align=True)

# A `Schedule`, likewise.
SCHEDULE = np.dtype(
    [
        ("duration", np.float64),
        ("earliest", np.float64),
        ("latest", np.float64),
        ("worked", np.float64),
        ("taken", np.int64),
    ],
    align=True,
)
MOST_SCHEDULES = 16  # that are followed along a route

TOTALS = np.dtype(
    [
        ("duration", np.float64),
        ("unseen", np.float64),  # the part of that which its segments miss: breaks, and waits between windows
        ("idle", np.float64),  # the part that is neither driving nor service, and might be put to use
        ("driving", np.float64),
        ("shift", np.float64),
        ("trips", np.int64),
    ],
    align=True,
)


class RuleScratch(NamedTuple):
    """What a `WorkingPlan` needs beside its nodes. Its segments then belong to visits."""

    reloads: Array  # uint8 [stop]: whether the vehicle reloads before it
    visits: Array  # VISIT [visit]
    in_trip: Array  # SEGMENT [visit]: from leaving the depot
    load_up_to: Array  # LOAD [visit * dimensions + dimension]: within its trip, like the next
    load_onward: Array
    totals: Array  # TOTALS [route]
    schedules: Array  # SCHEDULE [2 * MOST_SCHEDULES]: up to one visit, and up to the next
