"""VRPLIB files, also in PyVRP's dialect for fleets, and Solomon's own layout."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from antgpu.errors import InputError
from antgpu.io.tabular.numbers import is_number
from antgpu.places.distances import PLANE
from antgpu.places.places import MOST_POINTS, places_at
from antgpu.places.readers.tsplib import ROUTING_KINDS, TsplibFile, places_in
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.readers.formats import not_negative, with_tasks
from antgpu.routing.dispatch.vehicles import ANY_NUMBER, TIE, Vehicle
from antgpu.text import listed

# For each field of a vehicle, the keywords that give it. With _SECTION, the last has a line a vehicle.
VEHICLE_KEYWORDS = {
    "most_distance": ("DISTANCE", "VEHICLES_MAX_DISTANCE"),
    "most_duration": ("VEHICLES_MAX_DURATION",),
    "fixed_cost": ("VEHICLES_FIXED_COST",),
    "distance_cost": ("VEHICLES_UNIT_DISTANCE_COST",),
}
PLAIN_KEYWORDS = {
    "NAME",
    "COMMENT",
    "TYPE",
    "DIMENSION",
    "VEHICLES",
    "CAPACITY",
    "SERVICE_TIME",
    "BEST_KNOWN",
}
PLAIN_KEYWORDS |= {
    "EDGE_WEIGHT_TYPE",
    "EDGE_WEIGHT_FORMAT",
    "NODE_COORD_TYPE",
    "DISPLAY_DATA_TYPE",
    "VEHICLES_MAX_RELOADS",
}
PLAIN_SECTIONS = {
    "NODE_COORD",
    "EDGE_WEIGHT",
    "DISPLAY_DATA",
    "DEMAND",
    "DEPOT",
    "TIME_WINDOW",
    "SERVICE_TIME",
}
PLAIN_SECTIONS |= {
    "CAPACITY",
    "VEHICLES_DEPOT",
    "VEHICLES_RELOAD_DEPOT",
    "VEHICLES_MAX_RELOADS",
    "VEHICLES_ALLOWED_CLIENTS",
}
PLAIN_SECTIONS |= {"LINEHAUL", "BACKHAUL", "PRIZE", "RELEASE_TIME", "PICKUP_AND_DELIVERY"}
TASK_COLUMNS = 6
SOLOMON_COLUMNS = 7


def _refuse_unknown_rules(document: TsplibFile) -> None:
    if (kind := document.word("TYPE", "CVRP")) not in (*ROUTING_KINDS, "TSP", "ATSP"):
        raise InputError(f"TYPE {kind} has rules that are not kept: the types are {', '.join(ROUTING_KINDS)}")
    of_vehicles = {keyword for keywords in VEHICLE_KEYWORDS.values() for keyword in keywords}
    known_sections = PLAIN_SECTIONS | {keywords[-1] for keywords in VEHICLE_KEYWORDS.values()}
    for section in document.sections:
        if section.removesuffix("_SECTION") not in known_sections:
            raise InputError(f"{section} states a rule that is not kept: remove it to plan without that rule")
    if strays := sorted(document.values.keys() - PLAIN_KEYWORDS - of_vehicles):
        raise InputError(f"{listed(strays)} is not known, and may state a rule: remove it to plan without it")
    for line, text in document.stray_lines.items():
        raise InputError(
            f"{text[:60]!r} is not known, and may state a rule: remove it to plan without it", line=line
        )
    for keyword in sorted(document.values):
        if f"{keyword}_SECTION" in document:
            raise InputError(f"there is both a {keyword} and a {keyword}_SECTION: remove one")


def _numbers(document: TsplibFile, keyword: str, count: int) -> list[float] | None:
    """A remark may follow them."""
    if not (words := document.values.get(keyword, "").split()):
        return None
    try:
        numbers = np.array([words[0], *takewhile(is_number, words[1:])], np.float64).reshape(count)
    except ValueError:
        expected = "a number" if count == 1 else f"{count} numbers, one for each load"
        raise InputError(f"{keyword} must be {expected}, not {document.values[keyword][:60]!r}") from None
    return list(map(float, not_negative(numbers, keyword)))


def _keyword(document: TsplibFile, keyword: str) -> float | None:
    numbers = _numbers(document, keyword, 1)
    return numbers[0] if numbers else None


def _table(document: TsplibFile, name: str, ids: Sequence[object], width: int | None = 1) -> Floats | None:
    """A section's rows in the order of the ids, without them. A width of None takes any."""
    section = f"{name}_SECTION"
    if section not in document:
        return None
    columns = 1 + (width or max(1, round(len(document.numbers(section)) / len(ids)) - 1))
    table = document.numbers(section, len(ids) * columns).reshape(len(ids), -1)
    row_of = {number: row for row, number in enumerate(table[:, 0].tolist())}
    if missing := [id_ for id_ in ids if id_ not in row_of]:
        raise InputError(f"{section} has no line for number {missing[0]}")
    return not_negative(table[[row_of[id_] for id_ in ids], 1:], f"a value in {section}")


