"""`dispatch`: its plans against brute force and public solutions, and what it writes."""

import csv
import json
import math
import random
from collections import Counter
from functools import cache
from itertools import combinations, pairwise, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import antgpu
from antgpu import InputWarning
from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.options import Rules, Sources, StopColumns
from antgpu.routing.dispatch.orders import IndexedRoute
from antgpu.routing.dispatch.readers.sources import read_orders
from antgpu.runs.scenario import BUNDLED

BAKERY = BUNDLED / "bakery/bakery.toml"


def orders_of(stops, initial=None, **rules):
    return read_orders(Sources(stops=stops, initial=initial), Rules(**rules), StopColumns())


def on_a_line(xs, **columns):
    return pd.DataFrame({"id": [f"p{row}" for row in range(len(xs))], "x": xs, "y": 0, **columns})


def random_problem(seed):
    """Two depots and up to 7 stops, every kind of rule, and matrices in which a detour may be shorter."""
    dice = random.Random(seed)
    size = 2 + dice.randint(1, 7)

    def maybe(value):
        return value if dice.random() < 0.5 else math.nan

    def matrix():
        return np.array([[dice.randint(1, 30) * (a != b) for b in range(size)] for a in range(size)], float)

    ready = [0, 0, *(dice.randint(0, 50) for _ in range(size - 2))]
    stops = {
        "id": list("ABcdefghi"[:size]),
        "weight": [0, 0, *(dice.randint(0, 6) for _ in range(size - 2))],
        "volume": [0, 0, *(dice.randint(0, 6) for _ in range(size - 2))],
        "ready": ready,
        "due": [maybe(150), 200, *(maybe(time + dice.randint(0, 40)) for time in ready[2:])],
        "service": [0, 0, *(dice.randint(0, 5) for _ in range(size - 2))],
    }
    fleet = [
        {
            "count": dice.randint(1, 2),
            "depot": dice.choice("AB"),
            "weight": dice.randint(5, 18),
            "volume": dice.randint(5, 18),
            "fixed_cost": dice.randint(0, 30),
            "cost_per_distance": dice.choice([0.5, 1, 2]),
            "max_distance": maybe(dice.randint(25, 80)),
            "max_duration": maybe(dice.randint(35, 90)),
            "returns": dice.choice(["yes", "no"]),
        }
        for _ in range(dice.randint(1, 2))
    ]
    return pd.DataFrame(stops), pd.DataFrame(fleet), matrix(), matrix()


def brute_force(stops, fleet, distances, times):
    """The fewest unserved stops and the least cost. Every whole time of leaving is tried."""
    stops = stops.fillna(math.inf).to_dict("records")

    def is_in_time(path, visits, vehicle):
        for leaving in range(51):
            now = leaving
            for step, (a, b) in enumerate(pairwise(path)):
                now = max(now + times[a, b], stops[b]["ready"])
                if now > stops[b]["due"]:
                    return False
                now += stops[b]["service"] * (step < visits)
            if not now - leaving > vehicle["max_duration"]:
                return True
        return False

    def least_cost(vehicle, group):
        if any(sum(stops[it][load] for it in group) > vehicle[load] for load in ("weight", "volume")):
            return math.inf
        depot = "AB".index(vehicle["depot"])
        paths = [[depot, *order, *[depot] * (vehicle["returns"] == "yes")] for order in permutations(group)]
        for length, path in sorted((distances[path[:-1], path[1:]].sum(), path) for path in paths):
            if not length > vehicle["max_distance"] and is_in_time(path, len(group), vehicle):
                return vehicle["fixed_cost"] + vehicle["cost_per_distance"] * length
        return math.inf

    kinds = fleet.to_dict("records")
    cost_of = cache(lambda kind, group: least_cost(kinds[kind], group))

    @cache
    def best(vehicles, left):
        if not vehicles:
            return len(left), 0
        options = [best(vehicles[1:], left)]
        for group in (group for count in range(len(left)) for group in combinations(left, count + 1)):
            if (cost := cost_of(vehicles[0], group)) < math.inf:
                unserved, rest = best(vehicles[1:], tuple(it for it in left if it not in group))
                options.append((unserved, cost + rest))
        return min(options)

    return best(
        tuple(kind for kind, it in enumerate(kinds) for _ in range(it["count"])), tuple(range(2, len(stops)))
    )


