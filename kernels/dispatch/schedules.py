"""The shortest duration of a route whose times are a choice: of a window at each stop, and of when to rest.

Every way to reach a visit is a `Schedule`. Those that another beats are dropped, as in a labelling
algorithm for shortest paths.
"""

import math
from typing import NamedTuple

from numpy import uint64 as u64

from ..indices import wide
from ..primitives import Array, rarely_called
from .links import is_stop
from .rules import MOST_SCHEDULES
from .tables import ProblemData, WorkingPlan
from .travel import DurationSegment, joined, leaving, reloading, shift_of

HAIR = 1e-13  # of a time: the same sum in another order must not count as another schedule


class Schedule(NamedTuple):
    segment: DurationSegment
    worked: float  # since the last rest
    taken: int  # of the breaks that have windows


def schedule_at(table: Array, index: int) -> Schedule:
    kept = table[u64(index)]
    return Schedule(DurationSegment(kept.duration, kept.earliest, kept.latest), kept.worked, kept.taken)


def store_schedule(table: Array, index: int, schedule: Schedule) -> None:
    kept = table[u64(index)]
    kept.duration = schedule.segment.duration
    kept.earliest = schedule.segment.earliest
    kept.latest = schedule.segment.latest
    kept.worked = schedule.worked
    kept.taken = schedule.taken


def dominates(first: Schedule, second: Schedule) -> bool:
    own = first.segment
    other = second.segment
    hair = HAIR * (other.earliest + other.duration)
    return (
        (first.taken == second.taken)
        & (first.worked <= second.worked + hair)
        & (own.duration <= other.duration + hair)
        & (own.latest >= other.latest - hair)
        & (own.earliest + own.duration <= other.earliest + other.duration + hair)
    )


def add_schedule(table: Array, first: int, count: int, new: Schedule) -> int:
    """To the `count` that lie from `first` on. Return how many there then are."""
    index = 0
    while index < count:
        old = schedule_at(table, first + index)
        if dominates(old, new):
            return count
        if dominates(new, old):
            count -= 1
            store_schedule(table, first + index, schedule_at(table, first + count))
        else:
            index += 1
    if count == MOST_SCHEDULES:
        return count
    store_schedule(table, first + count, new)
    return count + 1


def driven(data: ProblemData, kind: int, schedule: Schedule, travel: float, pauses: int) -> Schedule:
    """With so many pauses by choice: the next breaks, or else a rest on arriving."""
    rules = data.rules.kinds[u64(kind)]
    segment = schedule.segment
    worked = 0.0
    if rules.rest > 0:
        forced = max(0, wide(math.ceil((schedule.worked + travel) / rules.most_work)) - 1)
        worked = 0.0 if pauses else schedule.worked + travel - forced * rules.most_work
        travel += (forced + pauses) * rules.rest
        pauses = 0
    for index in range(pauses):
        # A break may fall anywhere in the leg, so the two together may begin that much earlier.
        pause = data.rules.breaks[u64(rules.first_break + schedule.taken + index)]
        with_leg = DurationSegment(travel + pause.length, pause.earliest - travel, pause.latest)
        segment = joined(segment, 0.0, with_leg)
        travel = 0.0
    arrival = DurationSegment(segment.duration + travel, segment.earliest, segment.latest)
    return Schedule(arrival, worked, schedule.taken + pauses)


def setup_time(data: ProblemData, place_before: int, stop: int) -> float:
    is_there = data.rules.sites[u64(place_before)] == data.rules.sites[u64(stop)]
    return 0.0 if is_there else data.rules.stops[u64(stop)].setup


def trip_release(data: ProblemData, plan: WorkingPlan, loading: int) -> float:
    release = 0.0
    visit = wide(plan.rules.visits[u64(loading)].next)
    while is_stop(data, visit):
        release = max(release, data.rules.stops[u64(visit)].release)
        visit = wide(plan.rules.visits[u64(visit)].next)
    return release


