"""`dispatch` under the further rules: beside PyVRP and VROOM on public instances, and on days of its own."""

import json
import re
import tempfile
from importlib import metadata
from pathlib import Path
from statistics import mean
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import pyvrp
import vroom

import antgpu
from benchmarks.common import ANTGPU, Section, Target, data_folder, measure, table, write_sections

SECONDS = 10
# By type: our rounding, PyVRP's, and its costs over ours.
ROUNDINGS = {
    "MTVRPTWR": ("tenths", "dimacs", 10),
    "PCVRPTW": ("tenths", "dimacs", 10),
    "SDVRPTW": ("none", "exact", 1000),
    "VRPB": ("nearest", "round", 1),
}
# PyVRP's reader forbids a leg with a length of 2**44. In thousandths its search then never returns.
PYVRPS_LONGEST_LEG = 10**7
SCALE = 1000  # of Li and Lim's distances and times, for the peers' integers
# VROOM's most thorough level would take hours on the larger ones.
VROOM_LEVELS = {"lr101": 5, "lrc1_2_1": 5, "lr2_4_1": 1, "lc1_10_1": 1}
DAY_STOPS = 150
DAY_SECONDS = 5
DAY_SEEDS = 3
LONG_SECONDS = 60
MANY_STOPS = 20_000


def pyvrp_cost(data: Any, solution: Any) -> float:
    return (
        pyvrp.CostEvaluator([0] * data.num_load_dimensions, 0, 0).cost(solution)
        if solution.is_feasible()
        else np.inf
    )


def on_rich_instance(path: Path) -> tuple[float, float, float]:
    """Our gap, PyVRP's, and the share by which PyVRP's score of our `plan.sol` differs from ours."""
    rounding, peers_rounding, scale = ROUNDINGS[path.stem.partition("-")[0]]
    best = int(re.findall(r"Cost: (\d+)", path.with_suffix(".sol").read_text())[0]) / scale
    data = pyvrp.read(path, peers_rounding)
    with tempfile.TemporaryDirectory() as folder:
        plan = antgpu.dispatch(path, rounding=rounding, time=SECONDS, backend="serial", out=folder)
        rescored = pyvrp_cost(data, pyvrp.read_solution(Path(folder, "plan.sol"), data)) / scale
    matrices = [np.minimum(matrix, PYVRPS_LONGEST_LEG) for matrix in data.distance_matrices()]
    data = data.replace(distance_matrices=matrices, duration_matrices=matrices) if scale == SCALE else data
    theirs = pyvrp.solve(data, pyvrp.stop.MaxRuntime(SECONDS), 0, collect_stats=False).cost() / scale
    own = plan.cost if plan.feasible else np.inf
    return 100 * (own / best - 1), 100 * (theirs / best - 1), abs(rescored / plan.cost - 1)


def rich_instances() -> Section:
    found = {path.stem: on_rich_instance(path) for path in sorted((data_folder() / "rich").glob("*.vrp"))}
    checks = []
    for kind in ROUNDINGS:
        own, theirs, _ = np.mean([it for name, it in found.items() if name.startswith(kind)], axis=0)
        measured = f"{own / theirs:.2f} ({own:.2f} against {theirs:.2f}%)"
        checks.append(Target(f"Mean gap over PyVRP's, {kind}", "1 (goal 0.5)", measured, own <= theirs))
    differs = max(it[2] for it in found.values())
    checks.append(
        Target("PyVRP's score of `plan.sol` differs by", "its rounding", f"{differs:.0e}", differs < 1e-5)
    )
    rows = [(name, f"{own:.2f}", f"{theirs:.2f}") for name, (own, theirs, _) in found.items()]
    text = (
        f"Percent above the best known cost, in {SECONDS} s on one thread, with one seed. The types have "
        "trips "
        "with release times, prizes, allowed vehicles, and backhauls. PyVRP is "
        f"{metadata.version('pyvrp')} with its defaults. On SDVRPTW its forbidden legs are given a length of "
        f"{PYVRPS_LONGEST_LEG:,}, since with its reader's own the search did not return."
    )
    return Section(["## Beside PyVRP", text, table(("Instance", "antgpu", "PyVRP"), rows)], checks)


