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
from antgpu.places.options import PlaceSources
from antgpu.places.readers.objects import places_from
from antgpu.places.shortest_paths import distances_between
from antgpu.places.storage import fingerprint, places_from_state, places_state
from antgpu.places.writing import length_text
from antgpu.routing.dispatch.options import StopColumns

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


def for_a_fleet(stops, streets, **options):
    return places_from(PlaceSources(points=stops, streets=streets), StopColumns(**options))


def short_cut(**tags):
    """From a to b: a way of 100 m with these tags, beside a road of 500 m. From b, a road leads on to c."""
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from((node, {"x": 10 + BLOCK * x, "y": 50}) for x, node in enumerate("abc"))
    for tail, head in "ab", "ba":
        graph.add_edge(tail, head, length=100, **tags)
        graph.add_edge(tail, head, length=500, highway="residential")
    graph.add_edges_from(["bc", "cb"], length=80, highway="residential")
    return graph


@pytest.mark.parametrize(
    ("tags", "users"),
    [
        ({"highway": "service", "access": "private"}, "drive bicycle foot"),
        ({"highway": "steps"}, "foot"),
        ({"highway": ["residential", "steps"]}, "foot"),
        ({"highway": "['service', 'footway']"}, "bicycle foot"),
        *(({"highway": kind}, "bicycle foot") for kind in ("path", "cycleway", "pedestrian", "bridleway")),
        ({"highway": "motorway_link"}, "drive"),
        ({"highway": "construction"}, ""),
        ({"highway": "primary", "motor_vehicle": "no"}, "bicycle foot"),
        ({"highway": "primary", "bicycle": "no", "foot": "no"}, "drive"),
        ({"access": "no", "foot": "yes", "bicycle": float("nan")}, "foot"),
        ({"access": "no", "motor_vehicle": "delivery"}, "drive"),
    ],
)
def test_each_traveller_keeps_to_the_streets_that_allow_it(tags, users, tmp_path):
    graph = short_cut(**tags)
    saved = graph.copy()
    for *_, attributes in saved.edges(data=True):
        attributes.update({name: str(value) for name, value in attributes.items()})
    nx.write_graphml(saved, path := tmp_path / "streets.graphml")
    for streets in graph, path, antgpu.read_graph(path):
        for travel in "drive", "bicycle", "foot":
            length = for_a_fleet(["a", "b"], streets, travel=travel).values[0, 1]
            assert length == (100 if travel in users else 500)
        assert for_a_fleet(["a", "b"], streets).values[0, 1] == (100 if "drive" in users else 500)


def test_a_tour_and_ants_use_every_street_unless_told(cli):
    nx.write_graphml(graph := short_cut(highway="steps"), "streets.graphml")
    Path("stops.csv").write_text("node\na\nb\n")
    command = "solve", "stops.csv", "--streets", "streets.graphml"
    assert "2 places: 200 m\n" in cli(*command).stdout
    assert "2 places: 1,000 m\n" in cli(*command, "--travel", "drive", "--out", "o").stdout
    assert json.loads(cli("resume", "o", "--json").stdout)["unit"] == "m"
    assert antgpu.Foraging(graph, "a", ["c"]).network.length.tolist() == [100, 100, 80, 80]
    with pytest.raises(InputError, match="travel= is for stops on streets="):
        antgpu.solve([(0, 0), (1, 1)], travel="foot")


def test_one_way_streets_go_both_ways_only_on_foot(town):
    for travel, graph in ("bicycle", town), ("foot", nx.MultiGraph(list(town.edges(data=True)))):
        tour = antgpu.solve(list(STOPS.values()), streets=town, travel=travel, generations=10)
        assert tour.length == shortest_round_trip(graph, STOPS.values())


def test_a_walker_keeps_the_times_up_and_down_a_hill():
    hill = nx.DiGraph([("a", "b", {"walk_min": 9}), ("b", "a", {"walk_min": 4}), ("b", "c", {"walk_min": 1})])
    places = for_a_fleet(["a", "c"], hill, travel="foot")
    assert (places.times.tolist(), places.unit) == ([[0, 10], [5, 0]], "min")


@pytest.fixture
def with_steps(town):
    """Steps lead from the town to a terrace, and on to a yard that no road reaches."""
    nx.set_edge_attributes(town, "residential", "highway")
    for node in "2-5", "2-6", "3-6":
        town.add_node(node, **dict(zip("xy", position(node), strict=True)))
    for ends, highway in (("2-4", "2-5"), "steps"), (("2-5", "2-6"), "steps"), (("2-6", "3-6"), "service"):
        town.add_edges_from([ends, ends[::-1]], length=110, highway=highway)
    return town


