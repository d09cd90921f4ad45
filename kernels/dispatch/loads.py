"""Loads that are checked in constant time, though goods come on and off along a trip."""

from typing import NamedTuple

from numpy import uint64 as u64

from ..primitives import Array
from .tables import ProblemData, WorkingPlan


class LoadSegment(NamedTuple):
    """Consecutive visits, summed up as by Vidal and others (2014)."""

    delivery: float  # brought from the depot
    pickup: float  # taken on, less the shipments that are dropped off
    peak: float  # the most of these on board at once


def no_load() -> LoadSegment:
    return LoadSegment(0.0, 0.0, 0.0)


def joined_loads(first: LoadSegment, second: LoadSegment) -> LoadSegment:
    peak = max(first.peak + second.delivery, first.pickup + second.peak)
    return LoadSegment(first.delivery + second.delivery, first.pickup + second.pickup, peak)


def load_of(data: ProblemData, stop: int, dimension: int) -> LoadSegment:
    delivery = data.demands[u64(stop), u64(dimension)]
    pickup = data.rules.pickups[u64(stop), u64(dimension)]
    return LoadSegment(delivery, pickup, max(delivery, pickup))


def load_at(data: ProblemData, table: Array, visit: int, dimension: int) -> LoadSegment:
    kept = table[u64(visit * data.demands.shape[1] + dimension)]
    return LoadSegment(kept.delivery, kept.pickup, kept.peak)


def store_load(data: ProblemData, table: Array, visit: int, dimension: int, load: LoadSegment) -> None:
    kept = table[u64(visit * data.demands.shape[1] + dimension)]
    kept.delivery = load.delivery
    kept.pickup = load.pickup
    kept.peak = load.peak


def load_up_to(data: ProblemData, plan: WorkingPlan, visit: int, dimension: int) -> LoadSegment:
    return load_at(data, plan.rules.load_up_to, visit, dimension)


def load_after(data: ProblemData, plan: WorkingPlan, visit: int, dimension: int) -> LoadSegment:
    """Of the rest of its trip."""
    return load_at(data, plan.rules.load_onward, visit, dimension)