@pytest.mark.parametrize("first_seed", [0, 30])
def test_small_problems_with_every_rule_equal_brute_force(first_seed):
    for seed in range(first_seed, first_seed + 30):
        stops, fleet, distances, times = random_problem(seed)
        options = {"fleet": fleet, "matrix": distances, "time_matrix": times, "depot": ["A", "B"]}
        plan = antgpu.dispatch(stops, **options, generations=12, backend="serial")
        assert (len(plan.unserved), plan.cost) == brute_force(stops, fleet, distances, times), seed


@pytest.mark.parametrize(
    ("xs", "demands", "vehicles", "cost"),
    [
        ([0], [0], 1, 0),
        ([0, 3], [0, 5], 1, 6),
        ([0, 0, 0], [0, 5, 5], 2, 0),
        ([0, 1, 2, 3], [0, 0, 0, 5], 50, 6),
    ],
    ids=["no stop", "one stop", "stops at the depot", "zero demand and many vehicles"],
)
def test_the_smallest_problems(xs, demands, vehicles, cost, tmp_path):
    plan = antgpu.dispatch(
        on_a_line(xs, demand=demands), capacity=5, vehicles=vehicles, generations=3, out=tmp_path
    )
    assert (
        plan.feasible and plan.cost == cost and sum(len(route.stops) for route in plan.routes) == len(xs) - 1
    )


def test_as_many_as_possible_are_served_and_the_others_get_reasons(tmp_path):
    stops = on_a_line(
        [0, 1, 50, 2, 3, 4, 400], demand=[0, 11, 1, 9, 5, 5, 1], due=[999, 999, 49, 999, 999, 999, 999]
    )
    plan = antgpu.dispatch(stops, capacity=10, vehicles=1, max_distance=300, generations=5, out=tmp_path)
    assert not plan.feasible and sorted(plan.routes[0].stops) == ["p4", "p5"]
    reasons = dict(plan.unserved)
    assert reasons["p1"].startswith("heavier") and "window" in reasons["p2"] and "distance" in reasons["p6"]
    assert reasons["p3"].startswith("too few vehicles") and len(pd.read_csv(tmp_path / "unserved.csv")) == 4
    nothing = antgpu.dispatch(stops[:2], capacity=10, generations=2, out=tmp_path / "none")
    assert not nothing.routes and nothing.cost == 0


def test_a_fleet_that_is_just_large_enough_is_packed():
    rng = np.random.default_rng(0)
    demands = np.diff(np.sort(rng.integers(1, 100, (12, 4)), axis=1), prepend=0, append=100).ravel()
    stops = pd.DataFrame({"x": rng.random(61), "y": rng.random(61), "demand": [0, *rng.permutation(demands)]})
    assert antgpu.dispatch(stops, capacity=101, vehicles=12, generations=20).feasible


def test_the_check_finds_every_kind_of_fault_and_no_broken_plan_is_returned(monkeypatch):
    stops = on_a_line([0, 10, 20], demand=[0, 4, 4], due=[35, 15, 99])
    orders = orders_of(stops, capacity=5, vehicles=1, max_distance=30, max_duration=30)
    assert check.broken_rules(orders, IndexedRoute(0, 0, [2, 1])) == [
        "capacity",
        "window",
        "hours",
        "distance",
        "duration",
    ]
    faults = check.faults_of(orders, [IndexedRoute(0, 0, [1]), IndexedRoute(0, 0, [1])], [])
    assert faults == [
        "'p1' is listed too often",
        "'p2' is missing",
        "vehicle 1 has 2 routes, but there are 1",
    ]
    monkeypatch.setattr("antgpu.routing.dispatch.rule_encoding.SLACK", 10)
    with pytest.raises(RuntimeError, match="broken plan"):
        antgpu.dispatch(stops, capacity=5, vehicles=1, generations=2)


