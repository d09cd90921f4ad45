"""Stops on a street map."""

import json
from itertools import pairwise, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

import antgpu
from antgpu import InputError, InputWarning
from antgpu.io.network import build_network
from antgpu.problems.tours.routing import distances_between

BLOCK = 0.001  # degrees
STOPS = {"depot": "0-0", "baker": "3-1", "school": "1-4", "clinic": "4-4", "twin": "4-4", "inn": "2-2"}


def position(node):
    column, row = map(int, node.split("-"))
    return 10 + BLOCK * column, 50 + BLOCK * row


@pytest.fixture
def town():
    """Five blocks by five. The odd rows run east only, one street bends, and a lane has no way back."""
    graph = nx.relabel_nodes(nx.grid_2d_graph(5, 5).to_directed(), lambda node: "{}-{}".format(*node))
    graph.remove_edges_from(
        (f"{column + 1}-{row}", f"{column}-{row}") for column in range(4) for row in (1, 3)
    )
    graph.add_edge("4-2", "5-2")
    lengths = np.random.default_rng(0).integers(70, 130, len(graph.edges)).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "length")
    for node, attributes in graph.nodes(data=True):
        attributes["x"], attributes["y"] = position(node)
    for head, bend in ("1-0", "10.0005 49.9997"), ("0-1", "9.9997 50.0005"):
        graph.edges["0-0", head]["geometry"] = "LINESTRING (10 50, {}, {} {})".format(bend, *position(head))
    graph.graph["crs"] = "epsg:4326"
    return graph


def stops_frame(stops=STOPS):
    rows = [(name, *np.add(position(node), 0.2 * BLOCK)) for name, node in stops.items()]
    return pd.DataFrame(rows, columns=["name", "lon", "lat"])


def shortest_round_trip(graph, nodes):
    lengths = dict(nx.shortest_path_length(graph, weight="length"))
    first, *others = nodes
    return min(
        sum(lengths[a][b] for a, b in pairwise([first, *order, first])) for order in permutations(others)
    )


def test_stops_by_position_by_node_and_as_a_list_give_the_optimum(town):
    by_node = pd.DataFrame({"name": list(STOPS), "node": list(STOPS.values())})
    latlon = stops_frame()[["lat", "lon"]].to_numpy()
    best = shortest_round_trip(town, STOPS.values())
    assert best > shortest_round_trip(town.to_undirected(), STOPS.values())
    for stops in (
        {"points": stops_frame()},
        {"points": by_node},
        {"points": list(STOPS.values())},
        {"latlon": latlon},
    ):
        tour = antgpu.solve(**stops, streets=town, generations=10)
        assert tour.length == best == nx.path_weight(town, tour.path, "length")


@given(st.integers(2, 60), st.integers(0, 10**6), st.booleans())
def test_distances_equal_scipys_to_the_bit(nodes, seed, directed):
    rng = np.random.default_rng(seed)
    ends = np.vstack([[0, 1], rng.integers(nodes, size=(rng.integers(8 * nodes), 2))])
    lengths = rng.choice([0, 0.1, 0.2, 0.3, 7], len(ends)) * rng.choice([1, rng.random()], len(ends))
    network = build_network(range(nodes), ends, lengths, directed)
    stops = rng.integers(nodes, size=5)
    expected = dijkstra(network.matrix())[np.ix_(stops, stops)]
    assert np.array_equal(
        distances_between(network, stops), expected if directed else np.minimum(expected, expected.T)
    )


def test_the_command_writes_a_line_that_follows_the_streets(cli, town):
    nx.write_graphml(town, "town.graphml")
    stops_frame().to_csv("stops.csv", index=False)
    done = cli("solve", "stops.csv", "--streets", "town.graphml", "--generations", 10, "--out", "o")
    assert done.returncode == 0 and "Warning" not in done.stderr and "'length'" in done.stdout
    assert sorted(pd.read_csv("o/tour.csv")["name"][1:]) == sorted(STOPS)
    line, *points = json.loads(Path("o/tour.geojson").read_text())["features"]
    coordinates = np.array(line["geometry"]["coordinates"])
    assert coordinates[1].tolist() in ([10.0005, 49.9997], [9.9997, 50.0005])
    assert np.hypot(*np.diff(coordinates, axis=0).T).max() < 1.01 * BLOCK
    assert points[0]["geometry"]["coordinates"] == pytest.approx([10.0002, 50.0002])
    drawn = antgpu.solve("stops.csv", streets="town.graphml", generations=10).plot_tour().lines
    assert any(np.array_equal(each.get_xydata().round(7), coordinates.round(7)) for each in drawn)


