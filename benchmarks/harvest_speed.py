"""Harvest's steps a second, beside those of the last release and of the `steps` objective."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from statistics import median

from benchmarks.common import REPORTS, Section, Target, data_folder, measure, table

RELEASE = "191c2fa"
ROUNDS = 3
GRAPHS = {"Random": "", "piedmont": "graphs/piedmont.graphml", "den520d": "maps/den520d.map"}
# It keeps to the public interface, so that the release can run it too.
PROGRAM = """
import json, sys
import antgpu
objective, path = sys.argv[1:]
if path:
    problem = antgpu.Foraging(antgpu.read_graph(path), objective=objective)
else:
    problem = antgpu.Foraging.random(objective=objective, dead_end="backtrack")
colonies = min(3000, max(32, 10**6 // len(problem.network.nodes)))
result = antgpu.evolve(problem, colonies=colonies, generations=5, final_trials=2, backend="serial")
print(json.dumps({"rate": result.steps / result.seconds["colonies"], "digest": result.digest}))
"""


def run(objective: str, graph: str, clone: object = REPORTS.parent) -> dict:
    path = graph and data_folder() / graph
    return measure(sys.executable, "-c", PROGRAM, objective, path, PYTHONPATH=str(clone)).summary


def median_ratio(rounds: Sequence[Sequence[dict]], other: int) -> float:
    return median(own[0]["rate"] / own[other]["rate"] for own in rounds)


def harvest_speed() -> Section:
    rows, checks = [], []
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPORTS.parent)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for name, graph in GRAPHS.items():
            rounds = [
                (run("harvest", graph), run("harvest", graph, release), run("steps", graph))
                for _ in range(ROUNDS)
            ]
            gain = median_ratio(rounds, 1)
            is_same = all(ours["digest"] == theirs["digest"] for ours, theirs, _ in rounds)
            rate = median(own[0]["rate"] for own in rounds)
            rows.append((name, f"{rate / 1e6:.1f}", f"{gain:.2f}", f"{median_ratio(rounds, 2):.2f}"))
            measured = f"{gain:.2f}, with {'the same' if is_same else 'another'} digest"
            checks.append(
                Target(f"Harvest's speed-up, {name}", "1.4 (goal 2)", measured, is_same and gain >= 1.4)
            )
    paragraphs = [
        "## Harvest's speed",
        f"Five generations on one core, and the median of {ROUNDS} rounds. The `steps` objective, here with "
        "backtracking, runs 16 colonies as vector code, and harvest one at a time. "
        "[Architecture](../docs/reference/architecture.md#why-the-colony-is-fast) says why.",
        table(("Graph", "Million steps a second", f"Over {RELEASE}'s", "Over those of `steps`"), rows),
    ]
    return Section(paragraphs, checks)
