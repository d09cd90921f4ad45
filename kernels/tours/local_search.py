"""Lin-Kernighan-style search whose step is any sequential 3-opt move, Or-opt moves among them.

The names are Lin and Kernighan's: edges t1-t2, t3-t4 and t5-t6 go, and t2-t3, t4-t5 and t6-t1 come.
"""

from typing import NamedTuple

from ..indices import wide
from .cities import NOBODY, Cities, candidate, candidate_length, distance, is_fixed
from .tour import (
    ITEMS_PER_FLIP,
    WorkingTour,
    is_accepted,
    lies_between,
    make_flips,
    neighbour,
    next_awake,
    note_flip,
    note_swap,
    positions_apart,
    undo_flips,
    wake_flipped,
)

# A depth is the most moves in a chain. These two have meanings of their own.
NO_SEARCH = -1
TWO_OPT_ONLY = 0

FLIPS_PER_MOVE = 3  # at most
DEEP_CANDIDATES = 5  # the nearest, which are all that a chain tries after its first move
LONGEST_TRIAL_FLIP = 1000  # positions; a longer one is made only if it improves the tour


class Move(NamedTuple):
    """A 2-opt move has t5 and t6 equal to t4."""

    gain: int  # before the closing edge t6-t1 is paid for
    improves: bool
    t3: int
    t4: int
    t5: int
    t6: int


def no_move() -> Move:
    nobody = wide(NOBODY)
    return Move(gain=0, improves=False, t3=nobody, t4=nobody, t5=nobody, t6=nobody)


def was_added(tour: WorkingTour, mark: int, a: int, b: int) -> bool:
    """Whether a flip since `mark` made the edge a-b. In the journal its ends lie two items apart."""
    for at in range(mark, tour.counters.journal_size):
        if tour.journal[at] == a and tour.journal[at ^ 2] == b:
            return True
    return False


def breadth(cities: Cities, tour: WorkingTour, mark: int) -> int:
    """How many of a city's candidates a chain that began at `mark` tries now."""
    width = cities.candidates.shape[1]
    return width if tour.counters.journal_size == mark else min(width, DEEP_CANDIDATES)


def best_third_edge(
    cities: Cities, tour: WorkingTour, t1: int, t2: int, forward: bool, half: Move, best: Move, mark: int
) -> Move:
    """Complete `half`, which has its t3 and t4. Return the first move that improves, or else the best."""
    t3, t4 = half.t3, half.t4
    closable = t4 != neighbour(tour, t3, forward)
    after_t4 = neighbour(tour, t4, True)
    before_t4 = neighbour(tour, t4, False)
    for k in range(breadth(cities, tour, mark)):
        t5 = candidate(cities, t4, k)
        gain = half.gain - candidate_length(cities, t4, k)
        if gain <= 0:
            break
        if (t5 == t1) | (t5 == after_t4) | (t5 == before_t4):
            continue
        inside = lies_between(tour, t2, t5, t3, forward)
        # After a closable second edge one side of t5 gives a tour. Otherwise t2..t3 is a loop to cut open.
        for ahead in range(2):
            if (ahead == inside) if closable else (inside and (ahead == 1 or t5 != t2)):
                t6 = neighbour(tour, t5, forward == (ahead == 1))
                if not is_fixed(cities, t5, t6):
                    total = gain + distance(cities, t5, t6)
                    improves = t6 != t1 and total > distance(cities, t6, t1)
                    if improves:
                        return Move(gain=total, improves=improves, t3=t3, t4=t4, t5=t5, t6=t6)
                    if total > best.gain and t6 != t1 and not was_added(tour, mark, t5, t6):
                        best = Move(gain=total, improves=improves, t3=t3, t4=t4, t5=t5, t6=t6)
    return best


def best_move(
    cities: Cities, tour: WorkingTour, t1: int, t2: int, open_gain: int, depth: int, mark: int
) -> Move:
    """The first move from the edge t1-t2 that improves the tour, or else the one that gains most."""
    forward = neighbour(tour, t1, True) == t2
    best = no_move()
    for k in range(breadth(cities, tour, mark)):
        t3 = candidate(cities, t2, k)
        gain = open_gain - candidate_length(cities, t2, k)
        if gain <= 0:
            break
        if t3 == t1 or t3 == neighbour(tour, t2, forward):
            continue
        for ahead in range(1 if depth == TWO_OPT_ONLY else 2):
            t4 = neighbour(tour, t3, forward == (ahead == 1))
            if not is_fixed(cities, t3, t4):
                total = gain + distance(cities, t3, t4)
                improves = ahead == 0 and total > distance(cities, t4, t1)
                half = Move(gain=total, improves=improves, t3=t3, t4=t4, t5=t4, t6=t4)
                if half.improves:
                    return half
                if depth != TWO_OPT_ONLY:
                    best = best_third_edge(cities, tour, t1, t2, forward, half, best, mark)
                    if best.improves:
                        return best
    return best


def make_move(tour: WorkingTour, t1: int, t2: int, move: Move) -> None:
    """Carry a move out as one, two or three flips."""
    mark = tour.counters.journal_size
    forward = neighbour(tour, t1, True) == t2
    if move.t4 != neighbour(tour, move.t3, forward):
        note_flip(tour, t1, t2, move.t4, move.t3)
        if move.t5 != move.t4:
            note_flip(tour, t1, move.t4, move.t6, move.t5)
    elif move.t6 == neighbour(tour, move.t5, forward):
        note_swap(tour, t1, t2, move.t5, move.t6, move.t3, move.t4)
    else:
        note_flip(tour, t1, t2, move.t6, move.t5)
        note_flip(tour, t2, move.t5, move.t3, move.t4)
    make_flips(tour, mark)


def improve_edge(cities: Cities, tour: WorkingTour, t1: int, t2: int, depth: int) -> int:
    """Chain up to `depth` moves from the edge t1-t2, and keep them if they gain. Return the gain."""
    mark = tour.counters.journal_size
    open_gain = distance(cities, t1, t2)
    levels = max(depth, 1)
    for level in range(levels):
        move = best_move(cities, tour, t1, t2, open_gain, depth, mark)
        if move.t3 == NOBODY:
            break
        reach = max(positions_apart(tour, t1, move.t3), positions_apart(tour, t1, move.t5))
        if not move.improves and (level == levels - 1 or reach > LONGEST_TRIAL_FLIP):
            break
        make_move(tour, t1, t2, move)
        if move.improves:
            wake_flipped(tour, mark)
            return move.gain - distance(cities, move.t6, t1)
        t2 = move.t6
        open_gain = move.gain
    undo_flips(tour, mark)
    return 0


def improve(cities: Cities, tour: WorkingTour, depth: int, is_repair: bool) -> int:
    """Search from the awake cities until none is left, or the journal is full. Return the gain.

    A repair of an ant's work can be undone, and starts only from edges that the accepted tour lacks.
    """
    gain = 0
    while tour.counters.queue_size > 0:
        t1 = next_awake(tour)
        for side in range(2):
            t2 = neighbour(tour, t1, side == 0)
            room = tour.journal.size - tour.counters.journal_size
            needed = ITEMS_PER_FLIP * FLIPS_PER_MOVE * (depth + 1)  # zero under NO_SEARCH
            is_settled = is_fixed(cities, t1, t2) or (is_repair and is_accepted(tour, t1, t2))
            if 0 < needed <= room and not is_settled:
                gain += improve_edge(cities, tour, t1, t2, depth)
        if not is_repair:
            tour.counters.journal_size = 0
    return gain
