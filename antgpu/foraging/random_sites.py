"""Drawing a nest and foods at random, so that every food can be reached without crossing another."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order, connected_components

from antgpu.errors import InputError, Option
from antgpu.io.network import Network, path_to

MOST_NESTS_TRIED = 20


def reachable(network: Network, nest: int, foods: Sequence[int] = ()) -> NDArray[np.bool_]:
    """Which nodes an ant can get to, given that it stops at any food."""
    reached = np.zeros(len(network.nodes), bool)
    reached[breadth_first_order(network.matrix(foods), nest, return_predecessors=False)] = True
    return reached


def _gates(network: Network, nest: int, foods: Sequence[int], food: int) -> list[int]:
    """The nodes that every way to `food` passes: those of one path that no detour skips."""
    matrix = network.matrix(foods)
    path = path_to(food, breadth_first_order(matrix, nest)[1])
    starts = matrix.indptr.tolist()
    heads = matrix.indices.tolist()
    position = {node: step for step, node in enumerate(path)}
    seen = set(path)
    gates = []
    farthest = 0
    for step, node in enumerate(path):
        if farthest == step:
            gates.append(node)
        detour = [node]
        while detour:
            here = detour.pop()
            for there in heads[starts[here] : starts[here + 1]]:
                farthest = max(farthest, position.get(there, 0))
                if there not in seen:
                    seen.add(there)
                    detour.append(there)
    return gates


def _draw_foods(network: Network, nest: int, candidates: NDArray[np.intp], count: int) -> list[int]:
    """Take the candidates in order, skipping any that would be cut off or would cut off a food.

    What works for a set of foods works for any part of it, so a run of candidates can be tried at once.
    """
    foods: list[int] = []
    candidates = candidates[reachable(network, nest)[candidates] & (candidates != nest)]
    run = 1
    while len(foods) < count and candidates.size:
        trial = foods + candidates[: min(run, count - len(foods))].tolist()
        reached = reachable(network, nest, trial)
        if reached[trial].all():
            candidates = candidates[len(trial) - len(foods) :]
            foods = trial
            candidates = candidates[reached[candidates]]
            run = 2 * run
        elif len(trial) - len(foods) > 1:
            run = (len(trial) - len(foods)) // 2
        else:
            cut_off = next(food for food in foods if not reached[food])
            candidates = candidates[~np.isin(candidates, _gates(network, nest, foods, cut_off))]
    return foods


def _roomy_nests(network: Network, candidates: NDArray[np.intp], count: int) -> Iterator[int]:
    """The candidates, less those from which too few nodes can be reached."""
    _, component = connected_components(network.matrix(), connection="weak")
    hopeless = np.bincount(component)[component] <= count
    hopeless |= np.diff(network.first_arc) == 0
    for nest in map(int, candidates):
        if not hopeless[nest]:
            if (reached := reachable(network, nest)).sum() > count:
                yield nest
            else:
                hopeless |= reached


def _shuffled_nodes(network: Network, graph_seed: int) -> NDArray[np.intp]:
    return np.argsort(np.random.default_rng([graph_seed, 1]).random(len(network.nodes)), kind="stable")


def draw_sites(
    network: Network, nest: int | None, count: int, graph_seed: int, foods_block: bool = True
) -> tuple[int, list[int]]:
    """Draw `count` foods, and the nest too if there is none."""
    candidates = _shuffled_nodes(network, graph_seed)
    nests = _roomy_nests(network, candidates, count) if nest is None else [nest]
    for _, candidate in zip(range(MOST_NESTS_TRIED), nests, strict=False):
        if len(foods := _draw_foods(network, candidate, candidates, count)) == count:
            return candidate, foods
    for candidate in (
        () if foods_block else _roomy_nests(network, candidates if nest is None else np.array([nest]), count)
    ):
        others = candidates[reachable(network, candidate)[candidates] & (candidates != candidate)]
        return candidate, others[:count].tolist()
    raise InputError(
        f"the graph has too few places for {count:,} foods that ants can reach",
        " without crossing another: " if foods_block else ": ",
        "lower ",
        *(Option("food_count"), ", or name the foods with ", Option("food")),
    )


def draw_nest(network: Network, foods: Sequence[int], graph_seed: int) -> int:
    """The first, in a random order, of the nodes that reach the most foods."""
    backwards = network.matrix(foods).T.tocsr()
    foods_reached = np.zeros(len(network.nodes), np.int64)
    for food in foods:
        foods_reached[breadth_first_order(backwards, food, return_predecessors=False)] += 1
    foods_reached[list(foods)] = 0
    if not foods_reached.any():
        raise InputError(
            "no node is left from which a food can be reached, so there is no place for the nest"
        )
    candidates = _shuffled_nodes(network, graph_seed)
    return int(candidates[foods_reached[candidates].argmax()])
