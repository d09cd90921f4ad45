"""Searches on a backend. Each improves a plan, or a part of one, by ruin and recreate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, Kernel
from antgpu.engine.problem import spec
from antgpu.kernels.dispatch import rules, tables
from antgpu.kernels.dispatch.ruin import RuinParameters
from antgpu.kernels.dispatch.search import AnnealingStep, PlanScore, search_routes
from antgpu.kernels.dispatch.tables import ProblemData, StoredPlans, Subproblems, WorkingPlan
from antgpu.routing.dispatch.encoding import EncodedPlan, PlanEncoding, weights_in
from antgpu.routing.dispatch.parts import glued
from antgpu.routing.launcher import Launcher
from antgpu.runs.command import SAMPLE_SIZE, KernelSample

SEARCH_ROUTES = Kernel(search_routes)
SEARCH_PLAIN_ROUTES = Kernel(search_routes, switched_off=("FURTHER_RULES",))
SAMPLE_ROUNDS = 90

# Evolving these gains nothing: see reports/routing-parameters.md.
USUAL_RUIN = RuinParameters(
    most_strings=np.float32(3.15),
    longest_string=np.float32(11),
    split_rate=np.float32(0.55),
    crossing_rate=np.float32(0),  # which only some problems allow
    new_route_rate=np.float32(0.15),
)
WORST_SCORE = PlanScore(np.int64(np.iinfo(np.int64).max), np.float64(0), np.float64(0))  # type: ignore[arg-type]
FIRST_STEP = AnnealingStep(
    temperature=np.float64(0),
    is_first=np.int64(True),
    is_packing=np.int64(True),
    parameters=USUAL_RUIN,
    most_hope=np.float64(1000),
    target_share=np.float64(1),
    overtime_rate=np.float64(0),
    incumbent=WORST_SCORE,
)


class ScoredPlan(NamedTuple):
    score: PlanScore
    encoded: EncodedPlan


def joined_plan(parts: Sequence[ScoredPlan]) -> ScoredPlan:
    unserved, longest, costs = zip(*(part.score for part in parts), strict=True)
    score = PlanScore(sum(unserved), max(longest), math.fsum(costs))
    return ScoredPlan(score, glued([part.encoded for part in parts]))


def kernel_for(data: ProblemData) -> Kernel:
    return SEARCH_ROUTES if data.rules else SEARCH_PLAIN_ROUTES


def _rule_scratch(data: ProblemData, routes: int, visits: int) -> rules.RuleScratch:
    stops, dimensions = data.demands.shape
    return rules.RuleScratch(
        reloads=spec(np.uint8, stops),
        visits=spec(rules.VISIT, visits),
        in_trip=spec(tables.SEGMENT, visits),
        load_up_to=spec(rules.LOAD, visits * dimensions),
        load_onward=spec(rules.LOAD, visits * dimensions),
        totals=spec(rules.TOTALS, routes + 1),
        schedules=spec(rules.SCHEDULE, 2 * rules.MOST_SCHEDULES),
    )


def _scratch(data: ProblemData) -> WorkingPlan:
    stops, dimensions = data.demands.shape
    routes = min(stops, int(data.pool_sizes.sum()))
    nodes = stops + 2 * (routes + 1)
    visits = nodes + stops
    segments = visits if data.rules else nodes if data.is_timed else 1
    return WorkingPlan(
        nodes=spec(tables.NODE, nodes),
        up_to=spec(tables.SEGMENT, segments),
        onward=spec(tables.SEGMENT, segments),
        routes=spec(tables.ROUTE, routes + 1),
        loads=spec(np.float64, (routes + 1) * dimensions),
        ranking=spec(np.int32, routes),
        spare=spec(np.int64, len(data.pool_sizes)),
        waiting=spec(np.int32, stops),
        absences=spec(np.int32, stops),
        removed=spec(np.int32, stops),
        keys=spec(np.float32, stops),
        saved_routes=spec(tables.SAVED_ROUTE, routes),
        saved_stops=spec(np.int32, 2 * stops),
        counters=spec(tables.COUNTERS),
        rules=_rule_scratch(data, routes, visits) if data.rules else (),
    )


def _subproblem(data: ProblemData) -> Subproblems:
    stops = len(data.demands)
    plans = StoredPlans(
        stops=spec(np.int32, stops),
        marks=spec(np.int16, stops),
        cost=spec(np.float64),
        longest=spec(np.float64),
    )
    spare = spec(np.int64, len(data.pool_sizes))
    return Subproblems(sizes=spec(np.int64), spare=spare, rounds=spec(np.int64), latest=plans, best=plans)


class RouteSearches:
    def __init__(self, data: ProblemData, backend: Backend, count: int) -> None:
        self._backend = backend
        self._weights = weights_in(data)
        self._launcher = Launcher(backend, kernel_for(data), data, _scratch(data), count)
        self._rows: Subproblems = self._launcher.for_each_search(_subproblem(data))
        self._launcher.compile(FIRST_STEP, self._rows)

    def improve(
        self,
        parts: Sequence[EncodedPlan],
        vehicles: NDArray[np.int64],
        rounds: int,
        step: AnnealingStep,
        stream: np.uint64,
    ) -> None:
        """Search each part, with its row of `vehicles`. A part of the mean size gets so many `rounds`."""
        rows = self._rows
        sizes = np.array([len(part.stops) for part in parts])
        is_filled = np.arange(rows.latest.stops.shape[1]) < sizes[:, None]
        whole = glued(parts)
        for target, values in (rows.latest.stops, whole.stops), (rows.latest.marks, whole.marks):
            padded = np.zeros(is_filled.shape, values.dtype)
            padded[is_filled] = values
            self._backend.write(target, padded)
        self._backend.write(rows.sizes, sizes)
        self._backend.write(rows.spare, vehicles)
        self._backend.write(rows.rounds, np.ceil(rounds * sizes / sizes.mean()).astype(np.int64))
        self._launcher.run(stream, step, rows)

    def _read(self, stored: StoredPlans) -> list[ScoredPlan]:
        parts = []
        arrays = map(self._backend.read, (self._rows.sizes, *stored))
        for size, stops, marks, cost, longest in zip(*arrays, strict=True):
            encoded = EncodedPlan(stops[:size], marks[:size])
            score = PlanScore(int(self._weights[encoded.waiting].sum()), float(longest), float(cost))
            parts.append(ScoredPlan(score, encoded))
        return parts

    def latest_parts(self) -> list[ScoredPlan]:
        return self._read(self._rows.latest)

    def best_parts(self) -> list[ScoredPlan]:
        """The best that each search passed."""
        return self._read(self._rows.best)


def sample_searches(encoding: PlanEncoding) -> KernelSample:
    """Each makes a first plan, and anneals it."""

    def prepare(backend: Backend) -> RouteSearches:
        return RouteSearches(encoding.data, backend, SAMPLE_SIZE)

    def run(backend: Backend) -> list[NDArray[Any]]:
        searches = prepare(backend)
        vehicles = np.tile(encoding.data.pool_sizes, (SAMPLE_SIZE, 1))
        step = FIRST_STEP._replace(temperature=np.float64(1))
        searches.improve([encoding.encode([])] * SAMPLE_SIZE, vehicles, SAMPLE_ROUNDS, step, np.uint64(0))
        plans = *searches.latest_parts(), *searches.best_parts()
        return [np.array([plan.score for plan in plans]), *glued([plan.encoded for plan in plans])]

    return KernelSample(kernel_for(encoding.data).name, prepare, run)
