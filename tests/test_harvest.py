"""The harvest objective, game maps, and several levels."""

import json
import math
import random
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from harvest_reference import harvest
from helpers import graph_of, quick, runs_of
from scipy.sparse.csgraph import dijkstra

import antgpu
from antgpu import Foraging, InputError, InputWarning, read_graph
from antgpu.backends import open_backend
from antgpu.engine.problem import gene_ranges
from antgpu.engine.race import genome_of, named_genes
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import walks_of
from antgpu.runs.evolvable import ChampionRun
from antgpu.runs.scenario import BUNDLED

COURTYARDS = BUNDLED / "courtyards.map"
SMALL_MAP = "type octile\nheight 3\nwidth 4\nmap\n.G@.\nS.T.\n....\n"
FLAGS = "--objective", "harvest", "--food-units", 2, "--colonies", 12, "--final-trials", 3, "--json"


def scattered(seed, is_directed):
    """A graph whose lengths have a median of 1, so that they are the model's `len`."""
    graph = nx.random_geometric_graph(60, 0.24, seed=seed)
    graph = graph.subgraph(max(nx.connected_components(graph), key=len)).copy()
    graph = nx.convert_node_labels_to_integers(graph.to_directed() if is_directed else graph)
    dice = random.Random(seed)
    if is_directed:
        graph.remove_edges_from([edge for edge in graph.edges if dice.random() < 0.15])
    lengths = np.array([dice.uniform(0.3, 3) for _ in graph.edges])
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths / np.median(lengths), strict=True)), "len")
    return graph, Foraging(graph, objective="harvest", food_count=3, food_units=4, weight="len")


def fitness_of(graph, problem, walks):
    least = sum(nx.shortest_path_length(graph, problem.nest, food, "len") for food in problem.foods)
    total = 0
    for walk in walks:
        entered_by = {}
        for tail, head in pairwise(walk):
            is_back = head == problem.nest or head in entered_by
            total += entered_by[tail] if is_back else entered_by.setdefault(head, graph[tail][head]["len"])
    return total / (problem.rules.food_units * least)


@pytest.mark.parametrize("seed", range(8))
def test_greedy_ants_walk_exactly_as_the_reference_does(seed):
    graph, problem = scattered(seed, is_directed=seed % 2)
    genes = named_genes(problem, np.random.default_rng(seed).uniform(*gene_ranges(problem.genes).T))
    genes |= {"greed": 1, "shortcut": seed // 2 % 2}
    expected = harvest(graph, problem.nest, problem.foods, 4, genes, random.Random())
    run = ChampionRun(genes, open_backend("serial"), 0, np.uint64(1))
    walks = walks_of(problem.colony, Level(problem.network, problem.places), run)
    assert [walks.nodes_of(walk).tolist() for walk in walks.ants] == expected
    assert walks.score == pytest.approx(fitness_of(graph, problem, expected), rel=1e-6)


@pytest.mark.parametrize(
    "changes", [{}, {"alpha": 1, "deposit": 0.5, "greed": 0.3, "scent": 1, "shortcut": 0.5}]
)
@pytest.mark.slow
def test_ants_that_throw_dice_have_the_mean_of_the_reference(changes):
    graph, problem = scattered(1, is_directed=False)
    genes = problem.baselines()["blind"] | changes
    dice = random.Random(0)
    expected = [
        fitness_of(graph, problem, harvest(graph, problem.nest, problem.foods, 4, genes, dice))
        for _ in range(150)
    ]
    found = runs_of(problem, genome_of(problem, genes), 3000).fitness
    assert abs(found.mean() - np.mean(expected)) < 4 * found.std() / math.sqrt(len(expected))


def test_an_empty_food_is_an_ordinary_node_and_one_out_of_reach_is_left():
    with pytest.warns(InputWarning, match="can reach the food 9$"):
        problem = Foraging(
            graph_of([(0, 1, 2), (1, 2, 3), (8, 9, 1)]), 0, [1, 2, 9], objective="harvest", food_units=3
        )
    with pytest.warns(InputWarning, match="no scent"):
        result = quick(problem)
    assert result.champion.fitness == 1 and result.champion.measures["distance"] == 3 * 2 + 3 * 5
    assert [route.path for route in result.routes] == [[0, 1], [0, 1, 2], []]


def test_any_budget_and_backend_give_the_same_bits(cuda, monkeypatch):
    problem = Foraging.random(nodes=50, objective="harvest", food_units=2, placements=2)
    genes = np.array([1, 1, 0.5, 0.5, 0.3, 2, 0.5, 1], np.float32)
    expected = runs_of(problem, genes, 9)
    monkeypatch.setattr("antgpu.engine.scorer.adapted_budget", lambda budget, *_: budget)
    problem.first_budget = 37
    for backend in "cpu", "cuda":
        assert runs_of(problem, genes, 9, backend).fitness.tobytes() == expected.fitness.tobytes()


def test_evolution_beats_every_baseline_and_says_so():
    result = quick(Foraging(read_graph(COURTYARDS), "13,20", ["27,20"]), objective="harvest", food_units=4)
    assert list(result.baselines) == ["blind", "textbook", "compass"]
    assert 1 <= result.champion.fitness < 0.6 * min(it.fitness for it in result.baselines.values())
    assert "all 4 units" in result.explanation[0] and "compass" in result.explanation[0]
    assert "nearest food by design" in quick().explanation[1]


@pytest.mark.slow
def test_several_levels_are_tested_stored_and_resumed(cli):
    Path("small one.map").write_text(SMALL_MAP)
    graphs = "--graph", "small one.map", "--graph", BUNDLED / "riverside.graphml", "--test", COURTYARDS
    flags = "evolve", *FLAGS, *graphs, "--placements", 2, "--food-at", "3,0", "--food-at", "3,2"
    whole = json.loads(cli(*flags, "--generations", 3).stdout)
    assert [it["graph"] for it in whole["problem"]["unseen"]] == ["small one", "riverside", "courtyards"]
    cli(*flags, "--generations", 1, "--out", "a")
    Path("small one.map").unlink()
    resumed = json.loads(cli("resume", "a", "--generations", 3, "--json").stdout)
    assert resumed["digest"] == whole["digest"]
    assert resumed["problem"]["unseen"] == whole["problem"]["unseen"]
    assert json.loads(cli("evolve", "a/scenario.toml", "--json").stdout)["digest"] == whole["digest"]
    assert "never saw" in Path(json.loads(cli("report", "a", "--json").stdout)["page"]).read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"placements": 2}, "objective='harvest'"),
        ({"objective": "harvest", "food_units": 10**6}, "the limit is 1,000,000"),
        ({"nest_at": (64, 3)}, "off the map"),
    ],
)
def test_what_cannot_be_harvested_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Foraging(read_graph(COURTYARDS), **options)


