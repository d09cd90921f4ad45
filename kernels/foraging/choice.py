"""How an ant picks its next arc.

All three ways to pick are one pass over the node's arcs, with no branch that depends on chance.
The loops over lanes become vector code on the CPU, and vanish on CUDA, where a gang has one lane.
"""

from numpy import float32 as f32
from numpy import uint32 as u32

from ..powers import rough_exp2, rough_log2
from ..primitives import bits_of, cell, float_from, gang_size, keep_scalar, lane_rows, select
from ..rng import roll, unit
from .tables import HOME, WAIT, Ants, Choice, ColonyScratch, Offers, World

# The ways to pick an arc.
PROPORTIONAL = u32(0)
GREEDY = u32(1)
UNIFORM = u32(2)

PHEROMONE_GAIN = f32(20)
HUB_DEGREE = 32  # a node with more arcs is a hub
HUB_WAIT_SHIFT = u32(4)  # ants leave a hub every `degree / 2**4` turns
VISITED = u32(0xFFFFFFFF)  # offered in place of an arc's pheromone, which saves a store


def arc_weight(pheromone: f32, log_length: f32, alpha: f32, beta: f32) -> f32:
    """`(1 + gain * pheromone)**alpha / length**beta`, worked out in logarithms."""
    return rough_exp2(alpha * rough_log2(f32(1) + PHEROMONE_GAIN * pheromone) - beta * log_length)


def locate_arcs(world: World, ants: Ants, choice: Choice) -> u32:
    """Find each ant's row of arcs, and return the size of the widest."""
    widest = u32(0)
    for lane in range(gang_size()):
        keep_scalar()
        node = ants.node[lane]
        choice.first_arc[lane] = world.first_arc[node]
        choice.degree[lane] = world.first_arc[node + u32(1)] - world.first_arc[node]
        widest = max(widest, choice.degree[lane])
    return widest


def draw_modes(ants: Ants, choice: Choice) -> None:
    """Decide in which way each ant picks this time, and forget its last choice."""
    for lane in range(gang_size()):
        dice = roll(ants.key[lane], ants.steps[lane])
        exploring = unit(dice) < ants.explore[lane]
        greedy = unit(roll(dice, HOME)) < ants.greed[lane]
        choice.mode[lane] = select(exploring, UNIFORM, select(greedy, GREEDY, PROPORTIONAL))
        choice.dice[lane] = dice
        choice.tally[lane] = f32(0)
        choice.chosen[lane] = HOME


def hold_at_hubs(scratch: ColonyScratch, first_slot: u32, choice: Choice, widest: u32, turn: int) -> u32:
    """One wide row slows the whole gang, so ants at hubs wait a while and then go together.

    Return the widest row of those that go. No colony's result depends on when it moves.
    """
    widest_of_the_rest = u32(0)
    others_can_go = False
    for lane in range(gang_size()):
        if choice.degree[lane] <= HUB_DEGREE and scratch.colonies[u32(first_slot + lane)].busy:
            widest_of_the_rest = max(widest_of_the_rest, choice.degree[lane])
            others_can_go = True
    if not others_can_go or u32(turn) % u32(widest >> HUB_WAIT_SHIFT) == 0:
        return widest
    for lane in range(gang_size()):
        if choice.degree[lane] > HUB_DEGREE:
            choice.degree[lane] = 0
            choice.chosen[lane] = WAIT
    return widest_of_the_rest


def fetch_offers(
    world: World, scratch: ColonyScratch, slot: u32, stamp: u32, first_arc: u32, offers: Offers, lane: int
) -> None:
    """Read a few arcs, even past the end of the node's own: that is cheaper than asking."""
    for row in range(offers.weight.shape[0]):
        arc = first_arc + row
        visited = scratch.stamps[cell(slot, world.head[arc])] == stamp
        bits = bits_of(scratch.pheromone[cell(slot, arc)])
        offers.pheromone_bits[row, lane] = select(visited, VISITED, bits)
        offers.log_length[row, lane] = world.log_length[arc]


def weigh_offers(ants: Ants, choice: Choice, offers: Offers, row: int, k: u32) -> None:
    """Weigh each ant's `k`th arc. One that is missing, or leads to a visited node, weighs nothing."""
    for lane in range(gang_size()):
        bits = offers.pheromone_bits[row, lane]
        log_length = offers.log_length[row, lane]
        weight = arc_weight(float_from(bits), log_length, ants.alpha[lane], ants.beta[lane])
        weight = select(choice.mode[lane] == UNIFORM, f32(1), weight)
        allowed = (k < choice.degree[lane]) & (bits != VISITED)
        offers.weight[row, lane] = select(allowed, weight, f32(0))


def consider_offers(choice: Choice, offers: Offers, row: int, k: u32) -> None:
    """Keep or replace each chosen arc.

    Replacing with chance `weight / sum so far` leaves every arc chosen in proportion to its weight.
    """
    for lane in range(gang_size()):
        arc = u32(choice.first_arc[lane] + k)
        weight = offers.weight[row, lane]
        greedy = choice.mode[lane] == GREEDY
        tally = choice.tally[lane]
        total = tally + weight
        threshold = select(greedy, tally, unit(roll(choice.dice[lane], arc)) * total)
        wins = weight > threshold
        choice.chosen[lane] = select(wins, arc, choice.chosen[lane])
        choice.tally[lane] = select(greedy, select(wins, weight, tally), total)


def choose_arcs(
    world: World, scratch: ColonyScratch, first_slot: u32, ants: Ants, choice: Choice, turn: int
) -> u32:
    """Leave each ant's next arc in `choice.chosen`, and return how many arcs the gang looked at."""
    offers = Offers(pheromone_bits=lane_rows(u32), log_length=lane_rows(f32), weight=lane_rows(f32))
    widest = locate_arcs(world, ants, choice)
    draw_modes(ants, choice)
    if gang_size() > 1 and widest > HUB_DEGREE:
        widest = hold_at_hubs(scratch, first_slot, choice, widest, turn)
    rows = offers.weight.shape[0]
    for start in range(0, widest, rows):
        for lane in range(gang_size()):
            keep_scalar()
            first_arc = u32(choice.first_arc[lane] + min(u32(start), choice.degree[lane]))
            fetch_offers(world, scratch, u32(first_slot + lane), ants.stamp[lane], first_arc, offers, lane)
        # Loops of a fixed length unroll, which keeps the offers in a GPU's registers.
        for row in range(rows):
            if start + row < widest:
                weigh_offers(ants, choice, offers, row, u32(start + row))
        for row in range(rows):
            if start + row < widest:
                consider_offers(choice, offers, row, u32(start + row))
    return widest
