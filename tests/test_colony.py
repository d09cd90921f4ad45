"""The colony kernel against a plain reference, and against answers worked out on tiny graphs."""

import random

import networkx as nx
import numpy as np
import pytest
from helpers import genome, graph_of, runs_of, scorer_for
from reference import run_colony
from scipy import stats

from antgpu import Foraging, InputWarning
from antgpu.backends import open_backend
from antgpu.engine.race import named_genes
from antgpu.foraging import routes
from antgpu.foraging.routes import routes_of, trace
from antgpu.foraging.sites import Level
from antgpu.kernels.foraging.choice import arc_weight
from antgpu.kernels.foraging.colony import LAST_STAMP
from antgpu.runs.evolvable import ChampionRun


def town(seed, directed=False):
    rng, graph = random.Random(seed), nx.gnm_random_graph(30, 110 if directed else 50, seed, directed)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.3, 3) for edge in graph.edges}, "length")
    return graph


def traced(problem, genes):
    run = ChampionRun(named_genes(problem, genes), open_backend("serial"), 0, np.uint64(1))
    return trace(problem.colony, Level(problem.network, problem.places), problem.rules.food_units, run)


def pheromone_of(problem, genes):
    network, levels = problem.network, traced(problem, genes).pheromone
    arcs = zip(network.tail, network.head, levels, strict=True)
    return {(network.nodes[u], network.nodes[v]): float(level) for u, v, level in arcs if level}


@pytest.mark.parametrize("dead_end", ["stop", "backtrack"])
@pytest.mark.parametrize(
    "genes", [genome(2, 1, 0.3, 0.1, 0.8), genome(0.7, -2, 0, 0.4, 0.2), genome(4, 3, 0.8, 0.05, 1)]
)
def test_the_kernel_and_the_reference_agree_in_distribution(genes, dead_end):
    graph = town(3, directed=dead_end == "backtrack")
    problem, rng = Foraging(graph, food_count=3, ants=12, dead_end=dead_end), random.Random(0)
    kernel = runs_of(problem, genes, 20_000)
    runs = [
        run_colony(graph, problem.nest, problem.foods, genes, 12, dead_end == "backtrack", rng)
        for _ in range(700)
    ]
    expected = zip(*((steps, deliveries, len(found)) for steps, deliveries, found, _ in runs), strict=True)
    for ours, theirs in zip((kernel.work, *kernel.outputs[:2]), expected, strict=True):
        assert abs(ours.mean() - np.mean(theirs)) <= 4 * ours.std() / np.sqrt(len(theirs))


@pytest.mark.parametrize("seed", range(12))
def test_a_greedy_colony_matches_the_reference_exactly(seed):
    graph, genes = town(seed, directed=seed % 2 == 1), genome(1.5, seed - 6.5, 1, 0, 0.7).clip(-4, 4)
    dead_end = "stop" if seed % 3 == 0 else "backtrack"
    problem = Foraging(graph, food_count=2, ants=6, dead_end=dead_end, objective="coverage")
    steps, deliveries, found, pheromone = run_colony(
        graph, problem.nest, problem.foods, genes, 6, seed % 3, random.Random(0)
    )
    scores = runs_of(problem, genes, 1)
    assert (scores.work[0], scores.outputs.deliveries[0]) == (steps, deliveries)
    assert scores.fitness[0] == pytest.approx(2 - len(found) + steps / (steps + 30 * deliveries))
    assert pheromone_of(problem, genes) == pytest.approx(
        {arc: x for arc, x in pheromone.items() if x}, rel=1e-5
    )


def test_a_deposit_is_shared_by_length_and_runs_one_way():
    problem = Foraging(graph_of([("n", "a", 1), ("a", "f", 3)]), "n", ["f"], ants=2)
    assert pheromone_of(problem, genome(deposit=0.5)) == pytest.approx({("n", "a"): 0.25, ("a", "f"): 0.75})


def test_pheromone_saturates_and_weights_do_not_overflow():
    problem = Foraging(
        graph_of([("n", "f", 0.001), ("n", "a", 1), ("a", "b", 1), ("b", "c", 1)]), "n", ["f"], ants=30_000
    )
    assert pheromone_of(problem, genome(4, 4, deposit=1)) == {("n", "f"): 10_000}
    assert runs_of(problem, genome(4, 4, deposit=1), 1).work[0] == 30_000


LOOP = [("n", "a", 1), ("a", "b", 1), ("b", "c", 1), ("c", "a", 2), ("n", "f", 9)]


def test_an_ant_never_enters_a_node_twice_and_a_failure_leaves_no_trail():
    problem, genes = (
        Foraging(graph_of(LOOP), "n", ["f"], ants=4, dead_end="stop"),
        genome(beta=1, greed=1, deposit=1),
    )
    scores = runs_of(problem, genes, 1)
    assert (scores.work[0], scores.outputs.deliveries[0], scores.fitness[0]) == (12, 0, 1)
    assert pheromone_of(problem, genes) == {}


def test_steps_back_count_go_against_one_way_arcs_and_leave_the_path():
    problem, genes = (
        Foraging(graph_of(LOOP, directed=True), "n", ["f"], ants=1),
        genome(beta=1, greed=1, deposit=1),
    )
    assert runs_of(problem, genes, 1).work[0] == 7
    assert pheromone_of(problem, genes) == {("n", "f"): pytest.approx(1)}


