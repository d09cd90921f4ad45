"""The problem behind `dispatch`: searches that each improve a part of a plan, and evolve their habits."""

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Problem, Solution, spec
from antgpu.kernels.dispatch import tables
from antgpu.kernels.dispatch.search import search_routes
from antgpu.kernels.dispatch.tables import Draft, Memory, Task

SEARCH_ROUTES = Kernel(search_routes)


class RouteSearches(Problem):
    noisy = False
    genes: tuple[Gene, ...] = (
        Gene("most_strings", 2.3, 4),
        Gene("longest_string", 7, 15),
        Gene("splitting", 0.3, 0.8),
        Gene("opening", 0, 0.3),
    )

    def __init__(self, task: Task, searches: int) -> None:
        self._task = task._replace(searches=np.int64(searches))
        self._stops = len(task.demands)

    def kernel(self) -> Kernel:
        return SEARCH_ROUTES

    def constants(self) -> Task:
        return self._task

    def scratch(self) -> Draft:
        stops, dimensions = self._task.demands.shape
        routes = min(stops, int(self._task.pool_sizes.sum()))
        nodes = stops + 2 * (routes + 1)
        timed_nodes = nodes if self._task.is_timed else 1
        return Draft(
            nodes=spec(tables.NODE, nodes),
            up_to=spec(tables.STRETCH, timed_nodes),
            onward=spec(tables.STRETCH, timed_nodes),
            routes=spec(tables.ROUTE, routes + 1),
            loads=spec(np.float64, (routes + 1) * dimensions),
            ranking=spec(np.int32, routes),
            spare=spec(np.int64, len(self._task.pool_sizes)),
            waiting=spec(np.int32, stops),
            absences=spec(np.int32, stops),
            in_hand=spec(np.int32, stops),
            keys=spec(np.float32, stops),
            saved_routes=spec(tables.SAVED_ROUTE, routes),
            saved_stops=spec(np.int32, 2 * stops),
            counters=spec(tables.COUNTERS),
        )

    def state(self) -> Memory:
        return Memory(
            size=spec(np.int64),
            stops=spec(np.int32, self._stops),
            marks=spec(np.int16, self._stops),
            spare=spec(np.int64, len(self._task.pool_sizes)),
            rounds=spec(np.int64),
            temperature=spec(np.float64),
            is_packing=spec(np.int64),
            cost=spec(np.float64),
            best_stops=spec(np.int32, self._stops),
            best_marks=spec(np.int16, self._stops),
            best_cost=spec(np.float64),
            best_unserved=spec(np.int64),
        )

    def best_solution(self, state: tuple) -> Solution:
        """Of searches that each have a whole plan."""
        memory = Memory(*state)
        best = np.lexsort((memory.best_cost, memory.best_unserved))[0]
        return Solution(
            float(memory.best_cost[best]), np.array([memory.best_stops[best], memory.best_marks[best]])
        )
