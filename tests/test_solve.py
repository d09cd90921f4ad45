"""`solve`: right answers on small problems, awkward input, and the promises about time and backends."""

import itertools
import math
import signal
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from helpers import graph_of

import antgpu
from antgpu import InputError
from antgpu.backends import open_backend
from antgpu.kernels.tours.cities import distance
from antgpu.places.distances import GLOBE, PLANE
from antgpu.places.places import Ends, places_at, places_in_matrix
from antgpu.routing.tours.colonies import USUAL_ANTS, Colonies, Operators
from antgpu.routing.tours.command import Solve
from antgpu.routing.tours.encoding import encode
from antgpu.runs import driver

SHAPES = [{}, {"start": -1}, {"open": True}, {"end": 1}, {"any_start": True}, {"any_start": True, "end": 0}]


def solve(*source, **options):
    return antgpu.solve(*source, **{"generations": 12, "backend": "serial", **options})


def solve_places(places, **options):
    return driver.start(Solve(), {"points": places, "generations": 25, "backend": "serial", **options})


def distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def brute_force(matrix, start=None, end=None, open=False, any_start=False):
    orders = np.array(list(itertools.permutations(range(len(matrix)))))
    orders = orders[(any_start | (orders[:, 0] == (start or 0))) & ((end is None) | (orders[:, -1] == end))]
    lengths = matrix[orders[:, :-1], orders[:, 1:]].sum(axis=1)
    return (
        lengths if open or any_start or end is not None else lengths + matrix[orders[:, -1], orders[:, 0]]
    ).min()


@pytest.mark.parametrize("size", range(1, 10))
@pytest.mark.parametrize("kind", ["points", "symmetric", "asymmetric"])
def test_every_small_size_equals_brute_force(size, kind):
    rng = np.random.default_rng(size)
    points, matrix = rng.random((size, 2)), rng.integers(1, 100, (size, size)) * (1 - np.eye(size, dtype=int))
    matrix = {"points": distances(points), "symmetric": matrix + matrix.T, "asymmetric": matrix}[kind]
    for shape in SHAPES:
        shape = {key: value if value is True else value % size for key, value in shape.items()}
        tour = solve(points, **shape) if kind == "points" else solve(matrix=matrix, **shape)
        assert sorted(tour.tour) == list(range(size))
        assert tour.length == pytest.approx(brute_force(matrix, **shape), abs=1e-9)
        assert tour.legs == pytest.approx([matrix[leg] for leg in itertools.pairwise(tour.path)])
        assert shape.get("any_start") or tour.tour[0] == shape.get("start", 0)
        assert tour.tour[-1] == shape.get("end", tour.tour[-1])


def test_a_grid_gets_its_known_optimum():
    assert solve(list(itertools.product(range(20), range(15))), generations=40).length == pytest.approx(300)


@pytest.mark.parametrize("part", ["ants", "local_search", "crossover"])
@pytest.mark.parametrize("kind", ["open", "asymmetric"])
def test_each_operator_alone_shortens_valid_tours_and_keeps_count(part, kind):
    rng = np.random.default_rng(1)
    points = rng.random((150, 2))
    places = (
        places_at(points, PLANE)
        if kind == "open"
        else places_in_matrix(distances(points) * rng.uniform(1, 2, (150, 150)))
    )
    places = replace(places, fixed_edges=[(5, 90), (90, 17), (40, 41)])
    encoding = encode(places, Ends(is_open=True, start=3, end=5 if kind == "open" else 41), 8)
    alone = Operators(**dict.fromkeys(Operators._fields, False) | {part: True})
    colonies = Colonies(encoding.cities, open_backend("serial"), 10, alone)
    lengths = []
    for generation in range(12):
        colonies.advance(np.uint64(generation), USUAL_ANTS)
        lengths.append(colonies.lengths())
    assert (np.diff(lengths, axis=0) <= 0).all() and lengths[-1].mean() < lengths[0].mean()
    for links, length in zip(colonies.read().links, lengths[-1], strict=True):
        ring = nx.DiGraph(enumerate(links[:, 1].tolist()))
        assert nx.is_strongly_connected(ring) and len(ring) == encoding.size
        assert sum(distance(encoding.cities, a, b) for a, b in ring.edges) == length
        assert all(
            other < 0 or other in links[city]
            for city, pair in enumerate(encoding.cities.fixed)
            for other in pair
        )


