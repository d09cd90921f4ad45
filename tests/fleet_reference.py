"""Small days with random combinations of rules, and their best plans by brute force.

Every time is a whole number, so each way to leave, wait and rest can be listed, with no code of antgpu's.
"""

import math
import random
from functools import cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

STOP_RULES = "pickups", "shipments", "skills", "ties", "priorities", "prizes", "windows", "releases"
RULES = *STOP_RULES, "trips", "breaks", "rests", "hourly", "speeds", "stops", "durations", "balance"
RELOAD = 0  # the depot's row
LAST_LEAVING = 70


class Day(NamedTuple):
    stops: list  # of dicts, the depot first
    fleet: list
    lengths: np.ndarray
    balance: bool

    def options(self):
        def written(windows):
            return ", ".join(f"{ready}-{due}" for ready, due in windows)

        stops = [it | {"window": written(it["window"])} for it in self.stops]
        fleet = [it | {"break window": written(it["break window"])} for it in self.fleet]
        for row in fleet:  # the table's times are minutes, since one of them says so
            row["shift end (min)"] = row.pop("shift end")
            row["break after (min)"] = row.pop("break after")
            row["break (min)"] = row.pop("break")
            row["break window (min)"] = row.pop("break window")
            row["max duration (min)"] = row.pop("max duration")
        for row in stops:
            row["window (min)"] = row.pop("window")
            row["release (min)"] = row.pop("release")
        return {"stops": stops, "fleet": fleet, "matrix": self.lengths, "balance": self.balance}


def _stop(dice, rules, name):
    def maybe(rule, value, otherwise=None):
        return value if rule in rules and dice.random() < 0.5 else otherwise

    opens = dice.randint(0, 30)
    first = opens, opens + dice.randint(2, 25)
    reopens = first[1] + dice.randint(5, 25)
    windows = maybe("windows", [first, (reopens, reopens + dice.randint(0, 15))])
    return {
        "id": name,
        "demand": dice.randint(0, 6),
        "pickup": maybe("pickups", dice.randint(1, 6)),
        "window": windows or [first] * (dice.random() < 0.3),
        "service": dice.randint(0, 4),
        "release": maybe("releases", dice.randint(1, 30)),
        "skills": maybe("skills", dice.choice("pq")),
        "vehicle": maybe("ties", dice.choice(["V0", "V1", None])),
        "priority": maybe("priorities", dice.randint(1, 2)),
        "prize": maybe("prizes", dice.randint(1, 40)),
        "type": None,
        "shipment": None,
    }


def _vehicle(dice, rules, name):
    def maybe(rule, value, otherwise=None):
        return value if rule in rules and dice.random() < 0.75 else otherwise

    opens = dice.randint(5, 30)
    window = maybe("breaks", [(opens, opens + dice.randint(6, 14))], [])
    most_work = None if window else maybe("rests", dice.randint(8, 25))
    return {
        "name": name,
        "capacity": dice.randint(5, 12),
        "skills": dice.choice(["p", "q", "p, q"]),
        "shift end": dice.randint(50, 110),
        "max duration": maybe("durations", dice.randint(25, 60)),
        "returns": dice.choice(["yes", "yes", "no"]),
        "trips": maybe("trips", dice.randint(2, 3), 1),
        "reload time": dice.randint(0, 5),
        "break": dice.randint(2, 6) if window or most_work else None,
        "break window": window,
        "break after": most_work,
        "max stops": maybe("stops", dice.randint(1, 3)),
        "speed": maybe("speeds", 30, 60),
        "fixed cost": dice.randint(0, 10),
        "cost per hour": maybe("hourly", dice.choice([30, 60, 120]), 0),
    }


def random_day(seed):
    dice = random.Random(seed)
    rules = set(dice.sample(RULES, dice.randint(2, 7)))
    size = dice.randint(2, 4)
    depot = dict.fromkeys(_stop(dice, (), "")) | {"id": "Depot", "window": [], "service": dice.randint(0, 3)}
    stops = [depot, *(_stop(dice, rules, f"s{number}") for number in range(size))]
    if "shipments" in rules:
        shared = {"shipment": "parcel", "demand": dice.randint(1, 6), "pickup": None, "release": None}
        stops[1] |= shared | {"type": "pickup"}
        stops[2] |= shared | {"type": "delivery", "prize": None, "priority": stops[1]["priority"]}
    lengths = np.array([[dice.randint(1, 12) * (a != b) for b in range(size + 1)] for a in range(size + 1)])
    return Day(stops, [_vehicle(dice, rules, f"V{row}") for row in range(2)], lengths, "balance" in rules)


class Moment(NamedTuple):
    left: int  # when the vehicle left the depot
    time: int
    worked: int  # since the last rest
    has_had_break: bool


def _after_driving(vehicle, moment, minutes):
    """Every way to drive so long, with breaks at any whole minute."""
    moments = {moment}
    for minute in range(minutes + 1):
        for it in list(moments):
            if vehicle["break after"] and (minute == minutes or it.worked == vehicle["break after"]):
                moments.add(it._replace(time=it.time + vehicle["break"], worked=0))
            for opens, closes in vehicle["break window"] if not it.has_had_break else ():
                if (end := max(it.time, opens) + vehicle["break"]) <= closes:
                    moments.add(it._replace(time=end, has_had_break=True))
        if minute < minutes:
            moments = _after_working(vehicle, moments, 1)
    return moments


