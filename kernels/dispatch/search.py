"""A generation in the life of a search: so many rounds of ruin and recreate, under simulated annealing.

Its fitness is what it saved by moving stops between routes, for the work that it did. So the habits that
spread are those that move the plan at this temperature.
A job's work is bounded, so the budget counts jobs.
"""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..portable import integer, log, uniform
from ..primitives import Array, column, in_caller, lane_array
from ..tours.cities import wide
from .recreate import recreate, sort_in_hand
from .routes import (
    begin_round,
    fill_route,
    following,
    let_wait,
    open_route,
    start_of,
    take_in_hand,
    undo_round,
)
from .ruin import Habits, ruin
from .tables import ELSEWHERE, FOLLOWS, UNSERVED, Draft, Memory, Task

FIRST_ROUNDS = 30
RECKLESS_ROUNDS = 2  # out of as many as there are stops
RECKLESSNESS = f32(0.6)
STOPS_PER_ROUND = 32  # that can be copied in a small part of a round's time


class Score(NamedTuple):
    unserved: int
    cost: float


def is_better(first: Score, second: Score) -> bool:
    """Serving a stop comes before any cost."""
    return first.unserved < second.unserved or (
        first.unserved == second.unserved and first.cost < second.cost
    )


@in_caller
def own_draft(tables: Draft, slot: u32) -> Draft:
    return Draft(
        nodes=column(tables.nodes, slot),
        up_to=column(tables.up_to, slot),
        onward=column(tables.onward, slot),
        routes=column(tables.routes, slot),
        loads=column(tables.loads, slot),
        ranking=column(tables.ranking, slot),
        spare=column(tables.spare, slot),
        waiting=column(tables.waiting, slot),
        absences=column(tables.absences, slot),
        in_hand=column(tables.in_hand, slot),
        keys=column(tables.keys, slot),
        saved_routes=column(tables.saved_routes, slot),
        saved_stops=column(tables.saved_stops, slot),
        counters=tables.counters[slot],
    )


def clear(task: Task, draft: Draft, spare: Array) -> None:
    for stop in range(task.demands.shape[0]):
        draft.nodes[stop].place = stop
        draft.nodes[stop].route = ELSEWHERE
        draft.absences[stop] = 0
    for rank in range(draft.ranking.size):
        draft.ranking[rank] = rank + 1
        route = draft.routes[rank + 1]
        route.rank = rank
        route.size = 0
        route.cost = 0.0
    for pool in range(spare.size):
        draft.spare[pool] = spare[pool]
    draft.counters.routes = 0
    draft.counters.waiting = 0
    draft.counters.work = 0


def load_plan(task: Task, draft: Draft, stops: Array, marks: Array, size: int) -> None:
    """Its routes must keep the rules."""
    first = 0
    for index in range(size):
        draft.saved_stops[index] = stops[index]
        first = first if marks[index] == FOLLOWS else index
        if marks[index] == UNSERVED:
            let_wait(draft, wide(stops[index]))
        elif index + 1 == size or marks[index + 1] != FOLLOWS:
            route = wide(draft.ranking[draft.counters.routes])
            open_route(task, draft, route, wide(marks[first]))
            fill_route(task, draft, route, first, index + 1 - first)


def store_plan(task: Task, draft: Draft, stops: Array, marks: Array) -> float:
    """Return its cost, added up afresh."""
    index = 0
    cost = 0.0
    for rank in range(draft.counters.routes):
        route = draft.routes[draft.ranking[rank]]
        stop = start_of(task, wide(draft.ranking[rank]))
        for position in range(route.size):
            stop = following(draft, stop)
            stops[index] = stop
            marks[index] = FOLLOWS if position else route.kind
            index += 1
        cost += route.cost
    for rank in range(draft.counters.waiting):
        stops[index + rank] = draft.waiting[rank]
        marks[index + rank] = UNSERVED
    return cost


def added_cost(draft: Draft) -> float:
    """By this round. It is infinite if a route is broken."""
    cost = -draft.counters.saved_cost
    for index in range(draft.counters.saved_routes):
        route = draft.routes[draft.saved_routes[index].route]
        cost += math.inf if route.is_broken else route.cost
    return cost


def has_moved_stops(draft: Draft) -> bool:
    """Whether this round has changed a route's size. Reordering one route is easy, and leads nowhere."""
    has_moved = False
    for index in range(draft.counters.saved_routes):
        saved = draft.saved_routes[index]
        has_moved |= draft.routes[saved.route].size != saved.size
    return has_moved


def absences_of_waiting(draft: Draft) -> int:
    total = 0
    for rank in range(draft.counters.waiting):
        total += draft.absences[draft.waiting[rank]]
    return total


