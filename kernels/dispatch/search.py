"""One generation of each search: so many rounds of ruin and recreate, under simulated annealing."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, log, uniform
from ..primitives import Array, column, in_caller, lane_array, rarely_called
from ..work_queue import NO_SEARCH_LEFT, WorkQueue, claim_search
from .links import following, start_of
from .recreate import recreate, sort_removed
from .routes import begin_round, fill_route, let_wait, listed, open_route, remove_stop, undo_round, unlisted
from .ruin import RuinParameters, ruin
from .rules import FURTHER_RULES, NOBODY, RuleScratch
from .tables import (
    ELSEWHERE,
    FOLLOWS,
    FORBIDDEN,
    UNSERVED,
    ProblemData,
    StoredPlans,
    Subproblems,
    WorkingPlan,
)
from .visits import overtime_cost

RANDOM_ROUNDS = 2  # out of as many as there are stops
RANDOM_INSERTION_RATE = f32(0.6)
STOPS_PER_ROUND = 32  # that can be copied in a small part of a round's time
OVERTIME_SCALE = 0.05  # of the longest shift


class PlanScore(NamedTuple):
    """Each comes before the next, so these compare as tuples."""

    unserved: int  # how many stops; with priorities, their weights
    longest: float  # shift, if the plan is to be balanced; or else 0
    cost: float


class AnnealingStep(NamedTuple):
    """What every search does in this generation."""

    temperature: Any  # float64
    is_first: Any  # int64, like the next: whether to begin with a round that places every waiting stop
    is_packing: Any  # whether it matters more which stops wait than what the plan costs
    parameters: RuinParameters
    most_hope: Any  # float64, like the next two. Each round draws its hope: see `recreate`
    target_share: Any  # of the longest shift so far, past which a balanced search charges overtime
    overtime_rate: Any
    incumbent: PlanScore


def is_better(first: PlanScore, second: PlanScore) -> bool:
    if first.unserved != second.unserved:
        return first.unserved < second.unserved
    return first.longest < second.longest or (first.longest == second.longest and first.cost < second.cost)


@in_caller
def own_rules(tables: RuleScratch, slot: u32) -> RuleScratch:
    return RuleScratch(
        reloads=column(tables.reloads, slot),
        visits=column(tables.visits, slot),
        in_trip=column(tables.in_trip, slot),
        load_up_to=column(tables.load_up_to, slot),
        load_onward=column(tables.load_onward, slot),
        totals=column(tables.totals, slot),
        schedules=column(tables.schedules, slot),
    )


@in_caller
def own_plan(tables: WorkingPlan, rules: Any, slot: u32) -> WorkingPlan:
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
        rules=rules,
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
        if FURTHER_RULES:
            plan.rules.totals[rank + 1].shift = 0.0
    for pool in range(spare.size):
        plan.spare[pool] = spare[pool]
    plan.counters.routes = 0
    plan.counters.waiting = 0
    plan.counters.shortfall = 0
    plan.counters.forgone = 0.0


def load_plan(data: ProblemData, plan: WorkingPlan, stops: Array, marks: Array, size: int) -> None:
    """Its routes must keep the rules."""
    first = 0
    for index in range(size):
        plan.saved_stops[index] = stops[index]
        first = first if marks[index] == FOLLOWS else index
        if marks[index] == UNSERVED:
            let_wait(data, plan, wide(stops[index]))
        elif index + 1 == size or marks[index + 1] != FOLLOWS:
            route = wide(plan.ranking[plan.counters.routes])
            open_route(data, plan, route, wide(marks[first]))
            fill_route(data, plan, route, first, index + 1 - first)


def shortfall(plan: WorkingPlan) -> int:
    if FURTHER_RULES:
        return plan.counters.shortfall
    return plan.counters.waiting


def longest_shift(data: ProblemData, plan: WorkingPlan) -> float:
    """Rounded, so that an error of adding never outweighs a cost."""
    longest = 0.0
    if FURTHER_RULES and data.rules.is_balanced:
        longest = data.rules.least_longest
        for rank in range(plan.counters.routes):
            longest = max(longest, plan.rules.totals[plan.ranking[rank]].shift)
    return f64(f32(longest))


@rarely_called
def store_plan(data: ProblemData, plan: WorkingPlan, stored: StoredPlans, search: int) -> PlanScore:
    """Its cost is added up afresh."""
    index = 0
    cost = 0.0
    for rank in range(plan.counters.routes):
        route = plan.routes[plan.ranking[rank]]
        stop = start_of(data, wide(plan.ranking[rank]))
        for position in range(route.size):
            stop = following(plan, stop)
            stored.stops[search, index] = listed(plan, stop)
            stored.marks[search, index] = FOLLOWS if position else route.kind
            index += 1
        cost += route.cost
    for rank in range(plan.counters.waiting):
        stored.stops[search, index + rank] = plan.waiting[rank]
        stored.marks[search, index + rank] = UNSERVED
        if FURTHER_RULES:
            cost += data.rules.stops[plan.waiting[rank]].prize
    score = PlanScore(shortfall(plan), longest_shift(data, plan), cost)
    stored.cost[search] = cost
    stored.longest[search] = score.longest
    return score


def added_cost(plan: WorkingPlan) -> float:
    """By this round. It is infinite if a route is broken."""
    cost = plan.counters.forgone - plan.counters.saved_cost
    for index in range(plan.counters.saved_routes):
        route = plan.routes[plan.saved_routes[index].route]
        cost += math.inf if route.is_broken else route.cost
    return cost


def added_overtime(plan: WorkingPlan) -> float:
    cost = -plan.counters.saved_overtime
    if FURTHER_RULES:
        for index in range(plan.counters.saved_routes):
            cost += overtime_cost(plan, plan.rules.totals[plan.saved_routes[index].route].shift)
    return cost


def aim_below(plan: WorkingPlan, step: AnnealingStep, best: PlanScore) -> None:
    """Set the target of a balanced search, from the best plan so far."""
    longest = best.longest if is_better(best, step.incumbent) else step.incumbent.longest
    plan.counters.target = longest * step.target_share if longest > 0 else FORBIDDEN
    plan.counters.overtime_scale = longest * OVERTIME_SCALE if longest > 0 else 1.0
    plan.counters.overtime_rate = step.overtime_rate


def absences_of_waiting(plan: WorkingPlan) -> int:
    total = 0
    for rank in range(plan.counters.waiting):
        total += plan.absences[plan.waiting[rank]]
    return total


def is_accepted(plan: WorkingPlan, before: PlanScore, absences: int, added: float, allowance: float) -> bool:
    """While it packs, a stop that has often been left out takes the place of one that seldom has."""
    if added == math.inf or shortfall(plan) != before.unserved:
        return added < math.inf and shortfall(plan) < before.unserved
    now = absences_of_waiting(plan) if absences else 0
    return now < absences or (now == absences and added <= allowance)


def count_absences(data: ProblemData, plan: WorkingPlan) -> int:
    for rank in range(plan.counters.waiting):
        stop = plan.waiting[rank]
        if FURTHER_RULES and not data.rules.stops[stop].weight:
            continue
        plan.absences[stop] += 1
    return absences_of_waiting(plan)


def change_plan(
    data: ProblemData, plan: WorkingPlan, step: AnnealingStep, seed: int, size: int, rng: Array
) -> float:
    """One round around the stop `seed`, or with `NOBODY` of every waiting stop. Return the added cost."""
    random_rate = f32(0)
    hope = step.most_hope
    if seed == NOBODY:
        while plan.counters.waiting:
            remove_stop(data, plan, wide(plan.waiting[plan.counters.waiting - 1]))
    else:
        if not ruin(data, plan, seed, size, step.parameters, rng):
            return math.inf
        sort_removed(data, plan, rng)
        if integer(rng, size + RANDOM_ROUNDS) < RANDOM_ROUNDS:
            random_rate = RANDOM_INSERTION_RATE
        if FURTHER_RULES:
            hope = min(hope, 1 / (1 - f64(uniform(rng))))  # seldom far above 1
    recreate(data, plan, step.parameters, random_rate, hope, rng)
    return added_cost(plan)


def anneal(
    data: ProblemData, plan: WorkingPlan, step: AnnealingStep, search: int, rows: Subproblems, rng: Array
) -> None:
    size = rows.sizes[search]
    rounds = rows.rounds[search]
    score = store_plan(data, plan, rows.latest, search)
    best = store_plan(data, plan, rows.best, search)
    aim_below(plan, step, best)
    due = 0  # the round from which a best plan may be copied again
    for turn in range(rounds):
        begin_round(plan)
        absences = count_absences(data, plan) if step.is_packing and score.unserved else 0
        seed = unlisted(wide(rows.latest.stops[search, integer(rng, size)]))
        is_first = step.is_first and turn == 0
        added = change_plan(data, plan, step, NOBODY if is_first else seed, size, rng)
        allowance = -step.temperature * log(f32(1) - uniform(rng)) - added_overtime(plan)
        longest = longest_shift(data, plan)
        if longest < best.longest or is_first:
            allowance = math.inf  # whatever it costs
        if is_accepted(plan, score, absences, added, allowance):
            score = PlanScore(shortfall(plan), longest, score.cost + added)
        else:
            undo_round(data, plan)
        if is_better(score, best) and (turn >= due or turn == rounds - 1):
            score = store_plan(data, plan, rows.best, search)
            best = score
            aim_below(plan, step, best)
            due = turn + size // STOPS_PER_ROUND
    store_plan(data, plan, rows.latest, search)


def search_routes(
    thread: u32,
    queue: WorkQueue,
    data: ProblemData,
    scratch: WorkingPlan,
    step: AnnealingStep,
    rows: Subproblems,
) -> None:
    if FURTHER_RULES:
        plan = own_plan(scratch, own_rules(scratch.rules, thread), thread)
    else:
        plan = own_plan(scratch, (), thread)
    rng = lane_array(u64)
    for _ in range(queue.budget):
        search = claim_search(queue, rng)
        if search == NO_SEARCH_LEFT:
            return
        clear(data, plan, rows.spare[search])
        load_plan(data, plan, rows.latest.stops[search], rows.latest.marks[search], rows.sizes[search])
        anneal(data, plan, step, search, rows, rng)
