"""Li and Lim's files of pickups and deliveries, and Cordeau's. Both are told by their content."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from antgpu.errors import InputError
from antgpu.io.files import read_lines, read_text
from antgpu.io.tabular.numbers import is_counting, is_number
from antgpu.places.distances import PLANE
from antgpu.places.places import Places, places_at
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.vehicles import Vehicle

Lines = list[list[str]]

SAMPLE_LINES = 200
LI_LIM_HEADS = (2, 3)  # numbers: the vehicles, their capacity, and perhaps their speed
LI_LIM_COLUMNS = 9
CORDEAU_HEAD = 4  # numbers: the type, the vehicles, the customers, and the days or depots
CORDEAU_LIMITS = 2  # numbers, for each day or depot: a route's duration and load
CORDEAU_FEWEST_COLUMNS = 5
CORDEAU_PLAIN_COLUMNS = 7  # before a customer's list of patterns, the last of which counts them
CORDEAU_TYPES = "VRP", "PVRP", "MDVRP", "SDVRP", "VRPTW", "PVRPTW", "MDVRPTW", "SDVRPTW"


def _is_li_and_lims(lines: Lines) -> bool:
    head, *tasks = lines
    has_shape = len(head) in LI_LIM_HEADS and {*map(len, tasks)} == {LI_LIM_COLUMNS}
    return has_shape and is_counting([task[0] for task in tasks])


def _is_cordeaus(lines: Lines) -> bool:
    head, *rest = lines
    if len(head) != CORDEAU_HEAD or not all(map(str.isdecimal, head)):
        return False
    days = int(head[-1])
    has_limits = {*map(len, rest[:days])} == {CORDEAU_LIMITS}
    return has_limits and min(map(len, rest[days:]), default=0) >= CORDEAU_FEWEST_COLUMNS


def _numbers(text: str) -> list[Floats]:
    """Of each line that is not blank."""
    rows = []
    for line, words in enumerate(map(str.split, text.splitlines()), 1):
        try:
            rows += [np.array(words, np.float64)] * bool(words)
        except ValueError:
            raise InputError(f"expected numbers, not {' '.join(words)[:60]!r}", line=line) from None
    return rows


def not_negative(values: Floats, name: str) -> Floats:
    if not (values >= 0).all():
        raise InputError(f"{name} cannot be {values[~(values >= 0)][0]:g}")
    return values


def _places(rows: Floats, name: str) -> Places:
    """From their numbers, x and y."""
    if len(set(rows[:, 0])) < len(rows) or (rows[:, 0] % 1).any():
        raise InputError("each place needs a whole number of its own")
    return places_at(rows[:, 1:3], PLANE, rows[:, 0].astype(int).tolist(), name=name)


def with_tasks(orders: Orders, tasks: Floats) -> Orders:
    """A task is a place's amount, its two times, its service, and the ids of its pickup and its delivery."""
    amounts, ready, due, service, pickups, deliveries = tasks.T
    not_negative(tasks[:, 1:4], "a time")
    ids = orders.places.ids
    place_of = {id_: place for place, id_ in enumerate(ids)}
    shipments = []
    for place in orders.stops.tolist():
        is_pickup = bool(deliveries[place])
        other = place_of.get((deliveries if is_pickup else pickups)[place], place)
        is_mutual = (pickups if is_pickup else deliveries)[other] == ids[place] and other != place
        if not is_mutual or amounts[other] != -amounts[place] or (is_pickup and amounts[place] < 0):
            raise InputError(
                f"task {ids[place]} has no partner that names it and matches its load; is the file cut off?"
            )
        shipments += [(place, other)] * is_pickup
    return replace(
        orders, ready=ready, due=due, service=service, pickups=amounts[:, None].copy(), shipments=shipments
    )


def _read_li_and_lim(text: str, name: str) -> Orders:
    head, *rows = _numbers(text)
    if {*map(len, rows)} != {LI_LIM_COLUMNS}:
        raise InputError(f"each task needs {LI_LIM_COLUMNS} numbers; is the file cut off?")
    count, capacity, speed = (*not_negative(head, "a number of the first line").tolist(), 1)[:3]
    if count < 1 or speed not in (0, 1):  # the published files have either, and mean 1
        raise InputError("the first line must give one vehicle or more, their capacity, and a speed of 1")
    table = np.array(rows)
    nothing = np.zeros(len(table))
    fleet = [Vehicle([capacity], int(count))]
    orders = Orders(_places(table, name), [0], fleet, ["load"], nothing[:, None], nothing, nothing, nothing)
    return with_tasks(orders, table[:, 3:])


def _cordeaus_windows(rows: Sequence[Floats], has_windows: bool) -> Floats:
    if not has_windows:
        return np.tile([0, math.inf], (len(rows), 1))
    for row in rows:
        if len(row) < CORDEAU_PLAIN_COLUMNS or len(row) != CORDEAU_PLAIN_COLUMNS + row[6] + 2:
            raise InputError(f"place {row[0]:g} has no time window; is the file cut off?")
    return not_negative(np.array([row[-2:] for row in rows]), "a time")


def _read_cordeau(text: str, name: str) -> Orders:
    head, *rest = _numbers(text)
    type_, count, customers, periods = map(int, head)
    kind = CORDEAU_TYPES[type_] if type_ < len(CORDEAU_TYPES) else f"type {type_}"
    if not kind.startswith(("VRP", "MDVRP")):
        raise InputError(
            f"this is Cordeau's {kind}, and only his VRP, VRPTW, MDVRP and MDVRPTW can be planned"
        )
    limits, rows = not_negative(np.array(rest[:periods]), "a limit"), rest[periods:]
    depots = list(range(customers, customers + periods)) if kind.startswith("MD") else [0]
    if (
        len(rows) != customers + len(depots)
        or len(limits) != len(depots)
        or min(map(len, rows)) < CORDEAU_FEWEST_COLUMNS
    ):
        raise InputError(f"expected {customers:,} customers and {len(depots)} depots; is the file cut off?")
    for row in rows[:customers] if kind.startswith("MD") else ():
        if len(row) > CORDEAU_PLAIN_COLUMNS and (row[5], row[6]) != (1, periods):
            raise InputError(
                f"customer {row[0]:g} is not for one visit from any depot, which cannot be planned"
            )
    table = np.array([row[:CORDEAU_FEWEST_COLUMNS] for row in rows])
    service, demands = not_negative(table[:, 3:], "a demand or a time").T
    ready, due = _cordeaus_windows(rows, kind.endswith("TW")).T
    fleet = [
        Vehicle([capacity], count, depot=depot, most_duration=duration or math.inf)
        for depot, (duration, capacity) in zip(depots, limits.tolist(), strict=True)
    ]
    return Orders(_places(table, name), depots, fleet, ["load"], demands[:, None], ready, due, service)


def read_numeric_format(path: Path, encoding: str) -> Orders | None:
    """None if it is in neither. Such files have any suffix, or none."""
    lines = list(islice(filter(None, map(str.split, read_lines(path, encoding))), SAMPLE_LINES))
    if not (lines and all(is_number(word) for words in lines for word in words)):
        return None
    if _is_li_and_lims(lines):
        return _read_li_and_lim(read_text(path, encoding), path.stem)
    return _read_cordeau(read_text(path, encoding), path.stem) if _is_cordeaus(lines) else None
