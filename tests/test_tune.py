"""The classic algorithms, and `tune`."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import runs_of, scorer_for

import antgpu
from antgpu.backends import open_backend
from antgpu.kernels.tours.classic import weight_of
from antgpu.places.distances import PLANE
from antgpu.places.places import Ends, places_at, places_in_matrix
from antgpu.routing.tours.classic import VARIANTS, ClassicColonies, Parameters, TourBudget, genome_for
from antgpu.routing.tours.encoding import encode
from antgpu.routing.tuning.job import best_lengths

POINTS = np.random.default_rng(0).random((50, 2))
CITIES = encode(places_at(POINTS, PLANE), Ends(), 20)


def mean_length(runs=20, **parameters):
    return CITIES.true_length(
        best_lengths(CITIES, open_backend("serial"), Parameters(**parameters), runs, np.uint64(0))
    ).mean()


@pytest.mark.parametrize("variant", VARIANTS)
def test_pheromone_and_two_opt_each_help(variant):
    settings = {"variant": variant, "tours": 1000, "rho": 0.3, "q0": 0.5}
    best, learning = antgpu.solve(POINTS, generations=20).length, mean_length(**settings)
    assert best <= learning < 0.97 * mean_length(**settings, alpha=0)
    assert (
        best - 1e-9
        <= mean_length(**settings | {"tours": 200}, local_search="2opt")
        < min(learning, 1.01 * best)
    )


def test_a_wholly_greedy_ant_builds_a_nearest_neighbour_tour():
    def nearest_neighbour(start):
        order = [start]
        while left := [city for city in range(50) if city not in order]:
            order.append(min(left, key=lambda city: np.hypot(*POINTS[city] - POINTS[order[-1]])))
        return np.hypot(*(POINTS[order] - POINTS[np.roll(order, 1)]).T).sum()

    expected = np.array([nearest_neighbour(start) for start in range(50)])
    lengths = best_lengths(CITIES, open_backend("serial"), Parameters(tours=1, q0=1), 30, np.uint64(0))
    assert np.abs(CITIES.true_length(lengths)[:, None] - expected).min(axis=1).max() < 1e-8


def test_weights_stay_finite_at_the_extremes():
    with np.errstate(over="ignore"):
        weights = [weight_of(*np.float32(case)) for case in ((1e19, 0, 5, 0), (1e-30, 60, 5, 20))]
    assert weights == [2.0**100, 2.0**-120]


def test_instances_of_different_scale_weigh_equally():
    def fitness(scale):
        matrix = np.rint(1e4 * np.linalg.norm(POINTS[:, None] - POINTS, axis=2)) * scale
        encodings = [CITIES, encode(places_in_matrix(matrix), Ends(), 20)]
        problem = ClassicColonies(encodings, [int(5 * CITIES.scale), 50_000 * scale], TourBudget(tours=30))
        return runs_of(problem, genome_for(Parameters()), 200).fitness.mean()

    assert fitness(1) == pytest.approx(fitness(10**6), abs=0.005) and fitness(1) > 0.1


def test_a_larger_instance_leaves_no_trace_on_a_smaller_one():
    def lengths(seed):
        larger, smaller = np.random.default_rng(seed).random((60, 2)), POINTS[:30]
        encodings = [encode(places_at(points, PLANE), Ends(), 20) for points in (larger, smaller)]
        problem = ClassicColonies(encodings, [1, 1], TourBudget(tours=60))
        return runs_of(problem, genome_for(Parameters()), 50).outputs.length.tolist()

    assert lengths(1) == lengths(2)


@pytest.mark.parametrize("local_search", ["none", "2opt"])
def test_any_backend_and_budget_gives_the_same_result(cuda, monkeypatch, local_search):
    rng = np.random.default_rng(0)
    matrix = rng.random((25, 25))
    other = encode(places_in_matrix(matrix if local_search == "none" else matrix + matrix.T), Ends(), 20)
    problem = ClassicColonies(
        [CITIES, other], [10**12, 10**15], TourBudget(tours=60, local_search=local_search)
    )
    low, high = np.array([gene[1:] for gene in problem.genes]).T
    job = rng.uniform(low, high, (24, len(low))).astype(np.float32), np.arange(24), np.uint64(1), 2
    expected = scorer_for(problem).evaluate(*job).fitness.tolist()
    monkeypatch.setattr("antgpu.engine.scorer.adapted_budget", lambda budget, *_: budget)
    monkeypatch.setattr(ClassicColonies, "first_budget", 700)
    for backend in "cpu", "cuda":
        assert scorer_for(problem, backend, probe_rows=24).evaluate(*job).fitness.tolist() == expected


@pytest.mark.slow
def test_tune_beats_the_default_and_solve_runs_its_file(cli):
    for seed in range(3):
        np.save(f"{seed}.npy", np.random.default_rng(seed).random((60, 2)) * 10**seed)
    done = cli(
        "tune",
        "0.npy",
        "1.npy",
        "--test",
        "2.npy",
        "--tours",
        150,
        "--generations",
        8,
        "--out",
        "t",
        "--json",
    )
    test = json.loads(done.stdout)["test"]
    assert test["champion"]["interval"][1] < test["default"]["interval"][0]
    assert tomllib.loads(Path("t/params.toml").read_text())["tours"] == 150
    tour = antgpu.solve("2.npy", params="t/params.toml", generations=12)
    assert tour.history["mean"].mean() == pytest.approx(test["champion"]["length"], rel=0.01)
    assert tour.length == pytest.approx(tour.history["best"][-1])
    path = json.loads(
        cli("solve", "2.npy", "--params", "t/params.toml", "--time", 0.05, "--end", 9, "--json").stdout
    )["tour"]
    assert (path[0], path[-1], sorted(path)) == (1, 9, list(range(1, 61)))


def test_bad_parameters_are_named(cli):
    np.save("m.npy", np.random.default_rng(0).random((9, 9)))
    assert "asymmetric" in cli("tune", "m.npy", "--test", "m.npy", "--local-search", "2opt").stderr
    Path("p.toml").write_text("alfa = 1")
    assert (
        "p.toml: unknown option 'alfa'; did you mean 'alpha'"
        in cli("solve", "m.npy", "--params", "p.toml").stderr
    )