def test_a_map_has_eight_neighbours_and_cuts_no_corner(tmp_path):
    (tmp_path / "a.MAP").write_bytes(("\ufeff" + SMALL_MAP + "\n").replace("\n", " \r\n").encode())
    network = read_graph(tmp_path / "a.MAP")
    distances = dict(zip(network.nodes, dijkstra(network.matrix(), indices=0), strict=True))
    assert len(distances) == 10 and distances["1,1"] == 2**0.5 and distances["3,0"] == 5 + 2**0.5
    with pytest.warns(InputWarning, match="2,0 is blocked"):
        assert Foraging(network, nest_at=(2, 0), food_at=[(3, 2)]).nest == "1,0"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("....\n", "", "there are 2 rows"),
        ("S.T.", "S.T", "line 6: the width is 4"),
        ("G", "x", "'x' is no kind of cell"),
        ("octile", "hex", "type octile"),
        ("height 3", "height 999999999", "at most"),
    ],
)
def test_a_damaged_map_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "a.map").write_text(SMALL_MAP.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_graph(tmp_path / "a.map")


@pytest.mark.parametrize("name", ["arena", "den520d", "Aftershock"])
def test_distances_on_public_maps_are_those_of_their_scenarios(data, name):
    network = antgpu.read_graph(data / f"maps/{name}.map")
    rows = [line.split() for line in (data / f"maps/{name}.map.scen").read_text().splitlines()[1:] if line]
    for *_, x, y, to_x, to_y, length in rows[:: len(rows) // 5]:
        start, end = network.nodes.index(f"{x},{y}"), network.nodes.index(f"{to_x},{to_y}")
        assert dijkstra(network.matrix(), indices=start)[end] == pytest.approx(float(length), rel=1e-5)


def test_foods_may_lie_behind_each_other_and_a_test_level_is_checked_before_the_run():
    line = graph_of([(0, 1, 1), (1, 2, 1), (2, 3, 1)])
    assert sorted(Foraging(line, 0, food_count=3, objective="harvest", placements=2).foods) == [1, 2, 3]
    with pytest.raises(InputError, match="too few places"):
        Foraging(read_graph(COURTYARDS), objective="harvest", test=line)


def test_a_test_graph_that_was_evolved_on_gets_another_placement():
    problem = Foraging(read_graph(COURTYARDS), objective="harvest", food_units=1, test=read_graph(COURTYARDS))
    unseen = quick(problem, colonies=4, generations=1).summary()["problem"]["unseen"]
    assert problem.nest not in [level["nest"] for level in unseen]