def first_schedules(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> int:
    """Leaving in time for each break, or after it. Return how many there are."""
    rules = data.rules.kinds[u64(kind)]
    segment = leaving(data, kind, trip_release(data, plan, start))
    count = 0
    while segment.earliest <= segment.latest:
        store_schedule(plan.rules.schedules, count, Schedule(segment, rules.worked, count))
        count += 1
        if count > rules.breaks:
            break
        spared_from = data.rules.breaks[u64(rules.first_break + count - 1)].spared_from
        segment = DurationSegment(0.0, max(segment.earliest, spared_from), segment.latest)
    return count


def windows_at(data: ProblemData, visit: int) -> int:
    return wide(data.rules.stops[u64(visit)].windows) if is_stop(data, visit) else 1


def stay_at(
    data: ProblemData, plan: WorkingPlan, kind: int, before: int, window: int, taken: int
) -> DurationSegment:
    """The visit after `before`, in one of its windows."""
    here = plan.rules.visits[u64(before)]
    visit = wide(here.next)
    if is_stop(data, visit):
        own = data.rules.windows[u64(data.rules.stops[u64(visit)].first_window + window)]
        return DurationSegment(own.service + setup_time(data, wide(here.place), visit), own.ready, own.due)
    if visit >= plan.nodes.size:
        return reloading(data, kind, trip_release(data, plan, visit))
    shift = shift_of(data, kind)
    rules = data.rules.kinds[u64(kind)]
    if taken == rules.breaks:
        return shift
    spared_until = data.rules.breaks[u64(rules.first_break + taken)].spared_until
    return DurationSegment(0.0, shift.earliest, min(shift.latest, spared_until))


def may_gain_by_resting(
    data: ProblemData, plan: WorkingPlan, kind: int, visit: int, before: Schedule
) -> bool:
    """A rest is best put off, unless the next visit can hide it in a wait, or is too long to do without."""
    here = plan.rules.visits[u64(visit)]
    arrival = driven(data, kind, before, here.travel, 0)
    stay = stay_at(data, plan, kind, visit, windows_at(data, wide(here.next)) - 1, 0)
    may_wait = arrival.segment.earliest + arrival.segment.duration < stay.earliest
    return may_wait or arrival.worked + stay.duration > data.rules.kinds[u64(kind)].most_work


@rarely_called
def shortest_duration(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> float:
    """Of the visits that follow `start`. It is infinite if no schedule keeps the rules."""
    rules = data.rules.kinds[u64(kind)]
    table = plan.rules.schedules
    first = 0
    count = first_schedules(data, plan, kind, start)
    visit = start
    while count and visit != start + 1:
        here = plan.rules.visits[u64(visit)]
        windows = windows_at(data, wide(here.next))
        found = 0
        for index in range(first, first + count):
            before = schedule_at(table, index)
            most_pauses = 1 if rules.rest > 0 else rules.breaks - before.taken
            for pauses in range(most_pauses + 1):
                if pauses and rules.rest > 0 and not may_gain_by_resting(data, plan, kind, visit, before):
                    break
                arrival = driven(data, kind, before, here.travel, pauses)
                for window in range(windows):
                    stay = stay_at(data, plan, kind, visit, window, arrival.taken)
                    segment = joined(arrival.segment, 0.0, stay)
                    worked = arrival.worked + stay.duration if rules.rest > 0 else 0.0
                    if segment.duration <= data.kinds[u64(kind)].most_duration and worked <= rules.most_work:
                        after = Schedule(segment, worked, arrival.taken)
                        found = add_schedule(table, MOST_SCHEDULES - first, found, after)
        first = MOST_SCHEDULES - first
        count = found
        visit = wide(here.next)
    shortest = math.inf
    for index in range(first, first + count):
        shortest = min(shortest, table[u64(index)].duration)
    return shortest