def _depots(numbers: Sequence[float], ids: Sequence[object]) -> list[int]:
    place_of = {id_: place for place, id_ in enumerate(ids)}
    if strays := [number for number in numbers if number not in place_of]:
        raise InputError(f"the depot {strays[0]:g} is not a node")
    return [place_of[number] for number in numbers]


def _vehicle_count(document: TsplibFile) -> int | None:
    count = _keyword(document, "VEHICLES")
    if count is not None and not (count.is_integer() and 1 <= count <= MOST_POINTS):
        raise InputError(f"VEHICLES must be a whole number from 1 to {MOST_POINTS:,}, not {count:g}")
    return None if count is None else int(count)


def _lists(document: TsplibFile, name: str, count: int) -> list[list[float]] | None:
    """What a section lists for each vehicle."""
    if f"{name}_SECTION" not in document:
        return None
    lists = {number: others for number, *others in document.lines(f"{name}_SECTION")}
    if missing := [number for number in range(1, count + 1) if number not in lists]:
        raise InputError(f"{name}_SECTION has no line for number {missing[0]}")
    return [lists[number] for number in range(1, count + 1)]


def _reloading(document: TsplibFile, ids: Sequence[object], count: int) -> dict[str, list[Any]]:
    """As in PyVRP, a vehicle with no depot to reload at makes one trip."""
    depots = _lists(document, "VEHICLES_RELOAD_DEPOT", count) or [[]] * count
    if any(own[1:] for own in depots):
        raise InputError("VEHICLES_RELOAD_DEPOT_SECTION may give a vehicle only one depot")
    table = _table(document, "VEHICLES_MAX_RELOADS", range(1, count + 1))
    stated = _keyword(document, "VEHICLES_MAX_RELOADS")
    reloads = [ANY_NUMBER if stated is None else stated] * count if table is None else table[:, 0].tolist()
    return {
        "reload_depot": [_depots(own, ids)[0] if own else None for own in depots],
        "most_trips": [
            int(min(ANY_NUMBER, most + 1)) if own else 1 for own, most in zip(depots, reloads, strict=True)
        ],
    }


def _with_allowed_clients(orders: Orders, document: TsplibFile) -> Orders:
    """Each set of vehicles that some client allows is a skill."""
    if not (lists := _lists(document, "VEHICLES_ALLOWED_CLIENTS", len(orders.fleet))):
        return orders
    clients = list(map(set, lists))
    allowed = [tuple(row for row, own in enumerate(clients) if id_ in own) for id_ in orders.places.ids]
    skill_of = {
        rows: f"{TIE}one of the {len(rows)} vehicles that may serve {orders.places.ids[stop]}"
        for stop in orders.stops[::-1].tolist()
        if len(rows := allowed[stop]) < len(orders.fleet)
    }
    fleet = [
        vehicle._replace(skills=tuple(skill for rows, skill in skill_of.items() if row in rows))
        for row, vehicle in enumerate(orders.fleet)
    ]
    skills = [
        (skill_of[it],) if it in skill_of and not orders.is_depot(at) else () for at, it in enumerate(allowed)
    ]
    return replace(orders, fleet=fleet, skills=skills)


def _with_further_rules(orders: Orders, document: TsplibFile) -> Orders:
    ids = orders.places.ids

    def of_stops(name: str) -> Floats | None:
        table = _table(document, name, ids)
        return table[:, 0] if table is not None and table.any() else None

    pickups = _table(document, "BACKHAUL", ids, len(orders.load_names))
    has_backhauls = document.word("TYPE") == "VRPB"
    if has_backhauls and (pickups is None or (pickups.any(axis=1) & orders.demands.any(axis=1)).any()):
        raise InputError("in a VRPB, BACKHAUL_SECTION gives the loads of the customers that have no demand")
    orders = replace(
        orders,
        pickups=pickups,
        has_backhauls=has_backhauls,
        prizes=of_stops("PRIZE"),
        releases=of_stops("RELEASE_TIME"),
    )
    if "PICKUP_AND_DELIVERY_SECTION" in document:
        tasks = document.numbers("PICKUP_AND_DELIVERY_SECTION", len(ids) * (1 + TASK_COLUMNS)).reshape(
            len(ids), -1
        )
        if tasks[:, 0].tolist() != list(ids) or pickups is not None or orders.demands.any():
            raise InputError(
                "PICKUP_AND_DELIVERY_SECTION must list the nodes in order, and give all their loads"
            )
        orders = replace(with_tasks(orders, tasks[:, 1:]), rounding="none")
    return _with_allowed_clients(orders, document)