@pytest.mark.parametrize(
    "metric", [PLANE, GLOBE, "EUC_3D", "MAN_3D", "MAX_3D", "CEIL_2D", "ATT", "GEO", "XRAY1", "XRAY2"]
)
def test_the_kernels_distances_are_the_hosts(metric):
    axes = 3 if "3" in metric or "XRAY" in metric else 2
    scale = (90, 180) if metric in (GLOBE, "GEO") else 300
    places = places_at(np.random.default_rng(0).uniform(-1, 1, (30, axes)) * scale, metric)
    encoding, (a, b) = encode(places, Ends(), 8), np.triu_indices(30, 1)
    ours = encoding.true_length(
        np.array([distance(encoding.cities, *pair) for pair in zip(a, b, strict=True)])
    )
    assert ours == pytest.approx(places.lengths(encoding.place_of[a], encoding.place_of[b]), abs=1e-6)


def test_great_circles():
    quarter = math.pi * 6371.0088 / 2
    tour = solve(latlon=[(0, 0), (0, 180), (0, 90), (0, -90)])
    assert (tour.length, tour.unit) == (pytest.approx(4 * quarter), "km")


@pytest.mark.parametrize("copies", [2, 30])
def test_duplicate_points(copies):
    corners = np.repeat([(0, 0), (0, 1), (1, 1), (1, 0)], copies, axis=0)
    assert solve(np.random.default_rng(0).permutation(corners), generations=40).length == 4


def test_identical_points_and_a_zero_matrix():
    assert (
        solve(np.ones((500, 2))).length
        == solve(matrix=np.zeros((9, 9))).length
        == solve(latlon=np.ones((9, 2))).length
        == 0
    )


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 0.37, 1e15, 1e140])
def test_tiny_huge_and_fractional_distances(scale):
    rng = np.random.default_rng(3)
    points, matrix = rng.random((8, 2)), rng.random((8, 8))
    assert solve(points * scale).length / scale == pytest.approx(brute_force(distances(points)))
    assert solve(matrix=matrix * scale).length / scale == pytest.approx(brute_force(matrix))


def test_a_big_m_does_not_swamp_small_distances_and_large_integers_stay_exact():
    rng = np.random.default_rng(4)
    matrix = rng.random((8, 8))
    matrix[2, 5] = matrix[6, 1] = 1e30
    assert solve(matrix=matrix).length == pytest.approx(brute_force(matrix))
    whole = rng.integers(0, 9, (8, 8)) + 10**15
    assert solve(matrix=whole).length == brute_force(whole)


@pytest.mark.parametrize("shape", [{}, {"end": 5}, {"any_start": True, "end": 0}])
def test_a_big_m_that_cannot_be_avoided_by_greed(shape):
    rng = np.random.default_rng(1)
    for _ in range(8):
        matrix = np.where(rng.random((7, 7)) < 0.4, 1e18, rng.integers(1, 99, (7, 7))) * (1 - np.eye(7))
        assert solve(matrix=matrix, **shape).length == pytest.approx(brute_force(matrix, **shape))


def test_a_mask_forbids_arcs():
    assert solve(matrix=np.ma.masked_equal([[0, 1, 5], [5, 0, 2], [2, 5, 0]], 1)).length == 15


@pytest.mark.parametrize("jitter", [0, 1e-5])
def test_crowds_cost_no_more_than_their_spots(jitter):
    rng = np.random.default_rng(0)
    spots = rng.random((30, 2))
    crowds = np.repeat(spots, 60, axis=0) + jitter * rng.random((1800, 2))
    tour = solve(crowds, generations=40, start=7, backend="cpu")
    assert tour.tour[0] == 7 and sorted(tour.tour) == list(range(1800))
    assert tour.length == pytest.approx(solve(spots).length, rel=1e-3)


def test_one_way_arcs_may_allow_a_path_but_no_round_trip():
    chain = graph_of([(i, i + 1, 1) for i in range(5)], directed=True)
    assert solve(chain, open=True).length == 5
    with pytest.raises(InputError, match="no round trip"):
        solve(chain)


