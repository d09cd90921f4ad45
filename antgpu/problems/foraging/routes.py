"""One run of a colony in detail: its pheromone, and its best routes beside the shortest."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from antgpu.backends import Backend
from antgpu.engine.scorer import Scorer
from antgpu.kernels.foraging.tables import HOME
from antgpu.problems.foraging.problem import Foraging
from antgpu.problems.network import path_to

FIRST_LOG_SIZE = 2**16


@dataclass(frozen=True)
class Route:
    """The best way that the ants found to a food, and the shortest that crosses no other food.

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


class _Traced(Foraging):
    def __init__(self, problem: Foraging, log_size: int) -> None:
        vars(self).update(vars(problem))
        self._log_size = log_size

    def outputs(self, log_size: int = 0) -> tuple:
        return super().outputs(self._log_size)


def _traced_run(
    problem: Foraging, backend: Backend, genome: NDArray[Any], run_id: int, key: np.uint64
) -> Any:
    log_size = FIRST_LOG_SIZE
    while True:
        scorer = Scorer(_Traced(problem, log_size), backend, probe_rows=1)
        scorer.compile()
        outputs = scorer.evaluate(genome[None], np.array([run_id]), key).outputs
        if (needed := int(outputs.route_log_size[0, 0])) <= log_size:
            return outputs.pheromone[0], outputs.route_log[0, :needed]
        log_size = needed


def trace(problem: Foraging, backend: Backend, genome: NDArray[Any], run_id: int, key: np.uint64) -> Trace:
    network, (nest, foods) = problem.network, problem.places
    pheromone, log = _traced_run(problem, backend, genome, run_id, key)
    logged = (route[1:].astype(np.intp) - 1 for route in np.split(log, np.flatnonzero(log == HOME))[1:])
    found = {int(network.head[arcs[-1]]): arcs for arcs in logged}  # a food's last route is its best
    _, before = dijkstra(network.matrix(foods), indices=nest, return_predecessors=True)
    shortest = {food: network.arcs_along(path_to(food, before)) for food in foods if before[food] >= 0}
    return Trace(pheromone[1 : len(network.head) + 1], found, shortest)


def routes_of(problem: Foraging, traced: Trace) -> list[Route]:
    network = problem.network

    def described(arcs: NDArray[np.intp] | None) -> tuple[list[Hashable], float | None]:
        if arcs is None:
            return [], None
        return [problem.nest, *(network.nodes[node] for node in network.head[arcs])], float(
            network.length[arcs].sum()
        )

    return [
        Route(network.nodes[food], *described(traced.found.get(food)), *described(traced.shortest.get(food)))
        for food in sorted(problem.places.foods)
    ]