def _fleet(document: TsplibFile, ids: Sequence[object], loads: int) -> list[Vehicle]:
    count = _vehicle_count(document)
    capacities = _numbers(document, "CAPACITY", loads) or [math.inf] * loads
    stated: dict[str, Any] = {
        name: min(limits)
        for name, keywords in VEHICLE_KEYWORDS.items()
        if (limits := [number for it in keywords for number in _numbers(document, it, 1) or ()])
    }
    alike = Vehicle(capacities, count, returns=document.word("TYPE") != "OVRP", **stated)
    if not any(section.startswith(("VEHICLES_", "CAPACITY_")) for section in document.sections):
        return [alike]
    if count is None:
        raise InputError("there are sections with a line for each vehicle, but no VEHICLES")
    numbers = range(1, count + 1)
    columns: dict[str, list[Any]] = {"available": [1] * count, **_reloading(document, ids, count)}
    for name, keywords in VEHICLE_KEYWORDS.items():
        if (table := _table(document, keywords[-1], numbers)) is not None:
            columns[name] = table[:, 0].tolist()
    if (table := _table(document, "CAPACITY", numbers, loads)) is not None:
        columns["capacities"] = table.tolist()
    if (table := _table(document, "VEHICLES_DEPOT", numbers)) is not None:
        columns["depot"] = _depots(table[:, 0].tolist(), ids)
    return [alike._replace(**{name: column[row] for name, column in columns.items()}) for row in range(count)]


def read_vrplib(text: str, name: str) -> Orders:
    document = TsplibFile(text)
    _refuse_unknown_rules(document)
    places = places_in(document, name, is_directed=False)
    ids = places.ids
    demands = _table(document, "DEMAND" if "DEMAND_SECTION" in document else "LINEHAUL", ids, width=None)
    has_tasks = "PICKUP_AND_DELIVERY_SECTION" in document
    if demands is None and not has_tasks and (document.word("CAPACITY") or "CAPACITY_SECTION" in document):
        raise InputError("there is no DEMAND_SECTION; is the file cut off?")
    demands = np.zeros((len(ids), 1)) if demands is None else demands
    windows = _table(document, "TIME_WINDOW", ids, width=2)
    if windows is None and "TW" in document.word("TYPE") and not has_tasks:
        raise InputError("there is no TIME_WINDOW_SECTION; is the file cut off?")
    service = _table(document, "SERVICE_TIME", ids)
    listed_depots = document.numbers("DEPOT_SECTION").tolist() if "DEPOT_SECTION" in document else []
    depots = _depots([number for number in listed_depots if number != -1], ids) or [0]
    loads = demands.shape[1]
    fleet = _fleet(document, ids, loads)
    if document.word("DISTANCE"):  # which by custom counts the service times too
        fleet = [
            vehicle._replace(most_duration=min(vehicle.most_duration, vehicle.most_distance))
            for vehicle in fleet
        ]
    common_service = np.full(len(ids), _keyword(document, "SERVICE_TIME") or 0.0)
    common_service[depots] = 0
    is_euclidean = places.metric in ("EUC_2D", "EUC_3D")
    bases = [depot for it in fleet for depot in (it.depot, it.reload_depot) if depot is not None]
    orders = Orders(
        places=replace(places, metric=PLANE) if is_euclidean else places,
        depots=list(dict.fromkeys([*depots, *bases])),
        fleet=fleet,
        load_names=["load"] if loads == 1 else [f"load_{it + 1}" for it in range(loads)],
        demands=demands,
        ready=np.zeros(len(ids)) if windows is None else windows[:, 0],
        due=np.full(len(ids), np.inf) if windows is None else windows[:, 1],
        service=common_service if service is None else service[:, 0],
        rounding="nearest" if is_euclidean and windows is None else "none",
    )
    return _with_further_rules(orders, document)


def read_solomon(text: str, name: str) -> Orders:
    """After the line of vehicles: a number, x, y, demand, ready time, due time and service time to a line."""
    rows: list[Floats] = []
    for line, words in enumerate(map(str.split, text.splitlines()), 1):
        if words and (len(rows) > 1 or (line > 1 and words[0].isdigit())):
            width = SOLOMON_COLUMNS if rows else 2
            try:
                rows.append(np.array(words, np.float64).reshape(width))
            except ValueError:
                fault = f"expected {width} numbers, not {' '.join(words)[:60]!r}"
                raise InputError(fault, line=line) from None
    if len(rows) < 2:
        raise InputError("there are no customers; is the file cut off?")
    (count, capacity), table = rows[0], np.array(rows[1:])
    numbers, x, y, *needs = table.T
    if len(set(numbers)) < len(numbers) or (numbers % 1).any():
        raise InputError("each customer needs a whole number of its own")
    demand, ready, due, service = not_negative(np.array(needs), "a demand or a time")
    return Orders(
        places=places_at(np.column_stack([x, y]), PLANE, numbers.astype(int).tolist(), name=name),
        depots=[0],
        fleet=[Vehicle([float(capacity)], int(count))],
        load_names=["load"],
        demands=demand[:, None],
        ready=ready,
        due=due,
        service=service,
    )