def test_a_two_way_street_is_followed_in_either_direction(tmp_path):
    street = nx.Graph(crs="epsg:4326")
    street.add_nodes_from([("a", {"x": 0, "y": 0}), ("b", {"x": 3, "y": 0})])
    street.add_edge("a", "b", length=5, geometry="LINESTRING (0 0, 1 1, 2 1, 3 0)")
    antgpu.solve(["a", "b"], streets=street, out=tmp_path)
    line = json.loads((tmp_path / "tour.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert [x for x, _ in line] == [0, 1, 2, 3, 2, 1, 0]


def test_nodes_may_be_pairs_or_floats_and_foreign_ids_give_way_to_positions(town, tmp_path):
    grid = nx.grid_2d_graph(5, 5)
    nx.set_edge_attributes(grid, 1, "length")
    assert antgpu.solve([(0, 0), (4, 4), (0, 4)], streets=grid).length == 16
    (tmp_path / "stops.csv").write_text("node\n0.0\n24.0\n")
    assert antgpu.solve(tmp_path / "stops.csv", streets=nx.convert_node_labels_to_integers(grid)).length == 16
    with pytest.warns(InputWarning, match="not in the streets, so all stops are matched by position"):
        tour = antgpu.solve(stops_frame().assign(osmid=range(6)), streets=town, generations=10)
    assert tour.length == shortest_round_trip(town, STOPS.values())


def test_a_stop_far_from_any_street_is_named(town):
    with pytest.warns(InputWarning, match=r"far from any street.*'farm' \(0.5 km\)"):
        antgpu.solve(stops_frame(STOPS | {"farm": "2-8"}), streets=town, generations=2)
    swapped = stops_frame().rename(columns={"lon": "lat", "lat": "lon"})
    with pytest.raises(InputError, match=r"far outside the streets' map: 'depot'.*swapped"):
        antgpu.solve(swapped, streets=town)


def test_a_one_way_trap_is_avoided_named_or_left_out(town):
    with pytest.warns(InputWarning, match="one-way trap.*'pier'"):
        assert "4-2" in antgpu.solve(stops_frame(STOPS | {"pier": "5-2"}), streets=town, generations=2).path
    for places in {"points": ["0-0", "5-2", "2-2"], "streets": town}, {"points": town}:
        with pytest.raises(InputError, match=r"no way from '5-2'.*skip_unreachable=True"):
            antgpu.solve(**places)
        with pytest.warns(InputWarning, match="left out 1 place .*'5-2'"):
            tour = antgpu.solve(**places, skip_unreachable=True, generations=2)
        assert tour.skipped == tour.summary()["skipped"] == ["5-2"] and "5-2" not in tour.path


def test_stops_and_streets_that_do_not_go_together(town):
    projected = nx.Graph([("a", "b", {"length": 1})])
    with pytest.raises(InputError, match="no coordinates"):
        antgpu.solve(stops_frame(), streets=projected)
    projected.add_nodes_from([("a", {"x": 5e5, "y": 4e6}), ("b", {"x": 5e5, "y": 5e6})])
    for options, message in [
        (
            {"points": stops_frame(), "streets": projected},
            "the stops are in degrees, and the streets are not",
        ),
        ({"points": [(5e5, 4e6)], "streets": town}, "the streets are in degrees"),
        ({"points": ["0-0", "9-9"], "streets": town}, "the node '9-9' is unknown"),
        ({"matrix": [[0]], "streets": town}, "not distances"),
    ]:
        with pytest.raises(InputError, match=message):
            antgpu.solve(**options)


def test_piedmont_is_solved_without_its_three_traps(cli, data):
    command = "solve", data / "graphs/piedmont.graphml", "--generations", 2, "--json"
    assert "--skip-unreachable" in cli(*command).stderr
    summary = json.loads(cli(*command, "--skip-unreachable").stdout)
    assert (len(summary["tour"]), len(summary["skipped"])) == (625, 3)
