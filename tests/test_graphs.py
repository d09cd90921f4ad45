"""Random graphs, networkx graphs, and where the nest and foods go."""

import itertools

import networkx as nx
import numpy as np
import pytest
from helpers import graph_of, quick
from hypothesis import given
from hypothesis import strategies as st

from antgpu import Foraging, InputError, InputWarning
from antgpu.foraging.random_graph import random_network
from antgpu.foraging.random_sites import _draw_foods, reachable
from antgpu.io.attributes import network_from_networkx


@pytest.mark.parametrize("nodes", [2, 3, 4, 5, 60])
@pytest.mark.parametrize("seed", range(4))
def test_a_random_graph_is_connected_gabriel_and_topped_up(nodes, seed):
    network = random_network(nodes, seed)
    graph, xy = nx.Graph(zip(network.tail.tolist(), network.head.tolist(), strict=True)), network.xy
    assert nx.is_connected(graph) and min(degree for _, degree in graph.degree) >= min(3, nodes - 1)
    gabriel = nx.empty_graph(nodes)
    gabriel.add_edges_from(
        (u, v)
        for u, v in itertools.combinations(range(nodes), 2)
        if (((xy - xy[u]) * (xy - xy[v])).sum(axis=1) >= 0).all()
    )
    assert all(graph.has_edge(*edge) for edge in gabriel.edges)
    assert all(
        min(gabriel.degree[u], gabriel.degree[v]) < 3 for u, v in graph.edges if not gabriel.has_edge(u, v)
    )


def test_only_the_graph_seed_changes_the_problem():
    assert Foraging.random(graph_seed=1).identity() == Foraging.random(graph_seed=1).identity()
    assert Foraging.random(graph_seed=1).identity() != Foraging.random(graph_seed=2).identity()


def test_parallel_edges_keep_the_shortest_and_loops_go():
    graph = nx.MultiDiGraph(
        [("b", "a", {"length": "5"}), ("b", "a", {"length": "2.5"}), ("a", "a", {"length": "1"})]
    )
    network = network_from_networkx(graph)
    assert (network.nodes, network.tail.tolist(), network.length.tolist()) == (["b", "a"], [0], [2.5])


def test_lengths_are_relative_to_the_median_and_clamped_with_a_warning():
    with pytest.warns(InputWarning, match="clamped"):
        problem = Foraging(graph_of([(0, 1, 0), (1, 2, 4), (2, 3, 8), (3, 4, 1e9)], directed=True), 0, [4])
    assert problem.constants().length[1:5] == pytest.approx([0.001, 0.5, 1, 1000])
    assert Foraging(graph_of([(0, 1, 0)]), 0, [1]).constants().length[1] == 1


@given(st.integers(0, 10**6), st.integers(8, 30), st.integers(1, 9), st.booleans())
def test_drawing_in_runs_equals_drawing_one_at_a_time(seed, nodes, count, directed):
    graph = nx.gnm_random_graph(nodes, nodes * (2 if directed else 1) + 2, seed, directed)
    network = network_from_networkx(graph_of(((u, v, 1) for u, v in graph.edges), directed))
    lots, expected = np.random.default_rng(seed).permutation(len(network.nodes)), []
    for lot in lots[lots != 0].tolist():
        if len(expected) < count and reachable(network, 0, [*expected, lot])[[*expected, lot]].all():
            expected.append(lot)
    assert _draw_foods(network, 0, lots, count) == expected


def test_a_drawn_nest_avoids_sinks_and_islands():
    graph = graph_of([("hub", leaf, 1) for leaf in range(30)] + [("x", "y", 1)], directed=True)
    for seed in range(5):
        assert (
            Foraging(graph, graph_seed=seed).nest == Foraging(graph, foods=[3], graph_seed=seed).nest == "hub"
        )


def test_a_long_chain_has_too_few_places():
    with pytest.raises(InputError, match="too few places for 5 foods"):
        Foraging(graph_of((i, i + 1, 1) for i in range(20_000)))


def test_a_large_graph_with_1000_foods():
    problem = Foraging.random(nodes=20_000, food_count=1000, objective="coverage")
    result = quick(problem)
    assert len(result.routes) == 1000 and all(route.shortest_path for route in result.routes)
    assert 900 < result.champion.fitness < 1000


def test_roles_are_used_unless_places_are_given():
    graph = graph_of([(0, 1, 1), (0, 2, 1), (0, 3, 1)])
    nx.set_node_attributes(graph, {1: "Nest", 2: "food"}, "role")
    assert (Foraging(graph).nest, Foraging(graph).foods) == (1, [2])
    assert (Foraging(graph, foods=["3"]).nest, Foraging(graph, foods=["3"]).foods) == (1, [3])


def test_points_on_a_map_are_nearest_on_the_ground():
    graph = graph_of([("east", "north", 1), ("north", "far", 1)])
    graph.graph["crs"] = "epsg:4326"
    for node, (x, y) in {"east": (10.3, 70), "north": (10, 70.2), "far": (11, 71)}.items():
        graph.add_node(node, x=x, y=y)
    for point in (70, 10), (10, 70):
        assert Foraging(graph, nest_at=point, food_at=[(71, 11)]).nest == "east"
    with pytest.raises(InputError, match="far off the map"):
        Foraging(graph, nest_at=(-30, 100), foods=["far"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nest": "x", "foods": [1]}, "the nest 'x' is unknown"),
        ({"nest": 0, "foods": [9]}, "the food 9 is unknown"),
        ({"nest": 1, "foods": [1]}, "both the nest and a food"),
        ({"nest": "alone", "foods": [1]}, "isolated"),
        ({"nest": 0, "foods": ["alone"]}, "no food can be reached"),
        ({"nest": 0, "foods": [1], "food_count": 2}, "food_count is 2"),
        ({"nest_at": (0, 0), "foods": [1]}, "no coordinates"),
        ({"foods": []}, "foods is empty"),
        ({"weight": "lenght"}, "did you mean 'length'"),
        ({"ants": 10**6 + 1}, "ants must be less than or equal to 1000000"),
    ],
)
def test_bad_places(arguments, message):
    graph = graph_of([(0, 1, 1)])
    graph.add_node("alone")
    with pytest.raises(InputError, match=message):
        Foraging(graph, **arguments)


@pytest.mark.parametrize(
    ("length", "fault"), [(-1, "negative"), (None, "missing"), ("x", "not a number"), (np.nan, "finite")]
)
def test_bad_lengths_name_the_edge(length, fault):
    with pytest.raises(InputError, match=f"from 'b' to 'c' is.* {fault}"):
        Foraging(graph_of([("a", "b", 1), ("b", "c", length)]))


def test_a_graph_with_no_lengths_says_so():
    with pytest.warns(InputWarning, match="each counts as 1"):
        assert set(Foraging(nx.grid_2d_graph(5, 5)).network.length) == {1}