def test_every_public_solution_passes_the_check_and_scores_its_value(data):
    with (data / "optima.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (data / row["file"]).with_suffix(".sol").exists()]
    assert len(rows) >= 15
    for row in rows:
        path = data / row["file"]
        rounding = (
            "tenths"
            if "truncated" in row["source"]
            else "none"
            if "unrounded" in row["source"].lower()
            else None
        )
        orders = orders_of(path, path.with_suffix(".sol"), rounding=rounding)
        assert not check.faults_of(orders, orders.initial, []), path
        cost = sum(check.cost_of(orders, route) for route in orders.initial) / (
            100 if "100 times" in row["source"] else 1
        )
        assert cost == pytest.approx(float(row["best_known"]), abs=0.03), path


def test_generations_give_one_plan_on_every_backend(cuda, monkeypatch):
    monkeypatch.setattr("antgpu.routing.dispatch.annealing.USUAL_ROUNDS", 25)
    for name in "STOPS_PER_PART", "FEWEST_STOPS_PER_PART", "FEWEST_ROUTES_PER_PART":
        monkeypatch.setattr(f"antgpu.routing.dispatch.annealing.{name}", 1 if "ROUTES" in name else 15)
    plans = [antgpu.dispatch(BAKERY, generations=6, backend=name) for name in ("serial", "cpu", "cuda")]
    assert plans[0].routes == plans[1].routes == plans[2].routes and plans[2].backend == "cuda"


def test_the_files_agree_with_the_plan_and_start_the_next_one(cli):
    summary = json.loads(cli("dispatch", "bakery", "--generations", 5, "--out", "a", "--json").stdout)
    table = pd.read_csv("a/routes.csv", keep_default_na=False)
    for route, (_, rows) in zip(summary["routes"], table.groupby("route"), strict=True):
        assert rows.id.tolist() == [route["depot"], *route["stops"], route["depot"]]
        assert rows.total.iloc[-1] == pytest.approx(route["length"], abs=0.005)
        assert rows.weight_on_board.iloc[-1] == 0
    timed = table[(table.closes != "") & (table.id != "Bakery")]
    assert (timed.arrival <= timed.closes.str.zfill(5)).all() and "ring twice" in Path(
        "a/routes.html"
    ).read_text()
    shapes = Counter(
        it["geometry"]["type"] for it in json.loads(Path("a/routes.geojson").read_text())["features"]
    )
    assert shapes == {"LineString": len(summary["routes"]), "Point": 36}
    for start in "a", "a/plan.sol":
        assert antgpu.dispatch(BAKERY, initial=start, generations=1).cost <= summary["cost"] + 1e-9


def test_yesterdays_plan_is_fitted_to_today():
    stops = on_a_line([0, 1, 2, 3], demand=[0, 4, 4, 4])
    with pytest.warns(InputWarning) as caught:
        plan = antgpu.dispatch(stops, capacity=8, initial=[["p1", "gone", "p2", "p3"]], generations=2)
    assert "'gone'" in str(caught[0].message) and "1 stop must move" in str(caught[1].message)
    assert plan.feasible and plan.cost == 8


def test_routes_follow_the_streets(tmp_path):
    streets = antgpu.read_graph(BUNDLED / "riverside.graphml")
    stops = pd.DataFrame({"node": streets.nodes[:8], "demand": [0] + [1] * 7})
    plan = antgpu.dispatch(stops, streets=streets, capacity=7, generations=4, out=tmp_path)
    assert plan.cost == pytest.approx(antgpu.solve(streets.nodes[:8], streets=streets, generations=9).length)
    assert antgpu.resume(tmp_path).routes == plan.routes
