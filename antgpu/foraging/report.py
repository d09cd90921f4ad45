"""A stored run's map, for `antgpu report`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from antgpu.foraging.findings import ROUTES, STEP
from antgpu.foraging.levels import GRAPH
from antgpu.foraging.route_map import RouteMap
from antgpu.foraging.routes import Trace
from antgpu.foraging.sites import Level, Sites
from antgpu.io.graphs import read_graph
from antgpu.io.network import Network
from antgpu.runs.report.page import csv_rows
from antgpu.runs.report.pictures import Picture
from antgpu.runs.stored import read_summary, stored_options


def _arcs_by_food(
    paths: Iterable[str], network: Network, index_of: Mapping[str, int], nest: int
) -> dict[int, NDArray[np.intp]]:
    # A path starts at the nest, whose name may have been guarded for a spreadsheet.
    walks = [[nest, *(index_of[name] for name in path.split(STEP)[1:])] for path in paths if path]
    return {walk[-1]: network.arcs_along(walk) for walk in walks}


def _redrawn(folder: Path) -> Figure:
    """Without the pheromone, which is in no file."""
    graphs = stored_options(folder).get("graph", GRAPH)
    network = read_graph(folder / (graphs[0] if isinstance(graphs, list) else graphs))
    index_of = {str(node): index for index, node in enumerate(network.nodes)}
    problem = read_summary(folder)["problem"]
    sites = Sites(index_of[problem["nest"]], tuple(index_of[food] for food in problem["foods"]))
    routes = csv_rows(folder / ROUTES)
    found, shortest = (
        _arcs_by_food((route[column] for route in routes), network, index_of, sites.nest)
        for column in ("path", "shortest_path")
    )
    trace = Trace(np.empty(0, np.float32), found, shortest)
    return RouteMap(Level(network, sites), trace).figure(is_narrow=True)


def stored_route_map(folder: Path) -> Picture:
    return Picture(folder / "routes.png", lambda: _redrawn(folder))
