"""How an ant picks its next arc.

All three ways to pick are one pass over the node's arcs, with no branch that depends on chance.
The loops over lanes become vector code on the CPU, and vanish on CUDA, where a gang has one lane.
"""

from numpy import float32 as f32
from numpy import uint32 as u32

from ..powers import rough_exp2, rough_log2
from ..primitives import (
    cell,
    fetch_own_rows,
    fetch_rows,
    gang_size,
    keep_scalar,
    lane_array,
    lane_rows,
    select,
)
from ..rng import roll, unit
from .tables import HOME, WAIT, Ants, ArcChoice, ColonyScratch, Offers, World

# The ways to pick an arc.
PROPORTIONAL = u32(0)
GREEDY = u32(1)
UNIFORM = u32(2)

PHEROMONE_GAIN = f32(20)
HUB_DEGREE = 32  # a node with more arcs is a hub
HUB_WAIT_SHIFT = u32(4)  # ants leave a hub every `degree / 2**4` turns


def pheromone_strength(pheromone: f32) -> f32:
    return rough_log2(f32(1) + PHEROMONE_GAIN * pheromone)


def arc_weight(pheromone: f32, log_length: f32, alpha: f32, beta: f32) -> f32:
    """`(1 + gain * pheromone)**alpha / length**beta`, worked out in logarithms."""
    return rough_exp2(alpha * pheromone_strength(pheromone) - beta * log_length)


def is_stuck(world: World, arc: u32, depth: u32) -> bool:
    """Whether an ant that has chosen `arc` can go neither on nor back."""
    return bool((arc == HOME) & ((depth == 0) | (world.backtrack == 0)))


def begin_choices(ants: Ants, choice: ArcChoice) -> u32:
    """Decide in which way each ant picks this time. Return the most arcs that any has to pick from."""
    widest = u32(0)
    for lane in range(gang_size()):
        dice = roll(ants.key[lane], ants.steps[lane])
        exploring = unit(dice) < ants.explore[lane]
        greedy = unit(roll(dice, HOME)) < ants.greed[lane]
        choice.mode[lane] = select(exploring, UNIFORM, select(greedy, GREEDY, PROPORTIONAL))
        choice.dice[lane] = dice
        choice.tally[lane] = f32(0)
        choice.chosen[lane] = HOME
        choice.degree[lane] = ants.degree[lane]
        widest = max(widest, ants.degree[lane])
    return widest


def hold_at_hubs(scratch: ColonyScratch, first_slot: u32, choice: ArcChoice, widest: u32, turn: int) -> u32:
    """One wide row slows the whole gang, so ants at hubs wait a while and then go together.

    Return the widest row of those that go. No colony's result depends on when it moves.
    """
    widest_of_the_rest = u32(0)
    others_can_go = False
    for lane in range(gang_size()):
        keep_scalar()
        if choice.degree[lane] <= HUB_DEGREE and scratch.colonies[u32(first_slot + lane)].busy:
            widest_of_the_rest = max(widest_of_the_rest, choice.degree[lane])
            others_can_go = True
    if not others_can_go or u32(turn) % u32(widest >> HUB_WAIT_SHIFT) == 0:
        return widest
    for lane in range(gang_size()):
        keep_scalar()
        if choice.degree[lane] > HUB_DEGREE:
            choice.degree[lane] = 0
            choice.chosen[lane] = WAIT
    return widest_of_the_rest


def fetch_offers(
    world: World, scratch: ColonyScratch, first_slot: u32, ants: Ants, offers: Offers, start: u32
) -> None:
    """Read a few arcs of each ant, even past the end of its node's own: that is cheaper than asking."""
    for lane in range(gang_size()):
        keep_scalar()
        offers.first_arc[lane] = ants.first_arc[lane] + min(start, ants.degree[lane])
        for row in range(offers.stamp.shape[0]):
            head = world.head[offers.first_arc[lane] + row]
            offers.stamp[row, lane] = scratch.stamps[cell(u32(first_slot + lane), head)]
    fetch_own_rows(offers.pheromone, scratch.pheromone, first_slot, offers.first_arc)
    fetch_rows(offers.log_length, world.log_length, offers.first_arc)


def offer_weight(ants: Ants, choice: ArcChoice, offers: Offers, row: int, k: u32, lane: int) -> f32:
    """That of the ant's `k`th arc. One that is missing, or leads to a visited node, weighs nothing."""
    weight = arc_weight(
        offers.pheromone[row, lane], offers.log_length[row, lane], ants.alpha[lane], ants.beta[lane]
    )
    weight = select(choice.mode[lane] == UNIFORM, f32(1), weight)
    allowed = (k < choice.degree[lane]) & (offers.stamp[row, lane] != ants.stamp[lane])
    return select(allowed, weight, f32(0))


def consider_offers(ants: Ants, choice: ArcChoice, offers: Offers, row: int, k: u32) -> None:
    """Keep or replace each chosen arc.

    Replacing with chance `weight / sum so far` leaves every arc chosen in proportion to its weight.
    """
    for lane in range(gang_size()):
        arc = u32(ants.first_arc[lane] + k)
        weight = offer_weight(ants, choice, offers, row, k, lane)
        greedy = choice.mode[lane] == GREEDY
        tally = choice.tally[lane]
        total = tally + weight
        threshold = select(greedy, tally, unit(roll(choice.dice[lane], arc)) * total)
        wins = weight > threshold
        choice.chosen[lane] = select(wins, arc, choice.chosen[lane])
        choice.tally[lane] = select(greedy, select(wins, weight, tally), total)


def choose_arcs(
    world: World, scratch: ColonyScratch, first_slot: u32, ants: Ants, choice: ArcChoice, turn: int
) -> u32:
    """Leave each ant's next arc in `choice.chosen`, and return how many arcs the gang looked at."""
    offers = Offers(
        first_arc=lane_array(u32), stamp=lane_rows(u32), pheromone=lane_rows(f32), log_length=lane_rows(f32)
    )
    widest = begin_choices(ants, choice)
    if gang_size() > 1 and widest > HUB_DEGREE:
        widest = hold_at_hubs(scratch, first_slot, choice, widest, turn)
    rows = offers.stamp.shape[0]
    for start in range(0, widest, rows):
        fetch_offers(world, scratch, first_slot, ants, offers, u32(start))
        # A loop of a fixed length unrolls, which keeps the offers in a GPU's registers.
        for row in range(rows):
            if start + row >= widest:
                break
            consider_offers(ants, choice, offers, row, u32(start + row))
    return widest
