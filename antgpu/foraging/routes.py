"""One run of a colony in detail: its pheromone, and its best routes beside the shortest."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from antgpu.foraging.foragers import Foragers
from antgpu.foraging.harvest import Harvesters
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import logged_run, walks_of
from antgpu.io.network import Network, path_to
from antgpu.kernels.foraging.tables import HOME
from antgpu.runs.evolvable import ChampionRun

FIRST_LOG_SIZE = 2**16

# Pheromone, and routes with each food's best last.
Trails = tuple[NDArray[np.float32], list[NDArray[np.intp]]]


@dataclass(frozen=True)
class Route:
    """The best way that the ants found to a food, and the shortest way that is open to them.

    Attributes:
        food: The food's node.
        path: The ants' nodes from the nest; empty if they did not find this food.
        length: The true length of `path`, or None.
        shortest_path: The nodes of the shortest way; empty if there is none.
        shortest_length: Its length, or None.
    """

    food: Hashable
    path: list[Hashable]
    length: float | None
    shortest_path: list[Hashable]
    shortest_length: float | None


class Trace(NamedTuple):
    """In the network's arc numbers. The routes are by food."""

    pheromone: NDArray[np.float32]
    found: dict[int, NDArray[np.intp]]
    shortest: dict[int, NDArray[np.intp]]


def _foraged(foragers: Foragers, network: Network, champion: ChampionRun) -> Trails:
    scores, size = logged_run(foragers, champion, "route_log_size", FIRST_LOG_SIZE)
    log = scores.outputs.route_log[0, :size]
    logged = [route[1:].astype(np.intp) - 1 for route in np.split(log, np.flatnonzero(log == HOME))[1:]]
    return scores.outputs.pheromone[0, 1 : len(network.head) + 1], logged


def _harvested(level: Level, food_units: int, champion: ChampionRun) -> Trails:
    """Pheromone comes and goes, so this counts all the trails that were laid."""
    walks = walks_of(Harvesters([level], food_units), level, champion, may_cut=True)
    trails = [walk.trail.astype(np.intp) for walk in walks.ants]
    laid = np.bincount(np.concatenate([np.empty(0, np.intp), *trails]), minlength=len(level.network.head))
    return laid.astype(np.float32), sorted(trails, key=lambda arcs: -level.network.length[arcs].sum())


def trace(colony: Foragers | Harvesters, level: Level, food_units: int, champion: ChampionRun) -> Trace:
    network, (nest, foods) = level
    if isinstance(colony, Foragers):
        pheromone, routes = _foraged(colony, network, champion)
        stops = foods
    else:
        pheromone, routes = _harvested(level, food_units, champion)
        stops = ()
    found = {int(network.head[arcs[-1]]): arcs for arcs in routes}
    _, before = dijkstra(network.matrix(stops), indices=nest, return_predecessors=True)
    shortest = {food: network.arcs_along(path_to(food, before)) for food in foods if before[food] >= 0}
    return Trace(pheromone, found, shortest)


def routes_of(level: Level, traced: Trace) -> list[Route]:
    network, sites = level

    def described(arcs: NDArray[np.intp] | None) -> tuple[list[Hashable], float | None]:
        if arcs is None:
            return [], None
        path = [network.nodes[node] for node in (sites.nest, *network.head[arcs])]
        return path, float(network.length[arcs].sum())

    return [
        Route(network.nodes[food], *described(traced.found.get(food)), *described(traced.shortest.get(food)))
        for food in sorted(sites.foods)
    ]