def test_a_sparse_ring_and_a_tree_go_by_shortest_paths():
    ring = solve(graph_of([("a", "b", 1), ("b", "c", 2), ("c", "d", 3), ("d", "a", 4)]))
    assert (ring.length, ring.tour) == (10, ["a", "b", "c", "d"])
    star = solve(graph_of([(("hub",), leaf, leaf) for leaf in range(1, 5)]))
    assert (star.length, len(star.path), star.path[::2]) == (20, 9, [("hub",)] * 5)
    with pytest.raises(InputError, match="not connected"):
        solve(graph_of([(0, 1, 1), (2, 3, 1)]))


@pytest.mark.parametrize("symmetric", [False, True])
def test_inf_forbids_an_arc(symmetric):
    rng = np.random.default_rng(5)
    ring, matrix = rng.permutation(60), np.where(rng.random((60, 60)) < 0.04, 1.0, np.inf)
    matrix[ring, np.roll(ring, 1)] = 1000
    matrix = np.minimum(matrix, matrix.T) if symmetric else matrix
    assert solve(matrix=matrix, generations=150).length <= 60_000
    matrix[7], matrix[:, 7] = np.inf, np.inf
    with pytest.raises(InputError, match="found no tour without a forbidden arc"):
        solve(matrix=matrix)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrix": [[0, 1], [np.nan, 0]]}, "row 1, column 0 is NaN"),
        ({"matrix": [[0, -1], [1, 0]]}, "row 0, column 1 is -1"),
        ({"matrix": np.ones((2, 3))}, "must be square"),
        ({"matrix": [[0, 1], [1]]}, "rectangular array"),
        ({"points": []}, "no places"),
        ({"points": np.ones((5, 5))}, "matrix="),
        ({"points": [(0, 0), (1, np.nan)]}, "the y of place 1 cannot be nan"),
        ({"points": np.zeros((200_001, 2))}, "the limit is 200,000"),
        ({"latlon": [(120, 40)]}, "swapped"),
        ({}, "give one of"),
        ({"points": np.eye(2), "start": 5}, "the start 5 is unknown"),
        ({"points": np.eye(2), "end": 0}, "start and end at 0"),
        ({"points": np.eye(2), "time": 1}, "not both"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        solve(**arguments)


def test_fixed_edges_may_make_the_whole_tour_but_not_branch_or_loop():
    places = places_at(np.random.default_rng(0).random((6, 2)), PLANE)
    ring = [0, 3, 1, 4, 2, 5]
    assert solve_places(replace(places, fixed_edges=list(itertools.pairwise([*ring, 0])))).tour == ring
    for edges in [(0, 1), (0, 2), (0, 3)], [(0, 1), (1, 2), (2, 0)]:
        with pytest.raises(InputError, match="fixed edges"):
            solve_places(replace(places, fixed_edges=edges))
    with pytest.raises(InputError, match="fixed edges"):
        solve_places(places_at(np.eye(3), PLANE, fixed_edges=[(1, 2)]), start=2, end=1)


@pytest.mark.parametrize("kind", ["points", "latlon", "matrix"])
def test_generations_give_the_same_search_on_every_backend(cuda, kind):
    rng = np.random.default_rng(0)
    problem = {kind: rng.random((40, 40)) if kind == "matrix" else rng.uniform(0, 50, (60, 2))}
    tours = [
        solve(**problem, generations=30, backend=backend, open=kind == "latlon")
        for backend in ("serial", "cpu", "cuda")
    ]
    assert len({(*tour.tour, *tour.history["mean"]) for tour in tours}) == 1
    assert set(tours[0].history["colonies"]) >= {32, 64}  # a second population was started


def test_time_ends_a_search_by_its_own_clock(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("antgpu.runs.clock.perf_counter", lambda: next(ticks) / 1000)
    tour = solve(np.random.default_rng(0).random((200, 2)), generations=None, time=0.6)
    assert tour.stopped_by == "time" and 0.6 <= tour.seconds["total"] < 0.62
    assert tour.history["colonies"][-1] < tour.history["colonies"][0]


def test_ctrl_c_gives_the_best_so_far():
    def impatient(row):
        if row["generation"] == 3:
            signal.raise_signal(signal.SIGINT)

    tour = antgpu.solve(np.random.default_rng(0).random((300, 2)), time=1000, callback=impatient)
    assert (tour.stopped_by, len(tour.history)) == ("interrupt", 3)
    assert tour.length == pytest.approx(tour.history["best"][-1])


def test_auto_leaves_a_gpu_idle_for_so_few_colonies(stand_in):
    stand_in()
    assert solve(np.eye(2), backend="auto").backend == "cpu"
