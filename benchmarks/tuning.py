"""`tune`, and how fast the classic algorithms build tours."""

from statistics import median
from time import perf_counter

import numpy as np

from antgpu.backends import open_backend
from antgpu.places.places import Ends
from antgpu.routing.tours.classic import CANDIDATES, Parameters
from antgpu.routing.tours.encoding import encode
from antgpu.routing.tuning.job import best_lengths
from benchmarks.common import ANTGPU, Target, measure, table, targets, write_report
from benchmarks.instances import Instance, instances

TRAINING = ("kroB100", "kroC100", "rd100")
TESTING = ("kroA100", "d198")
RATES = {"kroA100": 90_000, "pr1002": 6000}
MAX_MIN = Parameters(variant="mmas", ants=25, rho=0.02, q0=0, elite=0, tours=5000)


def tours_per_second(instance: Instance) -> float:
    encoding = encode(instance.places, Ends(), CANDIDATES)
    backend = open_backend("serial")
    rates = []
    for seed in range(6):
        started = perf_counter()
        best_lengths(encoding, backend, MAX_MIN, 1, np.uint64(seed))
        rates.append(MAX_MIN.tours / (perf_counter() - started))
    return median(rates[1:])


def main() -> None:
    known = instances()
    goals = []
    rows = []
    for name, least in RATES.items():
        rate = tours_per_second(known[name])
        goals.append(
            Target(
                f"MAX-MIN tours per second on {name}, one core", f"{least:,}", f"{rate:,.0f}", rate >= least
            )
        )
    tests = [part for name in TESTING for part in ("--test", known[name].path)]
    run = measure(*ANTGPU, "tune", *(known[name].path for name in TRAINING), *tests, "--json")
    goals.append(Target("The whole command", "120 s", f"{run.seconds:.0f} s", run.seconds < 120))
    for result in run.summary["test"]["files"]:
        instance = known[result["name"]]
        pair = (result["champion"], result["default"])
        cut = 1 - instance.gap(pair[0]["length"]) / instance.gap(pair[1]["length"])
        goals.append(Target(f"Cut in the gap on {result['name']}", "25%", f"{cut:.0%}", cut >= 0.25))
        gaps = (
            "{:.2f} ({:.2f} to {:.2f})".format(*map(instance.gap, (it["length"], *it["interval"])))
            for it in pair
        )
        rows.append((result["name"], *gaps))
    write_report(
        "tuning",
        "Tuning",
        targets(goals),
        "MAX-MIN runs with 25 ants, 20 candidates and no local search; the rate includes its pheromone "
        "updates.",
        f"`antgpu tune` with its defaults on {', '.join(TRAINING)}: 2500 tours and no local search. Percent "
        "above the optimum, with 95% intervals:",
        table(("Test file", "Champion", "Default Ant Colony System"), rows),
        "The champion: "
        + ", ".join(f"`{name}` {value}" for name, value in run.summary["parameters"].items())
        + ".",
    )