def test_a_stop_goes_to_a_node_that_the_traveller_can_reach(with_steps):
    def node_for(stop, **options):
        places = for_a_fleet(stops_frame({"depot": "0-0", "stop": stop}), with_steps, **options)
        return places.network.nodes[places.nodes[1]]

    assert node_for("2-5", travel="foot") == "2-5"
    with pytest.warns(InputWarning, match="cut off.*'stop'"):
        assert node_for("2-6") == "2-4"
    with_steps.remove_nodes_from(["2-6", "3-6"])
    assert node_for("2-5") == "2-4"


def test_a_node_that_no_road_reaches_is_named_or_left_out(with_steps):
    for node, message in (
        ("2-5", "no way by road to '2-5'"),
        ("2-6", "no way by road between '0-0' and '2-6'"),
    ):
        with pytest.raises(InputError, match=f"{message}.*skip_unreachable"):
            for_a_fleet(["0-0", node], with_steps)
        with pytest.warns(InputWarning, match="left out 1 place"):
            assert for_a_fleet([node, "0-0"], with_steps, skip_unreachable=True).skipped == [node]
    nx.set_edge_attributes(with_steps, "footway", "highway")
    with pytest.raises(InputError, match=r"none of the streets can be used by road.*travel="):
        for_a_fleet(["0-0", "1-1"], with_steps)


def test_a_stop_kilometres_from_a_usable_street_is_an_error(town):
    town.add_node("2-30", **dict(zip("xy", position("2-30"), strict=True)))
    town.add_edges_from([("2-4", "2-30"), ("2-30", "2-4")], length=2900, highway="path")
    stops = stops_frame(STOPS | {"hut": "2-30"})
    with pytest.raises(InputError, match=r"too far .* by road: 'hut' \(2.9 km\).*skip_unreachable"):
        for_a_fleet(stops, town)
    with pytest.warns(InputWarning, match="left out 1 place"):
        assert for_a_fleet(stops, town, skip_unreachable=True).skipped == ["hut"]
    with pytest.warns(InputWarning, match="far from any street.*'halfway'"):
        assert not for_a_fleet(stops_frame(STOPS | {"halfway": "2-16"}), town, travel="foot").skipped


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["length", "travel_time"]))
def test_lengths_times_and_the_stored_walk_are_of_the_same_best_paths(seed, directed, weight):
    """Small whole numbers make many ties, and some edges that weigh nothing."""
    rng = np.random.default_rng(seed)
    graph = nx.grid_2d_graph(4, 4).to_directed() if directed else nx.grid_2d_graph(4, 4)
    graph = nx.convert_node_labels_to_integers(graph)
    for *_, attributes in graph.edges(data=True):
        attributes.update(length=int(rng.integers(4)), travel_time=int(rng.choice([0, 1, 2, 50])))
    places = for_a_fleet([0, 5, 10, 15], graph, weight=weight)
    stored = places_from_state(places_state(places))
    for start, end in permutations(range(4), 2):
        path = stored.walk([start, end])
        assert (path[0], path[-1]) == (5 * start, 5 * end)
        assert nx.path_weight(graph, path, weight) == nx.shortest_path_length(
            graph, path[0], path[-1], weight
        )
        assert nx.path_weight(graph, path, "length") == places.values[start, end]
        assert nx.path_weight(graph, path, "travel_time") == pytest.approx(60 * places.times[start, end])


def timed_short_cut(name="travel_time"):
    graph = short_cut(highway="living_street")
    for *_, attributes in graph.edges(data=True):
        attributes[name] = {100: 90, 500: 30, 80: 6}[attributes["length"]]
    return graph


def leg(graph, **options):
    places = for_a_fleet(["a", "c"], graph, **options)
    return places.values[0, 1], places.unit, None if places.times is None else round(places.times[0, 1], 9)


def test_a_fleet_gets_lengths_and_minutes_together():
    graph = timed_short_cut()
    assert leg(graph) == (180, "m", 1.6)
    assert leg(graph, weight="travel_time") == (580, "m", 0.6)
    assert leg(graph, travel="bicycle") == (180, "m", None)
    assert leg(timed_short_cut("Drive time (h)"), weight="Drive time (h)") == (580, "m", 36 * 60)
    with pytest.raises(InputError, match=r"'duration' has no unit.*'duration_min'"):
        leg(timed_short_cut("duration"), weight="duration")
    with pytest.raises(InputError, match="the time by car"):
        leg(graph, weight="travel_time", travel="foot")
    graph.add_edge("a", "c", length=10, highway="steps")
    assert leg(graph) == (180, "m", 1.6)
    graph.add_edge("a", "c", length=900)
    assert leg(graph) == (180, "m", None)


