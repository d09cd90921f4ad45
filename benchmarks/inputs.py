"""What `solve` spends on large inputs, beyond its search."""

import tempfile
from pathlib import Path
from statistics import median

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist

from antgpu.foraging.random_graph import random_network
from antgpu.io.csv_writer import write_table
from benchmarks.common import ANTGPU, Target, measure, targets, write_report

PLACES = 5000
NODES = 100_000
STOPS = 200
MAP_DEGREES = 0.3
METRES_PER_DEGREE = 111_000
ONE_WAY_SHARE = 0.1
REPEATS = 3


def write_matrix(path: Path, decimals: int) -> None:
    points = np.random.default_rng(0).uniform(0, 1000, (PLACES, 2))
    names = [f"P{place}" for place in range(PLACES)]
    with path.open("w") as file:
        print("", *names, sep=",", file=file)
        for name, row in zip(names, cdist(points, points).round(decimals), strict=True):
            print(name, ",".join(map(repr, row.tolist())), sep=",", file=file)


def write_map(streets: Path, stops: Path) -> None:
    rng = np.random.default_rng(0)
    network = random_network(NODES, graph_seed=0)
    assert network.xy is not None
    graph = nx.DiGraph(crs="epsg:4326")
    graph.add_nodes_from((node, {"x": x, "y": y}) for node, (x, y) in enumerate(network.xy * MAP_DEGREES))
    is_kept = (network.tail < network.head) | (rng.random(len(network.tail)) > ONE_WAY_SHARE)
    metres = network.length * MAP_DEGREES * METRES_PER_DEGREE
    arcs = (column[is_kept].tolist() for column in (network.tail, network.head, metres))
    graph.add_weighted_edges_from(zip(*arcs, strict=True), "length")
    nx.write_graphml(graph, streets)
    write_table(stops, [{"lat": lat, "lon": lon} for lat, lon in rng.uniform(0, MAP_DEGREES, (STOPS, 2))])


def beyond_the_search(what: str, *arguments: object) -> list[Target]:
    runs = [measure(*ANTGPU, "solve", *arguments, "--time", 1, "--json") for _ in range(REPEATS)]
    seconds = median(run.seconds - run.summary["seconds"]["total"] for run in runs)
    peak = max(run.peak_mb for run in runs)
    return [
        Target(what, "10 s", f"{seconds:.1f} s", seconds < 10),
        Target("Its peak memory", "1000 MB", f"{peak:.0f} MB", peak < 1000),
    ]


def main() -> None:
    goals = []
    with tempfile.TemporaryDirectory() as folder:
        matrix, streets, stops = (Path(folder, name) for name in ("matrix.csv", "map.graphml", "stops.csv"))
        for decimals in 1, 13:
            write_matrix(matrix, decimals)
            size = f"{matrix.stat().st_size / 1e6:.0f} MB"
            goals += beyond_the_search(f"A CSV matrix of {PLACES:,} places, in {size}", matrix)
        write_map(streets, stops)
        size = f"{streets.stat().st_size / 1e6:.0f} MB"
        goals += beyond_the_search(
            f"{STOPS} stops on {NODES:,} nodes, in {size}", stops, "--streets", streets
        )
    write_report(
        "inputs",
        "Large inputs",
        targets(goals),
        "Wall time of `antgpu solve`, less its search: starting, reading, routing and drawing. "
        "The median of "
        f"{REPEATS} runs. The matrices have 1 and 13 decimals; most of the second's time goes to "
        "turning digits into numbers. The map is GraphML with about four arcs to a node, each with only a "
        "length. OSMnx "
        "writes several more attributes, and reading takes time in proportion to the file.",
    )
