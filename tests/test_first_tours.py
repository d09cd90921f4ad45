"""Tours when the time is short: the multilevel first tour, and iterated local search."""

import numpy as np
import pytest
from helpers import assert_matches_serial

import antgpu
from antgpu.kernels.tours.cities import NOBODY
from antgpu.kernels.tours.greedy import Paths
from antgpu.places.distances import PLANE
from antgpu.places.places import Ends, places_at
from antgpu.routing.tours.colonies import CANDIDATES, Operators, order_of
from antgpu.routing.tours.encoding import MEASURE_CANDIDATES, encode
from antgpu.routing.tours.first_tour import JOIN_GREEDILY, search_with_first_tour


def clusters(places, count):
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 1e6, (count, 2))
    return centres, centres[rng.integers(count, size=places)] + rng.normal(0, 20, (places, 2))


def test_the_first_tour_visits_clusters_in_a_good_order():
    centres, points = clusters(6000, 40)
    assert antgpu.solve(points, generations=1).length < 1.02 * antgpu.solve(centres, generations=30).length


@pytest.mark.parametrize("ends", [Ends(), Ends(is_open=True), Ends(True, 5, None), Ends(True, 5, 77)])
def test_iterated_local_search_keeps_its_ends_and_knows_its_length(ends):
    points = clusters(900, 7)[1]
    encoding = encode(places_at(points, PLANE), ends, CANDIDATES, spread=True)
    search = search_with_first_tour(encoding.cities, 0, Operators())
    for _ in range(5):
        length = search.advance(ants=200, tolerance=encoding.scale)
    order = encoding.decode(order_of(search.links()))
    stops = order if ends.is_open else order + order[:1]
    assert (
        sorted(order) == list(range(900)) and ends.start in (None, order[0]) and ends.end in (None, order[-1])
    )
    assert encoding.true_length(length) == pytest.approx(np.hypot(*np.diff(points[stops], axis=0).T).sum())


def test_a_search_that_is_cut_short_says_so_and_resumes_with_a_population(cli, monkeypatch):
    np.save("points.npy", np.random.default_rng(0).random((3000, 2)))
    assert "still improving" in cli("solve", "points.npy", "--time", 1e-6, "--out", "a").stdout
    first = antgpu.solve("points.npy", time=1e-6)
    monkeypatch.setattr("antgpu.routing.tours.population_search.FEWEST_TO_BEAT_ONE", 0)
    later = antgpu.resume("a", time=first.seconds["total"] + 1)
    assert first.still_improving and later.length <= first.length and later.history["colonies"][-1] > 1
    assert not antgpu.solve("points.npy", generations=1).still_improving


def test_the_small_kernels_match_serial(cuda):
    cities = encode(places_at(clusters(50, 3)[1], PLANE), Ends(is_open=True), CANDIDATES).cities
    assert_matches_serial(MEASURE_CANDIDATES, 51, cities, np.zeros_like(cities.lengths))
    edges = np.random.default_rng(0).permuted(np.tile(np.arange(50, dtype=np.int32), (200, 1)), axis=1)[:, :2]
    paths = Paths(np.full((50, 2), NOBODY, np.int32), np.arange(50, dtype=np.int32))
    assert_matches_serial(JOIN_GREEDILY, 1, edges.copy(), np.int64(45), paths)