class Shipments:
    """One of Li and Lim's instances, for the peers. Each gives its routes, which `check` then scores."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._vehicles, self._capacity = map(int, path.read_text().split()[:2])
        self._tasks = np.loadtxt(path, int, skiprows=1)
        points = self._tasks[:, 1:3]
        self._lengths = SCALE * np.linalg.norm(points[:, None] - points, axis=2)

    def length_of(self, routes: list[list[int]]) -> float:
        plan = antgpu.dispatch(self._path, check=routes)
        return plan.length if plan.feasible else np.inf

    def by_vroom(self, folder: Path) -> tuple[float, float]:
        """The length, and the seconds that it took."""
        tasks = self._tasks.tolist()
        steps = [
            {
                "id": it[0],
                "location_index": it[0],
                "service": SCALE * it[6],
                "time_windows": [[SCALE * it[4], SCALE * it[5]]],
            }
            for it in tasks
        ]
        vehicle = {
            "start_index": 0,
            "end_index": 0,
            "capacity": [self._capacity],
            "time_window": steps[0]["time_windows"][0],
        }
        request = {
            "vehicles": [vehicle | {"id": number} for number in range(self._vehicles)],
            "shipments": [
                {"amount": [it[3]], "pickup": steps[it[0]], "delivery": steps[it[8]]} for it in tasks if it[8]
            ],
            "matrices": {"car": {"durations": np.ceil(self._lengths).astype(int).tolist()}},
        }
        (folder / "request.json").write_text(json.dumps(request))
        problem = vroom.Input.from_json(folder / "request.json", geometry=False)
        started = perf_counter()
        answer = problem.solve(VROOM_LEVELS[self._path.stem], nb_threads=1)
        seconds = perf_counter() - started
        routes = [
            [step["id"] for step in route["steps"] if "id" in step] for route in answer.to_dict()["routes"]
        ]
        return self.length_of(routes), seconds

    def by_pyvrp(self, folder: Path, seconds: float) -> float:
        def lines(columns: list[int], shift: Any) -> str:
            return "\n".join(" ".join(map(str, row)) for row in self._tasks[:, columns] + shift)

        numbered = np.array([1, 0, 0, 0, 0, 1, 1]) * (
            self._tasks[:, [0, 3, 4, 5, 6, 7, 8]] > [-1, 0, 0, 0, 0, 0, 0]
        )
        (folder / "tasks.vrp").write_text(
            f"TYPE: PDPTW\nDIMENSION: {len(self._tasks)}\nVEHICLES: {self._vehicles}\nCAPACITY: "
            f"{self._capacity}\n"
            f"EDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{lines([0, 1, 2], [1, 0, 0])}\n"
            f"PICKUP_AND_DELIVERY_SECTION\n{lines([0, 3, 4, 5, 6, 7, 8], numbered)}\nDEPOT_SECTION\n1\nEOF\n"
        )
        data = pyvrp.read(folder / "tasks.vrp", "exact")
        return pyvrp.solve(data, pyvrp.stop.MaxRuntime(seconds), 0, collect_stats=False).cost() / SCALE


def shipment_instances() -> Section:
    rows = []
    checks = []
    for name in VROOM_LEVELS:
        path = data_folder() / "pdptw" / f"{name}.txt"
        peers = Shipments(path)
        with tempfile.TemporaryDirectory() as folder:
            by_vroom, seconds = peers.by_vroom(Path(folder))
            by_pyvrp = peers.by_pyvrp(Path(folder), seconds)
        plan = antgpu.dispatch(path, time=seconds, backend="serial")
        own = plan.length if plan.feasible else np.inf
        published = antgpu.dispatch(path, check=path.with_suffix(".sol")).length
        rows.append(
            (
                name,
                VROOM_LEVELS[name],
                f"{seconds:.1f}",
                *map("{:,.1f}".format, (own, by_vroom, by_pyvrp, published)),
            )
        )
        ratio = own / min(by_vroom, by_pyvrp)
        checks.append(
            Target(f"Length over the better peer's, {name}", "1", f"{ratio:.4f}", round(ratio, 4) <= 1)
        )
    text = (
        "Lengths on Li and Lim's instances. Each solver has one thread, and the time that pyvroom "
        f"{metadata.version('pyvroom')} "
        "takes at that level of exploration, where 5 is its highest. The published plans have the fewest "
        "vehicles "
        "first, so they can be longer."
    )
    headers = "Instance", "Level", "Seconds", "antgpu", "VROOM", "PyVRP", "Published"
    return Section(["## Shipments", text, table(headers, rows)], checks)


def day_with_every_rule() -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)

    def some(share: float, values: Any) -> list[Any]:
        return [rng.choice(values) if rng.random() < share else None for _ in range(DAY_STOPS)]

    windows = "8:00-12:00", "12:00-16:00", "8:00-10:30, 14:00-17:00", "9:00-11:00, 13:00-15:00"
    stops = pd.DataFrame(
        {
            "id": range(1, DAY_STOPS + 1),
            "lat": rng.normal(52.3, 0.06, DAY_STOPS),
            "lon": rng.normal(-30.5, 0.1, DAY_STOPS),
            "kg": rng.integers(10, 120, DAY_STOPS),
            "pickup (kg)": some(0.25, range(10, 80)),
            "window": some(0.6, windows),
            "service (min)": rng.integers(4, 14, DAY_STOPS),
            "release": some(0.12, ["9:00", "10:30"]),
            "skills": some(0.2, ["fridge", "lift"]),
            "vehicle": some(0.04, ["Van 1", "Van 2"]),
            "priority": some(0.2, [1, 2]),
            "prize": some(0.1, [3, 8, 20]),
        }
    )
    stops.loc[stops.skills.notna(), "vehicle"] = None
    ends = stops.index[:20]
    stops.loc[ends, ["pickup (kg)", "window", "release", "skills", "vehicle", "prize"]] = None
    stops.loc[ends, "kg"] = 60
    stops.loc[ends, "type"] = ["pickup", "delivery"] * (len(ends) // 2)
    stops.loc[ends, "shipment"] = [f"S{end // 2}" for end in ends]
    depot = {"id": "Depot", "lat": 52.3, "lon": -30.5, "window": "7:00-18:00", "service (min)": 15}
    fleet = pd.DataFrame(
        {
            "name": [f"Van {number}" for number in range(1, 9)],
            "kg": [700, 700, 900, 900, 1200, 1200, 500, 500],
            "skills": ["", "", "fridge", "fridge", "lift", "lift, fridge", "", ""],
            "speed (km/h)": [35, 35, 35, 35, 30, 30, 40, 40],
            "break": "30 min",
            "break window": ["11:30-14:00", ""] * 4,
            "break after": ["", "4:30"] * 4,
        }
    )
    fleet = fleet.assign(**{"trips": 3, "reload time": "0:20", "max stops": 32, "max duration": "9:30"})
    fleet = fleet.assign(**{"fixed cost": 40, "cost per km": 0.5, "cost per hour": 22})
    return pd.concat([pd.DataFrame([depot]), stops]), fleet


def every_rule() -> Section:
    stops, fleet = day_with_every_rule()
    long = antgpu.dispatch(stops, fleet=fleet, time=LONG_SECONDS, backend="serial")
    short = [
        antgpu.dispatch(stops, fleet=fleet, time=DAY_SECONDS, seed=seed, backend="serial")
        for seed in range(DAY_SEEDS)
    ]
    excess = mean(plan.cost for plan in short) / long.cost - 1
    feasible = sum(plan.feasible for plan in short)
    text = (
        f"A day of {DAY_STOPS} stops and {len(fleet)} vehicles, made for this report, has trips, release "
        "times, pickups, "
        "shipments, skills, ties, both kinds of break, several windows, priorities, prizes, hourly "
        "costs, speeds and "
        f"limits on stops. On one thread it costs {long.cost:,.1f} after {LONG_SECONDS} s, and with "
        f"{DAY_SEEDS} seeds "
        f"of {DAY_SECONDS} s, {', '.join(f'{plan.cost:,.1f}' for plan in short)}."
    )
    checks = [
        Target(
            f"That day is feasible in {DAY_SECONDS} s",
            "always",
            f"{feasible} of {DAY_SEEDS}",
            feasible == DAY_SEEDS,
        ),
        Target(
            f"Its mean cost over that in {LONG_SECONDS} s",
            "1%",
            f"{excess:.1%}",
            long.feasible and excess <= 0.01,
        ),
    ]
    return Section(["## Every rule at once", text], checks)


def many_stops() -> Section:
    rng = np.random.default_rng(0)
    stops = pd.DataFrame({"x": rng.random(MANY_STOPS + 1), "y": rng.random(MANY_STOPS + 1)})
    stops["demand"] = [0, *rng.integers(1, 10, MANY_STOPS)]
    stops["pickup"] = [0, *rng.integers(0, 8, MANY_STOPS)]
    stops["skills"] = ["", *rng.choice(["", "", "fridge", "lift"], MANY_STOPS)]
    fleet = pd.DataFrame({"count": 600, "capacity": 100, "skills": ["fridge", "lift", "fridge, lift"]})
    with tempfile.TemporaryDirectory() as folder:
        stops.to_csv(f"{folder}/stops.csv")
        fleet.to_csv(f"{folder}/fleet.csv", index=False)
        options = "--fleet", f"{folder}/fleet.csv", "--time", SECONDS, "--threads", 1, "--json"
        run = measure(*ANTGPU, "dispatch", f"{folder}/stops.csv", *options)
    overrun = abs(run.summary["seconds"]["total"] / SECONDS - 1)
    what = f"{MANY_STOPS:,} stops with pickups and skills"
    checks = [
        Target(
            f"Peak memory, {what}",
            "1000 MB",
            f"{run.peak_mb:.0f} MB",
            run.summary["feasible"] and run.peak_mb <= 1000,
        ),
        Target(f"Its miss of `--time {SECONDS}`", "10%", f"{overrun:.1%}", overrun <= 0.1),
    ]
    return Section([], checks)


def main() -> None:
    write_sections(
        "fleets", "The rules of a fleet", [rich_instances(), shipment_instances(), every_rule(), many_stops()]
    )
