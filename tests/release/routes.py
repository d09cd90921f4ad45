"""The stored tours and plans, checked from their input files alone."""

import csv
import math
from itertools import pairwise

import networkx as nx
import pytest

EARTH_RADIUS = 6371.0088  # km
CAPACITY = 10  # of every vehicle, where there is no table of them
SPEED = 40  # km/h


def read_rows(table):
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _by_name(table):
    """The rows, by their first cells."""
    return {next(iter(row.values())): row for row in read_rows(table)}


def _straight(table):
    places = {name: (float(row["x"]), float(row["y"])) for name, row in _by_name(table).items()}
    return {a: {b: math.dist(places[a], places[b]) for b in places} for a in places}


def _great_circles(table):
    def direction(row):
        lat = math.radians(float(row["lat"]))
        lon = math.radians(float(row["lon"]))
        return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)

    def arc(a, b):
        return 2 * EARTH_RADIUS * math.asin(math.dist(places[a], places[b]) / 2)

    places = {name: direction(row) for name, row in _by_name(table).items()}
    return {a: {b: arc(a, b) for b in places} for a in places}


def _matrix(table):
    rows = _by_name(table)
    return {a: {b: float(rows[a][b]) for b in rows} for a in rows}


def _along_streets(inputs):
    streets = nx.read_graphml(inputs / "streets.graphml")
    lengths = dict(nx.all_pairs_dijkstra_path_length(streets, weight="length"))
    return {corner: lengths[corner] for corner in _by_name(inputs / "corners.csv")}


def _vrplib_section(inputs, name):
    lines = (inputs / "small.vrp").read_text().split(f"{name}_SECTION\n")[1].split("\nDE")[0].splitlines()
    return {node: list(map(float, numbers)) for node, *numbers in map(str.split, lines)}


def _rounded_straight(inputs):
    places = _vrplib_section(inputs, "NODE_COORD")
    return {a: {b: round(math.dist(places[a], places[b])) for b in places} for a in places}


def distances(name, inputs):
    """From each place of a run to each other, in the order of its file."""
    match name:
        case "points" | "classic":
            return _straight(inputs / "points.csv")
        case "timed":
            return _straight(inputs / "few-points.csv")
        case "path":
            return _great_circles(inputs / "globe.csv")
        case "plan-table":
            return _great_circles(inputs / "deliveries.csv")
        case "matrix" | "plan-matrix":
            return _matrix(inputs / "matrix.csv")
        case "streets" | "plan-streets":
            return _along_streets(inputs)
        case "plan-vrplib":
            return _rounded_straight(inputs)
    raise KeyError(name)


def _demands(name, inputs):
    if name == "plan-vrplib":
        return {node: demand for node, (demand,) in _vrplib_section(inputs, "DEMAND").items()}
    table, column = {
        "plan-table": ("deliveries.csv", "weight (kg)"),
        "plan-matrix": ("town-orders.csv", "demand"),
        "plan-streets": ("corner-orders.csv", "demand"),
    }[name]
    return {stop: float(row[column] or 0) for stop, row in _by_name(inputs / table).items()}


def _length(places, legs):
    return sum(legs[a][b] for a, b in pairwise(places))


def assert_right_tour(name, tour, inputs):
    """`tour` is the JSON of `solve`."""
    legs = distances(name, inputs)
    places = tour["tour"]
    assert sorted(places) == sorted(legs)
    if name == "path":
        assert (places[0], places[-1]) == ("p3", "p9")
    else:
        places = [*places, places[0]]
    assert tour["length"] == pytest.approx(_length(places, legs))


def _minutes(clock):
    hours, minutes = clock.split(":")
    return 60 * int(hours) + int(minutes)


def _assert_in_time(route, legs, stops):
    now = route["departure"]
    assert now >= _minutes(stops["Depot"]["opens"])
    for before, name in pairwise(["Depot", *route["stops"], "Depot"]):
        stop = stops[name]
        now += 60 * legs[before][name] / SPEED
        now = max(now, _minutes(stop["opens"] or "0:00"))
        assert round(now, 2) <= _minutes(stop["closes"] or "24:00"), name
        now += float(stop["service (min)"] or 0)
    assert route["finish"] == pytest.approx(now, abs=0.01)


def assert_serves_every_stop(name, plan, inputs):
    _, *stops = distances(name, inputs)
    assert sorted(str(stop) for route in plan["routes"] for stop in route["stops"]) == sorted(stops)
    assert plan["feasible"]


def assert_right_plan(name, plan, inputs):
    """`plan` is the JSON of `dispatch`."""
    assert_serves_every_stop(name, plan, inputs)
    legs = distances(name, inputs)
    demands = _demands(name, inputs)
    depot = next(iter(legs))
    cost = 0
    for route in plan["routes"]:
        stops = list(map(str, route["stops"]))
        length = _length([depot, *stops, depot], legs)
        load = sum(demands[stop] for stop in stops)
        assert route["length"] == pytest.approx(length)
        if name == "plan-table":
            vehicle = read_rows(inputs / "fleet.csv")[route["vehicle"] - 1]
            assert load <= float(vehicle["weight (kg)"])
            _assert_in_time(route, legs, _by_name(inputs / "deliveries.csv"))
            cost += float(vehicle["fixed cost"]) + float(vehicle["cost per km"]) * length
        else:
            assert load <= CAPACITY
            cost += length
    assert plan["cost"] == pytest.approx(cost)