def _after_working(vehicle, moments, minutes):
    counted = minutes if vehicle["break after"] else 0
    later = {it._replace(time=it.time + minutes, worked=it.worked + counted) for it in moments}
    return {it for it in later if it.worked <= (vehicle["break after"] or 0)}


def _trips(calls):
    trips = [[]]
    for call in calls:
        trips.append([]) if call == RELOAD else trips[-1].append(call)
    return trips


def _shortest_shift(day, vehicle, calls, path):
    loading = day.stops[0]["service"]
    releases = [max(day.stops[it]["release"] or 0 for it in trip) for trip in _trips(calls)]
    moments = {
        Moment(
            time,
            time,
            loading if vehicle["break after"] else 0,
            all(time >= it[1] for it in vehicle["break window"]),
        )
        for time in range(releases.pop(0) + loading, LAST_LEAVING)
    }
    for turn, place in enumerate(path[1:]):
        minutes = day.lengths[path[turn], place] * 60 // vehicle["speed"]
        moments = {later for it in moments for later in _after_driving(vehicle, it, minutes)}
        if turn < len(calls):
            stop = day.stops[place]
            windows = [(releases.pop(0), math.inf)] if place == RELOAD else stop["window"] or [(0, math.inf)]
            begun = {it._replace(time=max(it.time, a)) for it in moments for a, b in windows if it.time <= b}
            moments = _after_working(
                vehicle, begun, vehicle["reload time"] if place == RELOAD else stop["service"]
            )
        moments = {it for it in moments if it.time <= vehicle["shift end"]}
    if vehicle["returns"] == "no":
        moments = {later for it in moments for later in _after_driving(vehicle, it, 0)}
    shifts = [
        it.time - it.left + loading
        for it in moments
        if it.time <= vehicle["shift end"] and (it.has_had_break or it.time <= vehicle["break window"][0][0])
    ]
    return min(shifts, default=math.inf)


def _keeps_loads(day, vehicle, trip):
    stops = [day.stops[it] for it in trip]
    if [it["type"] for it in stops if it["shipment"]] not in ([], ["pickup", "delivery"]):
        return False
    load = sum(it["demand"] for it in stops if not it["shipment"])
    loads = [load]
    for stop in stops:
        load += stop["demand"] if stop["type"] == "pickup" else (stop["pickup"] or 0) - stop["demand"]
        loads.append(load)
    return max(loads) <= vehicle["capacity"]


def shift_and_cost(day, vehicle, calls):
    """None if the route breaks a rule."""
    trips = _trips(calls)
    stops = [day.stops[it] for trip in trips for it in trip]
    if len(trips) > vehicle["trips"] or len(stops) > (vehicle["max stops"] or math.inf):
        return None
    if any(
        (it["skills"] or "") not in vehicle["skills"] or it["vehicle"] not in (None, vehicle["name"])
        for it in stops
    ):
        return None
    if not all(_keeps_loads(day, vehicle, trip) for trip in trips):
        return None
    path = [0, *calls, *[0] * (vehicle["returns"] == "yes")]
    shift = _shortest_shift(day, vehicle, calls, path)
    if shift > (vehicle["max duration"] or 1e9):
        return None
    length = day.lengths[path[:-1], path[1:]].sum()
    return shift, vehicle["fixed cost"] + length + vehicle["cost per hour"] * shift / 60


def _routes_through(group, most_trips):
    for order in permutations(group):
        for reloads in product([False, True], repeat=len(order) - 1):
            if sum(reloads) < most_trips:
                pairs = zip([False, *reloads], order, strict=True)
                yield [call for reload, stop in pairs for call in [RELOAD] * reload + [stop]]


def standing(day, served, figures):
    """Lower is better: the required stops that are left, by priority; the longest shift; and the cost."""
    left = [stop for number, stop in enumerate(day.stops) if number and number not in served]
    parcel_prize = day.stops[1]["prize"] if day.stops[1]["shipment"] else None
    required = [it for it in left if not (parcel_prize if it["shipment"] else it["prize"])]
    by_priority = [sum((it["priority"] or 0) == level for it in required) for level in (2, 1, 0)]
    longest = max((shift for shift, _ in figures), default=0) if day.balance else 0
    return *by_priority, longest, sum(cost for _, cost in figures) + sum(it["prize"] or 0 for it in left)


def best_standing(day):
    @cache
    def figures(row, group):
        """Each vehicle's ways to serve these stops."""
        routes = _routes_through(group, day.fleet[row]["trips"]) if group else ()
        found = {shift_and_cost(day, day.fleet[row], calls) for calls in routes} - {None}
        return [[it] for it in found] if group else [[]]

    def groups(stops):
        return [group for count in range(len(stops) + 1) for group in combinations(stops, count)]

    everyone = range(1, len(day.stops))
    return min(
        standing(day, first + second, one + other)
        for first in groups(everyone)
        for second in groups([it for it in everyone if it not in first])
        for one, other in product(figures(0, first), figures(1, second))
    )