def test_a_graph_without_lengths_is_measured_by_its_times_or_refused():
    graph = timed_short_cut()
    del graph.edges["b", "c", 0]["length"]
    with pytest.raises(InputError, match="from 'b' to 'c' needs a length"):
        leg(graph, weight="travel_time")
    for *_, attributes in graph.edges(data=True):
        attributes.pop("length", None)
    assert leg(graph) == leg(graph, weight="travel_time") == (pytest.approx(0.6), "min", 0.6)
    with pytest.raises(InputError, match=r"no lengths.*weight='time'"):
        antgpu.solve(nx.Graph([("a", "c", {"time": 3})]))
    with pytest.warns(InputWarning), pytest.raises(InputError, match="the streets have no lengths"):
        leg(nx.Graph(["ac"]))


@pytest.mark.parametrize(
    ("name", "crs", "length", "unit"),
    [
        ("length", "epsg:4326", 80, "m"),
        ("length", "epsg:4326", 0.08, "input units"),
        ("length", "EPSG:32610", 80, "m"),
        ("length", "+proj=tmerc +units=m +no_defs", 80, "m"),
        ("length", "epsg:2227", 80, "input units"),
        ("length", "", 80, "input units"),
        ("length_km", "epsg:4326", 80, "km"),
        ("distanceMiles", "", 80, "miles"),
        ("travel_time", "epsg:4326", 80, "s"),
        ("time_min", "", 80, "min"),
        ("time_m", "", 80, "input units"),
        ("min_cost", "", 80, "input units"),
    ],
)
def test_the_unit_follows_the_weight_and_the_map(name, crs, length, unit):
    graph = nx.Graph([("a", "b", {name: length})], crs=crs)
    graph.add_nodes_from([("a", {"x": 10, "y": 50}), ("b", {"x": 10 + BLOCK, "y": 50})])
    assert antgpu.solve(["a", "b"], streets=graph, weight=name).unit == unit


def test_places_that_were_stored_without_a_unit_are_the_same_places(town):
    places = for_a_fleet(list(STOPS.values()), town)
    state = places_state(places)
    assert places_from_state(state).unit == "m"
    del state.values["places"]["length_unit"]
    earlier = places_from_state(state)
    assert (earlier.unit, fingerprint(earlier)) == ("input units", fingerprint(places))


def test_a_length_is_printed_with_the_digits_that_suit_its_unit():
    lengths = (2256.283, "m"), (34.28181, "km"), (0.004321, "km"), (12.3456, "input units"), (6859, "km")
    assert [length_text(*each) for each in lengths] == [
        "2,256 m",
        "34.28 km",
        "0.00432 km",
        "12.3456",
        "6,859 km",
    ]


def test_a_failed_geocoding_is_named_but_a_world_tour_may_pass_there():
    towns = pd.DataFrame({"name": ["Depot", "B", "C"], "lat": [52.35, 52.33, 0], "lon": [4.43, 4.58, 0]})
    with pytest.raises(InputError, match="position of 'C' is latitude 0, longitude 0"):
        antgpu.solve(towns)
    with pytest.raises(InputError, match="position of 0 is"):
        antgpu.solve(latlon=[(0, 0), (40.7, -74.0), (34.1, -118.2), (41.9, -87.6)])
    world = [(0, 0), (40.7, -74.0), (51.5, -0.1), (35.7, 139.7), (-33.9, 151.2)]
    for latlon in world, [(0, 0), (0, 90)], [(0, 0), (0.1, 0.1)]:
        assert len(antgpu.solve(latlon=latlon, generations=1).tour) == len(latlon)


def test_a_triangle_of_zeros_is_an_error_that_can_be_settled():
    matrix = np.triu(np.full((3, 3), 5.0))
    for half in matrix, matrix.T:
        with pytest.raises(InputError, match="one triangle of the matrix is all zeros: mirror"):
            antgpu.solve(matrix=half)
    matrix[1, 0] = 1e-9
    assert antgpu.solve(matrix=matrix).length == pytest.approx(5)


def test_piedmonts_stairs_are_only_for_walkers(data):
    stops = [(37.8299199, -122.2306897), (37.8297246, -122.231291)]
    for travel, metres in ("drive", 2256), ("foot", 114):
        tour = antgpu.solve(latlon=stops, streets=data / "graphs/piedmont.graphml", travel=travel)
        assert tour.headline() == f"Tour of 2 places: {metres:,} m"


@pytest.mark.parametrize("weight", ["length", "travel_time"])
def test_an_edge_list_has_tags_lengths_and_times_as_a_graph_does(tmp_path, weight):
    streets = tmp_path / "streets.csv"
    streets.write_text(
        "u,v,osmid,highway,length,travel_time\n"
        "a,b,1,steps,100,10\na,c,2,residential,600,60\nc,b,3,residential,900,120\n"
    )
    stops = [{"name": "Depot", "node": "a", "opens": "8:00"}, {"name": "Inn", "node": "b"}]
    plan = antgpu.dispatch(stops, streets=streets, weight=weight, generations=1)
    assert (plan.length, plan.unit) == (3000, "m")
    assert plan.routes[0].finish - plan.routes[0].departure == pytest.approx(6)
