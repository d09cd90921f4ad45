"""Recombining plans: the cheapest set of the routes that they have had, by *set partitioning*."""

import math
from typing import NamedTuple

import numpy as np

from antgpu.kernels.dispatch.search import PlanScore
from antgpu.kernels.dispatch.tables import FOLLOWS, UNSERVED, ProblemData
from antgpu.routing.dispatch.encoding import EncodedPlan
from antgpu.routing.dispatch.parts import glued
from antgpu.routing.dispatch.searches import ScoredPlan

MOST_POOLED = 4000  # routes, from the best plans
MOST_CANDIDATES = 500  # of those, that the integer program chooses among
MOST_NODES = 50  # of its search tree
LEAST_GAIN = 1e-9  # of the cost


class PooledRoute(NamedTuple):
    cost: float
    encoded: EncodedPlan
    best_plan: float  # the cost of the best that had it


class RoutePool:
    """Of two routes with the same vehicle and stops, it keeps the cheaper."""

    def __init__(self, data: ProblemData) -> None:
        self._data = data
        self._hashes = np.random.default_rng(0).integers(2**63, size=len(data.demands), dtype=np.uint64)
        self.routes: dict[tuple[int, int], PooledRoute] = {}

    def add(self, plan: ScoredPlan) -> None:
        stops, marks = plan.encoded
        assert plan.route_costs is not None
        firsts = np.flatnonzero(marks != FOLLOWS)
        hashes = np.add.reduceat(self._hashes[plan.encoded.numbers], firsts).tolist()
        ends = [*firsts[1:].tolist(), len(stops)]
        columns = firsts.tolist(), ends, marks[firsts].tolist(), hashes, plan.route_costs[firsts].tolist()
        for first, end, kind, hash_, cost in zip(*columns, strict=True):
            if kind == UNSERVED:
                continue
            known = self.routes.get((kind, hash_))
            best_plan = min(plan.score.cost, known.best_plan if known else math.inf)
            if not known or cost < known.cost:
                known = PooledRoute(
                    cost, EncodedPlan(stops[first:end].copy(), marks[first:end].copy()), best_plan
                )
            self.routes[kind, hash_] = known._replace(best_plan=best_plan)

    def _trim(self) -> None:
        ranked = sorted(self.routes.items(), key=lambda item: item[1].best_plan)
        self.routes = dict(ranked[:MOST_POOLED])

    def best_plan(self, incumbent: ScoredPlan, seconds: float | None) -> ScoredPlan | None:
        """One that serves the incumbent's stops for less, if one is found."""
        from scipy.optimize import Bounds, LinearConstraint, linprog, milp
        from scipy.sparse import csc_array

        data = self._data
        self._trim()
        routes = list(self.routes.values())
        costs = np.array([route.cost for route in routes])
        whole = glued([route.encoded for route in routes])
        starts = np.cumsum([0, *(len(route.encoded.stops) for route in routes)])
        serves = csc_array((np.ones(starts[-1]), whole.numbers, starts), (len(data.demands), len(routes)))
        pools = data.kinds["pool"][whole.marks[starts[:-1]]]
        uses = csc_array(
            (np.ones(len(routes)), pools, np.arange(len(routes) + 1)), (len(data.pool_sizes), len(routes))
        )
        wanted = np.ones(len(data.demands))
        waiting = incumbent.encoded.waiting
        wanted[waiting] = 0
        prizes = math.fsum(data.rules.stops["prize"][waiting]) if data.rules else 0.0
        limit = {"time_limit": seconds} if seconds else {}
        relaxed = linprog(costs, uses, data.pool_sizes, serves, wanted, options={"presolve": False, **limit})
        if not relaxed.success:
            return None
        ceiling = incumbent.score.cost - prizes - LEAST_GAIN * abs(incumbent.score.cost)
        reduced_costs = relaxed.lower.marginals
        chosen = np.argsort(reduced_costs, kind="stable")[:MOST_CANDIDATES]
        chosen = chosen[relaxed.fun + reduced_costs[chosen] < ceiling]
        if not chosen.size:
            return None
        own = [at for at, route in enumerate(routes) if route.best_plan <= incumbent.score.cost]
        chosen = np.union1d(chosen, own).astype(np.intp)
        constraints = [
            LinearConstraint(serves[:, chosen], wanted, wanted),
            LinearConstraint(uses[:, chosen], 0, data.pool_sizes),
        ]
        found = milp(
            costs[chosen],
            constraints=constraints,
            integrality=1,
            bounds=Bounds(0, 1),
            options={"node_limit": MOST_NODES, "presolve": False, **limit},
        )
        if DEBUG:
            print(
                len(routes),
                len(chosen),
                round(relaxed.fun / ceiling, 4),
                found.fun and round(found.fun / ceiling, 4),
                found.status,
            )
        if found.x is None or found.fun >= ceiling:
            return None
        taken = [routes[index] for index in chosen[found.x > 0.5]]
        left = EncodedPlan(waiting, np.full(len(waiting), UNSERVED, np.int16))
        score = PlanScore(incumbent.score.unserved, 0.0, math.fsum(route.cost for route in taken) + prizes)
        return ScoredPlan(score, glued([*(route.encoded for route in taken), left]))


DEBUG = False