def test_a_tie_goes_to_the_lowest_node_index():
    graph = nx.Graph()
    graph.add_nodes_from(["z", "n", "y", "x"])
    graph.add_edges_from([("n", "x"), ("n", "y"), ("n", "z")], length=1)
    assert list(pheromone_of(Foraging(graph, "n", ["x", "y", "z"]), genome(greed=1, deposit=1))) == [
        ("n", "z")
    ]


@pytest.mark.parametrize("arms", [3, 13])
@pytest.mark.parametrize(("beta", "greed", "explore"), [(1, 0, 0), (-2, 0, 0), (3, 0, 1), (1, 0.4, 0.25)])
def test_choice_probabilities(arms, beta, greed, explore):
    """Arm `k` has `k + 1` steps, so the steps tell which was taken."""
    lengths = 1 + (np.arange(arms) * 5 % arms) / 4
    edges = [("n", (k, 0), lengths[k]) for k in range(arms)]
    edges += [((k, i), (k, i + 1), 1) for k in range(arms) for i in range(k)]
    problem = Foraging(graph_of(edges), "n", [(k, k) for k in range(arms)], ants=1)
    taken = np.bincount(runs_of(problem, genome(0, beta, greed, explore), 200_000).work - 1)
    weights = lengths**-beta
    chances = explore / arms + (1 - explore) * (
        greed * (weights == weights.max()) + (1 - greed) * weights / weights.sum()
    )
    assert stats.chisquare(taken, chances * taken.sum()).pvalue > 0.001


def test_pheromone_pulls_the_second_ant():
    problem = Foraging(graph_of([("n", "a", 1), ("n", "b", 1)]), "n", ["a", "b"], ants=2)
    split = np.mean(runs_of(problem, genome(alpha=2, deposit=0.1), 100_000).outputs.foods_found == 2)
    assert split == pytest.approx(1 / (1 + 3**2), abs=0.003)


def test_weights_are_within_a_thousandth():
    rng, f32 = np.random.default_rng(0), np.float32
    for _ in range(3000):
        pheromone, length = f32(10 ** rng.uniform(-4, 4)), 10 ** rng.uniform(-3, 3)
        alpha, beta = f32(rng.choice([4, rng.uniform(0, 4)])), f32(rng.uniform(-4, 4))
        with np.errstate(over="ignore"):
            weight = arc_weight(pheromone, f32(np.log2(length)), alpha, beta)
        assert weight == pytest.approx(
            (1 + 20 * float(pheromone)) ** float(alpha) * length ** -float(beta), rel=1e-3
        )


def test_trials_are_averaged():
    problem, genes, ids = Foraging.random(nodes=40), np.tile(genome(explore=1), (400, 1)), np.arange(400)
    one, nine = (scorer_for(problem).evaluate(genes, ids, np.uint64(0), trials) for trials in (1, 9))
    assert nine.fitness.mean() == pytest.approx(one.fitness.mean(), rel=0.03)
    assert nine.fitness.std() == pytest.approx(one.fitness.std() / 3, rel=0.2)


@pytest.mark.parametrize("budget", [1, 37])
def test_any_budget_gives_the_same_result(monkeypatch, budget):
    problem, genes = Foraging.random(nodes=50, ants=4, dead_end="backtrack"), genome(1, 1, 0.2, 0.2, 0.5)
    expected = runs_of(problem, genes, 40)
    monkeypatch.setattr("antgpu.engine.scorer.adapted_budget", lambda budget, *_: budget)
    problem.first_budget = budget
    assert runs_of(problem, genes, 40).fitness.tolist() == expected.fitness.tolist()


def test_stamps_may_run_out():
    problem, genes = (
        Foraging.random(nodes=50, objective="coverage"),
        np.tile(genome(1, 1, 0, 0.1, 1), (200, 1)),
    )
    scorer = scorer_for(problem)
    expected = scorer.evaluate(genes, np.arange(200), np.uint64(0)).fitness
    scorer._scratch.colonies["first_stamp"] = LAST_STAMP - 120
    assert scorer.evaluate(genes, np.arange(200), np.uint64(0)).fitness.tolist() == expected.tolist()
    assert scorer._scratch.colonies["first_stamp"].max() < 10_000


def test_a_node_with_10000_neighbours():
    problem = Foraging(graph_of((0, leaf, 1) for leaf in range(1, 10_001)), 0, [700, 10_000], ants=1)
    assert runs_of(problem, genome(greed=1), 1).work[0] == 2 * 699 + 1
    stopping = Foraging(problem.network, 0, range(9001, 10_001), ants=50, dead_end="stop")
    assert runs_of(stopping, genome(), 64).outputs.deliveries.mean() == pytest.approx(5, abs=1)


@pytest.mark.parametrize("log_size", [2, 2**16])
def test_routes_are_the_best_found_and_the_shortest_avoid_other_foods(monkeypatch, log_size):
    monkeypatch.setattr(routes, "FIRST_LOG_SIZE", log_size)
    edges = [
        ("n", "f", 1),
        ("f", "g", 1),
        ("n", "a", 2),
        ("a", "g", 2),
        ("n", "b", 5),
        ("b", "g", 0),
        ("g", "h", 1),
    ]
    with pytest.warns(InputWarning) as warned:
        problem = Foraging(graph_of(edges), "n", ["f", "g", "h"], ants=60)
    assert any("the food 'h'" in str(warning.message) for warning in warned)
    _, g, h = routes_of(Level(problem.network, problem.places), traced(problem, genome(explore=1)))
    assert (g.path, g.length, g.shortest_path, g.shortest_length) == (["n", "a", "g"], 4, ["n", "a", "g"], 4)
    assert (h.path, h.length, h.shortest_path, h.shortest_length) == ([], None, [], None)