def is_accepted(draft: Draft, before: Score, absences: int, added: float, allowance: float) -> bool:
    """While it packs, a stop that has often been left out takes the place of one that seldom has."""
    if added == math.inf or draft.counters.waiting != before.unserved:
        return added < math.inf and draft.counters.waiting < before.unserved
    now = absences_of_waiting(draft) if absences else 0
    return now < absences or (now == absences and added <= allowance)


def count_absences(draft: Draft) -> int:
    for rank in range(draft.counters.waiting):
        draft.absences[draft.waiting[rank]] += 1
    return absences_of_waiting(draft)


def anneal(
    task: Task, draft: Draft, habits: Habits, job: int, before: Memory, after: Memory, rng: Array
) -> float:
    """Return what the good rounds saved. A first plan begins with a round that places every stop."""
    size = after.size[job]
    is_first = before.rounds[job] == 0
    score = Score(draft.counters.waiting, store_plan(task, draft, after.stops[job], after.marks[job]))
    best = Score(size + 1, 0.0)
    due = 0  # the round from which a best plan may be copied again
    saved = 0.0
    rounds = FIRST_ROUNDS if is_first else before.rounds[job]
    for turn in range(rounds):
        begin_round(draft)
        absences = count_absences(draft) if before.is_packing[job] else 0
        recklessness = f32(0)
        if is_first and turn == 0:
            while draft.counters.waiting:
                take_in_hand(task, draft, wide(draft.waiting[draft.counters.waiting - 1]))
        else:
            ruin(task, draft, wide(after.stops[job, integer(rng, size)]), size, habits, rng)
            sort_in_hand(task, draft, rng)
            recklessness = RECKLESSNESS if integer(rng, size + RECKLESS_ROUNDS) < RECKLESS_ROUNDS else f32(0)
        recreate(task, draft, habits, recklessness, rng)
        added = added_cost(draft)
        if is_accepted(draft, score, absences, added, -before.temperature[job] * log(f32(1) - uniform(rng))):
            score = Score(draft.counters.waiting, score.cost + added)
            saved += max(0.0, -added) if has_moved_stops(draft) else 0.0
        else:
            undo_round(task, draft)
        if is_better(score, best) and (turn >= due or turn == rounds - 1):
            score = Score(
                score.unserved, store_plan(task, draft, after.best_stops[job], after.best_marks[job])
            )
            best = score
            due = turn + size // STOPS_PER_ROUND
    after.best_unserved[job] = best.unserved
    after.best_cost[job] = best.cost
    return saved


def advance_search(
    task: Task, draft: Draft, genes: Array, job: int, before: Memory, after: Memory, rng: Array
) -> f32:
    """One generation of one search. Returns its fitness."""
    is_blank = before.rounds[job] == 0 and before.size[job] == 0
    clear(task, draft, before.spare[job])
    load_plan(task, draft, before.stops[job], before.marks[job], before.size[job])
    after.size[job] = task.demands.shape[0] if is_blank else before.size[job]
    for pool in range(task.pool_sizes.size):
        after.spare[job, pool] = task.pool_sizes[pool] if is_blank else before.spare[job, pool]
        draft.spare[pool] += after.spare[job, pool] - before.spare[job, pool]
    for stop in range(after.size[job] if is_blank else 0):
        let_wait(draft, stop)
    after.rounds[job] = before.rounds[job] if before.rounds[job] else FIRST_ROUNDS
    after.temperature[job] = before.temperature[job]
    after.is_packing[job] = before.is_packing[job]
    habits = Habits(most_strings=genes[0], longest_string=genes[1], splitting=genes[2], opening=genes[3])
    saved = anneal(task, draft, habits, job, before, after, rng) if after.size[job] else 0.0
    after.cost[job] = store_plan(task, draft, after.stops[job], after.marks[job])
    return -f32(saved / (draft.counters.work + 1))


def search_routes(
    thread: u32, batch: Batch, budget: i64, task: Task, scratch: Draft, outputs: tuple, state: Any
) -> None:
    draft = own_draft(scratch, thread)
    before, after = state
    rng = lane_array(u64)
    for _ in range(budget):
        job = claim_job(batch)
        if job == NO_JOB:
            return
        rng[0] = trial_key(batch, job, 0)
        draft.counters.work = 0
        fitness = f32(0)
        if job < task.searches:  # the engine's copy of the leader has no plan of its own
            fitness = advance_search(task, draft, batch.genes[job], job, before, after, rng)
        finish_job(batch, job, fitness, draft.counters.work)
