"""A queue of independent searches, from which threads help themselves."""

from typing import Any, NamedTuple

from .primitives import Array, fetch_and_add
from .rng import derive

NO_SEARCH_LEFT = -1


class WorkQueue(NamedTuple):
    claimed: Array  # int64 [1]: how many have been taken. It passes `searches` once all have
    searches: Any  # int64, like the next
    budget: Any  # the most that one thread takes in a launch
    stream: Any  # uint64: with a search's number, all that its random numbers depend on


def claim_search(queue: WorkQueue, rng: Array) -> int:
    """Take the next search, and seed `rng` for it. Which thread gets it never changes its result."""
    search = fetch_and_add(queue.claimed, 0, 1)
    rng[0] = derive(queue.stream, search)
    return search if search < queue.searches else NO_SEARCH_LEFT
