"""The search for a plan, as a job for the driver."""

import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from antgpu.backends import Backend
from antgpu.io.archive import State
from antgpu.progress import Tick
from antgpu.routing.dispatch.annealing import Annealing, Techniques
from antgpu.routing.dispatch.check import cost_of
from antgpu.routing.dispatch.encoding import encode
from antgpu.routing.dispatch.options import DispatchOptions
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.outputs import write_plan
from antgpu.routing.dispatch.plan import HISTORY_COLUMNS, Plan, make_plan
from antgpu.routing.dispatch.storage import ORDERS, identity_of, write_orders
from antgpu.runs.history import History
from antgpu.runs.job import EXHAUSTION, INTERRUPT, Counters, Job
from antgpu.runs.warm_up import warming_up

CHECK = "check"  # as the reason why a run stopped


class DispatchJob(Job):
    stage = "Planning"

    def __init__(
        self,
        orders: Orders,
        options: DispatchOptions,
        techniques: Techniques,
        open_backend: Callable[[], Backend],
    ) -> None:
        self._orders = orders
        self._options = options
        self.history = History(HISTORY_COLUMNS)
        self._clock = self.history.clock
        self._search: Annealing | None = None
        self._checked = orders.given if orders.given and orders.given.is_checked else None
        if self._checked or not len(orders.open_stops) or not any(map(orders.can_work, orders.fleet)):
            self.own_stop_reason = CHECK if self._checked else EXHAUSTION
            self._backend = open_backend()
            return
        with self._clock.running():
            encoding = encode(orders)
        # The search counts only what it can change.
        self._sunk_cost = math.fsum(cost_of(orders, route) for route in orders.idle_routes())
        with warming_up():
            self._backend = open_backend()
            self._search = Annealing(orders, encoding, self._backend, options.seed, techniques)

    def options(self) -> dict[str, Any]:
        return {"stops": ORDERS, **self._options.model_dump()}

    def identity(self) -> str:
        return identity_of(self._orders)

    def write_inputs(self, folder: Path) -> None:
        write_orders(folder / ORDERS, self._orders)

    def _share_done(self) -> float:
        if self._options.time:
            return self._clock.seconds / self._options.time
        return len(self.history) / max(1, (self._options.generations or 1) - 1)

    def _standing(self, search: Annealing) -> tuple[int, float]:
        """How many stops the best plan fails to serve, and its cost."""
        assert search.incumbent
        unserved = search.encoding.required_among(search.incumbent.encoded.waiting)
        return unserved, search.incumbent.score.cost + self._sunk_cost

    def step(self, tick: Tick) -> None:
        search = self._search
        assert search
        with self._clock.running():
            search.advance(min(1, self._share_done()), self._options.time)
        unserved, best = self._standing(search)
        mean = fmean(plan.score.cost for plan in search.plans) + self._sunk_cost
        self.history.append(
            len(self.history) + 1, self._clock.seconds, search.decomposition.searches, best, mean, unserved
        )

    def counters(self) -> Counters:
        """The time cannot run out before there is a plan to give."""
        return {"generations": len(self.history), "time": self._clock.seconds if self.history else 0}

    def status(self) -> str:
        if not (self._search and self._search.incumbent):
            return ""
        unserved, cost = self._standing(self._search)
        return f"cost {cost:,.8g}" + (f", {unserved:,} not served" if unserved else "")

    def state(self) -> State | None:
        if not (self._search and self.history):
            return None
        return self.history.state() | self._search.state().named("search")

    def restore(self, state: State) -> None:
        assert self._search
        self.history.restore(state)
        self._search.restore(state.part("search"))

    def finish(self, stopped_by: str, folder: Path | None) -> Plan:
        routes = []
        if self._checked:
            routes = list(self._checked.routes)
        elif self._search and self._search.incumbent:
            routes = self._search.encoding.decode(self._search.incumbent.encoded)
        left = np.setdiff1d(self._orders.open_stops, [stop for it in routes for stop in it.stops]).tolist()
        return make_plan(
            self._orders,
            routes,
            left,
            self.history.rows,
            self._options.optimum,
            backend=self._backend.name,
            stopped_by=stopped_by,
            seconds={"total": self._clock.seconds},
            folder=folder,
        )

    def best_so_far(self, folder: Path | None) -> Plan | None:
        return self.finish(INTERRUPT, folder) if self.history else None

    def write_results(self, folder: Path, result: Plan) -> None:
        write_plan(folder, result, self._options.figure_format)
        if self.history:
            super().write_results(folder, result)
