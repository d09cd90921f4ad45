"""One generation of each search: so many rounds of ruin and recreate, under simulated annealing."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, log, uniform
from ..primitives import Array, column, in_caller, lane_array
from ..work_queue import NO_SEARCH_LEFT, WorkQueue, claim_search
from .recreate import recreate, sort_removed
from .routes import (
    begin_round,
    fill_route,
    following,
    let_wait,
    open_route,
    remove_stop,
    start_of,
    undo_round,
)
from .ruin import RuinParameters, ruin
from .tables import ELSEWHERE, FOLLOWS, UNSERVED, ProblemData, Subproblems, WorkingPlan

RANDOM_ROUNDS = 2  # out of as many as there are stops
RANDOM_INSERTION_RATE = f32(0.6)
STOPS_PER_ROUND = 32  # that can be copied in a small part of a round's time


class AnnealingStep(NamedTuple):
    """What every search does in this generation."""

    temperature: Any  # float64
    is_first: Any  # int64, like the next: whether to begin with a round that places every waiting stop
    is_packing: Any  # whether it matters more which stops wait than what the plan costs
    parameters: RuinParameters


class PlanScore(NamedTuple):
    """Serving a stop comes before any cost, so these compare as tuples."""

    unserved: int
    cost: float


def is_better(first: PlanScore, second: PlanScore) -> bool:
    return first.unserved < second.unserved or (
        first.unserved == second.unserved and first.cost < second.cost
    )


@in_caller
def own_plan(tables: WorkingPlan, slot: u32) -> WorkingPlan:
    return WorkingPlan(
        nodes=column(tables.nodes, slot),
        up_to=column(tables.up_to, slot),
        onward=column(tables.onward, slot),
        routes=column(tables.routes, slot),
        loads=column(tables.loads, slot),
        ranking=column(tables.ranking, slot),
        spare=column(tables.spare, slot),
        waiting=column(tables.waiting, slot),
        absences=column(tables.absences, slot),
        removed=column(tables.removed, slot),
        keys=column(tables.keys, slot),
        saved_routes=column(tables.saved_routes, slot),
        saved_stops=column(tables.saved_stops, slot),
        counters=tables.counters[slot],
    )


def clear(data: ProblemData, plan: WorkingPlan, spare: Array) -> None:
    for stop in range(data.demands.shape[0]):
        plan.nodes[stop].place = stop
        plan.nodes[stop].route = ELSEWHERE
        plan.absences[stop] = 0
    for rank in range(plan.ranking.size):
        plan.ranking[rank] = rank + 1
        route = plan.routes[rank + 1]
        route.rank = rank
        route.size = 0
        route.cost = 0.0
    for pool in range(spare.size):
        plan.spare[pool] = spare[pool]
    plan.counters.routes = 0
    plan.counters.waiting = 0


def load_plan(data: ProblemData, plan: WorkingPlan, stops: Array, marks: Array, size: int) -> None:
    """Its routes must keep the rules."""
    first = 0
    for index in range(size):
        plan.saved_stops[index] = stops[index]
        first = first if marks[index] == FOLLOWS else index
        if marks[index] == UNSERVED:
            let_wait(plan, wide(stops[index]))
        elif index + 1 == size or marks[index + 1] != FOLLOWS:
            route = wide(plan.ranking[plan.counters.routes])
            open_route(data, plan, route, wide(marks[first]))
            fill_route(data, plan, route, first, index + 1 - first)


def store_plan(data: ProblemData, plan: WorkingPlan, stops: Array, marks: Array) -> float:
    """Return its cost, added up afresh."""
    index = 0
    cost = 0.0
    for rank in range(plan.counters.routes):
        route = plan.routes[plan.ranking[rank]]
        stop = start_of(data, wide(plan.ranking[rank]))
        for position in range(route.size):
            stop = following(plan, stop)
            stops[index] = stop
            marks[index] = FOLLOWS if position else route.kind
            index += 1
        cost += route.cost
    for rank in range(plan.counters.waiting):
        stops[index + rank] = plan.waiting[rank]
        marks[index + rank] = UNSERVED
    return cost


def added_cost(plan: WorkingPlan) -> float:
    """By this round. It is infinite if a route is broken."""
    cost = -plan.counters.saved_cost
    for index in range(plan.counters.saved_routes):
        route = plan.routes[plan.saved_routes[index].route]
        cost += math.inf if route.is_broken else route.cost
    return cost


def absences_of_waiting(plan: WorkingPlan) -> int:
    total = 0
    for rank in range(plan.counters.waiting):
        total += plan.absences[plan.waiting[rank]]
    return total


def is_accepted(plan: WorkingPlan, before: PlanScore, absences: int, added: float, allowance: float) -> bool:
    """While it packs, a stop that has often been left out takes the place of one that seldom has."""
    if added == math.inf or plan.counters.waiting != before.unserved:
        return added < math.inf and plan.counters.waiting < before.unserved
    now = absences_of_waiting(plan) if absences else 0
    return now < absences or (now == absences and added <= allowance)


def count_absences(plan: WorkingPlan) -> int:
    for rank in range(plan.counters.waiting):
        plan.absences[plan.waiting[rank]] += 1
    return absences_of_waiting(plan)


def anneal(
    data: ProblemData, plan: WorkingPlan, step: AnnealingStep, search: int, rows: Subproblems, rng: Array
) -> None:
    size = rows.sizes[search]
    rounds = rows.rounds[search]
    score = PlanScore(plan.counters.waiting, store_plan(data, plan, rows.stops[search], rows.marks[search]))
    best = PlanScore(size + 1, 0.0)
    due = 0  # the round from which a best plan may be copied again
    for turn in range(rounds):
        begin_round(plan)
        absences = count_absences(plan) if step.is_packing else 0
        random_rate = f32(0)
        if step.is_first and turn == 0:
            while plan.counters.waiting:
                remove_stop(data, plan, wide(plan.waiting[plan.counters.waiting - 1]))
        else:
            ruin(data, plan, wide(rows.stops[search, integer(rng, size)]), size, step.parameters, rng)
            sort_removed(data, plan, rng)
            if integer(rng, size + RANDOM_ROUNDS) < RANDOM_ROUNDS:
                random_rate = RANDOM_INSERTION_RATE
        recreate(data, plan, step.parameters, random_rate, rng)
        added = added_cost(plan)
        allowance = -step.temperature * log(f32(1) - uniform(rng))
        if is_accepted(plan, score, absences, added, allowance):
            score = PlanScore(plan.counters.waiting, score.cost + added)
        else:
            undo_round(data, plan)
        if is_better(score, best) and (turn >= due or turn == rounds - 1):
            cost = store_plan(data, plan, rows.best_stops[search], rows.best_marks[search])
            score = PlanScore(score.unserved, cost)
            best = score
            due = turn + size // STOPS_PER_ROUND
    rows.best_cost[search] = best.cost


def search_routes(
    thread: u32,
    queue: WorkQueue,
    data: ProblemData,
    scratch: WorkingPlan,
    step: AnnealingStep,
    rows: Subproblems,
) -> None:
    plan = own_plan(scratch, thread)
    rng = lane_array(u64)
    for _ in range(queue.budget):
        search = claim_search(queue, rng)
        if search == NO_SEARCH_LEFT:
            return
        clear(data, plan, rows.spare[search])
        load_plan(data, plan, rows.stops[search], rows.marks[search], rows.sizes[search])
        anneal(data, plan, step, search, rows, rng)
        rows.cost[search] = store_plan(data, plan, rows.stops[search], rows.marks[search])
