"""Optimizers in a search on the host, and their kernels on every backend."""

import math
import statistics
from typing import Annotated

import numpy as np
import pytest
from helpers import assert_matches_serial, timeless
from scipy.optimize import LinearConstraint

import antgpu
from antgpu import Choice, InputError, Integer, Permutation, Real, minimize, portable
from antgpu.backends import Kernel, open_backend
from antgpu.backends.host import HostBackend
from antgpu.engine.generation import Space, Stage
from antgpu.engine.measurements import Measurements
from antgpu.engine.space import real_cube
from antgpu.io.archive import read_archive, write_archive
from antgpu.kernels import maths
from antgpu.optimizers import OPTIMIZERS, Optimizer
from antgpu.optimizers.fronts import MOST_EXACT_ROWS, pareto_order
from antgpu.optimizers.stage import RunningStage
from antgpu.options import Help, Options
from benchmarks.functions import rastrigin

SEARCHING = [name for name in OPTIMIZERS if name not in ("race", "map-elites")]
CENTRE = np.array([0.2, 0.7, 1.0])  # one axis has its best on the bound


def new_stage(name):
    space = Space.unit(real_cube(3), open_backend("serial"), seed=1, stage=Stage(name, 2000, start=[0.5] * 3))
    return RunningStage(space, {"mutation": 0.2})


def advance(stage, evaluations):
    """Return the points that it proposed. It hears of each proposal in two parts, the later one first."""
    points = []
    while len(points) < evaluations and not stage.optimizer.is_done:
        proposal = stage.ask()
        for part in proposal.rows(slice(1, None)), proposal.rows(slice(1)):
            if len(part.points):
                stage.tell(part, Measurements.of(((part.points - CENTRE) ** 2).sum(axis=1)[:, None], 1))
        points += proposal.points.tolist()
    return np.array(points)


@pytest.mark.parametrize("name", SEARCHING)
def test_an_optimizer_stays_in_the_cube_and_finds_the_best(name):
    points = advance(new_stage(name), 40 if name == "bayesian" else 2000)
    assert ((points >= 0) & (points <= 1)).all()
    assert np.linalg.norm(points - CENTRE, axis=1).min() < 0.02


@pytest.mark.parametrize("name", SEARCHING)
def test_an_optimizer_continues_from_its_archived_state(name, tmp_path):
    whole, resumed = new_stage(name), new_stage(name)
    advance(whole, 5)
    write_archive(tmp_path / "state.npz", whole.state())
    resumed.restore(read_archive(tmp_path / "state.npz"))
    assert advance(resumed, 20).tolist() == advance(whole, 20).tolist() != []


def test_cmaes_learns_a_rotation_and_its_margin_frees_an_integer():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 5)))[0] * np.logspace(0, 3, 5)

    def ellipsoid(x):
        *reals, first, second = x
        return ((np.array(reals) - 1) @ rotation) ** 2 @ np.ones(5) + abs(first - 17) + abs(second + 3)

    space = [*[(-5, 5)] * 5, Integer(-20, 20), Integer(-20, 20)]
    assert minimize(ellipsoid, space, algorithm="cmaes", target=1e-9, evaluations=6000).success


def test_fronts_follow_their_definition_and_match_serial(cuda, monkeypatch):
    costs = np.random.default_rng(0).random((60, 3))
    order, fronts = pareto_order(costs, 25)
    for row, front in zip(order, fronts, strict=True):
        dominating = (costs[order] < costs[row]).all(axis=1)
        assert front == fronts[dominating].max(initial=-1) + 1
    launches = []
    with monkeypatch.context() as patch:
        patch.setattr(HostBackend, "launch", lambda _, *launch: launches.append(launch))
        pareto_order(costs, 25)
    assert_matches_serial(*launches[0])


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_a_large_population_is_ranked_by_how_many_dominate_each(objectives):
    rows = MOST_EXACT_ROWS + 77
    costs = np.random.default_rng(0).random((rows, objectives))
    costs[:, 0] = costs[:, 0].round(1)  # ties, in one objective
    order, counts = pareto_order(costs, rows // 2)
    dominates = (costs[:, None] <= costs).all(axis=2) & (costs[:, None] < costs).any(axis=2)
    assert sorted(order) == list(range(rows))
    assert counts.tolist() == dominates.sum(axis=0)[order].tolist() == sorted(counts)


def test_a_large_front_is_thinned_evenly_and_keeps_its_ends():
    along = np.random.default_rng(0).random(4000)
    kept = np.sort(along[pareto_order(np.column_stack([along, 1 - along]), 2000)[0][:2000]])
    assert (kept[0], kept[-1]) == (along.min(), along.max())
    assert np.diff(kept).max() == np.diff(np.sort(along)).max()
    assert np.quantile(np.diff(kept), 0.05) > 5 * np.quantile(np.diff(np.sort(along)), 0.05)


@pytest.mark.parametrize(
    ("optimizer", "digest"),
    [("cmaes", "19ba28082436e566ed193bacb6526eee"), ("nsga2", "bc92f33fd9c4273fd4d5ccde194b9839")],
)
@pytest.mark.slow
def test_a_large_evolution_keeps_the_digest_of_191c2fa(optimizer, digest):
    options = {"colonies": 3000, "generations": 25, "final_trials": 5}
    assert antgpu.evolve(antgpu.Foraging.random(ants=5), optimizer=optimizer, **options).digest == digest


def test_reference_directions_keep_the_best_of_each_objective():
    costs = np.random.default_rng(0).dirichlet(np.full(4, 5), 60)
    kept = costs[pareto_order(costs, 12)[0][:12]]
    assert kept.min(axis=0) == pytest.approx(costs.min(axis=0), abs=0.01)


# Compiled

EVERY_KIND = {
    "rate": Real(1e-4, 1, log=True),
    "n": Integer(1, 9),
    "size": Choice([8, 16, 32]),
    "order": Permutation(6),
}


def every_kind(weights, rate, n, size, order):
    total = (math.log10(rate) + 2) ** 2 + abs(n - 3) + math.exp(-size) + math.sin(rate) ** 2
    for place in range(6):
        total += weights[place] * order[place]
    return total


def large_enough(weights, rate, n, size, order):
    return 5 - n


@pytest.mark.parametrize(
    ("algorithm", "function", "space", "options"),
    [
        ("de", rastrigin, [(-5, 4)] * 4, {}),
        ("ga", every_kind, EVERY_KIND, {"args": (np.arange(6.0),), "constraints": [large_enough]}),
    ],
)
def test_a_compiled_search_has_the_same_bits_on_every_backend(cuda, algorithm, function, space, options):
    """On `cuda` this runs every kernel of the two algorithms, and of scoring."""
    options = options | {"algorithm": algorithm, "population": 70, "evaluations": 9001, "compiled": True}
    serial, on_cuda = (minimize(function, space, backend=name, **options) for name in ("serial", "cuda"))
    assert on_cuda.backend == "cuda" and on_cuda.nfev == 9001
    assert timeless(on_cuda.history) == timeless(serial.history) and str(on_cuda.x) == str(serial.x)
    if algorithm == "ga":
        assert (serial.x["n"], serial.x["order"]) == (5, [5, 4, 3, 2, 1, 0])
        assert serial.fun == pytest.approx(every_kind(np.arange(6.0), **serial.x), rel=1e-14)
    else:
        assert serial.fun == pytest.approx(rastrigin(serial.x), abs=1e-12) and serial.fun < 1


def test_a_compiled_search_resumes_on_threads_to_the_unbroken_result(tmp_path):
    options = {"population": 20_000, "evaluations": 100_000, "compiled": True}
    whole = minimize(rastrigin, [(-5, 4)] * 4, backend="serial", **options)
    minimize(rastrigin, [(-5, 4)] * 4, out=tmp_path, callback=lambda row: row["generation"] == 2, **options)
    assert timeless(antgpu.resume(tmp_path, rastrigin, backend="cpu").history) == timeless(whole.history)


@pytest.mark.slow
def test_what_cannot_be_compiled_says_why_and_what_to_do():
    with pytest.raises(InputError, match=r"(?s)cannot use a generator.*runs without compiled=True"):
        minimize(lambda x: statistics.fmean(x), [(0, 1)], compiled=True)
    with pytest.raises(IndexError):
        minimize(lambda x: x[2], [(0, 1)], compiled=True)


def noisy_sum(x, scratch, rng):
    for gene in range(x.size):
        scratch.squares[gene] += (x[gene] - 1) ** 2
    return scratch.squares[0] + scratch.squares[1] + 0.1 * portable.normal(rng)


def test_a_compiled_function_may_have_noise_and_scratch(cuda, tmp_path, no_pictures):
    options = {"compiled": True, "noisy": True, "scratch": {"squares": (2, np.float64)}, "evaluations": 1500}
    serial, on_cuda = (minimize(noisy_sum, [(-4, 4)] * 2, backend=it, **options) for it in ("serial", "cuda"))
    assert (serial.fun, serial.interval) == (on_cuda.fun, on_cuda.interval) and serial.success
    assert serial.x == pytest.approx([1, 1], abs=0.2)
    assert serial.interval[0] < ((serial.x - 1) ** 2).sum() < serial.interval[1]
    minimize(noisy_sum, [(-4, 4)] * 2, out=tmp_path, callback=lambda row: row["generation"] == 9, **options)
    assert antgpu.resume(tmp_path, noisy_sum).fun == serial.fun
    with pytest.raises(InputError, match="scratch= is for a function with compiled=True"):
        minimize(noisy_sum, [(-4, 4)] * 2, scratch={"squares": 2})


def bowl(x):
    return (x[0] - 1) ** 2 + (x[1] - 1) ** 2


def left_half(x):
    return x[0] - 0.5


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "de", "mixed-ga", "nsga2", "paper-ga"])
@pytest.mark.parametrize(("equalities", "best"), [([], 0.25), ([LinearConstraint([1, -1], 0, 0)], 0.5)])
@pytest.mark.slow
def test_every_optimizer_takes_a_compiled_function_with_constraints(algorithm, equalities, best):
    constraints = [left_half, *equalities]
    options = {"algorithm": algorithm, "maximize": False, "evaluations": 3000, "compiled": True}
    result = minimize(bowl, [(-2, 2)] * 2, constraints=constraints, **options)
    assert result.success and result.fun == bowl(result.x) and result.x[0] <= 0.5
    assert result.fun == pytest.approx(best, abs=0.25 if algorithm == "paper-ga" else 0.01)


def every_function(thread, x, results):
    results[0, thread] = maths.exp(x[thread])
    results[1, thread] = maths.log(abs(x[thread]))
    results[2, thread] = maths.sin(x[thread])
    results[3, thread] = maths.cos(x[thread])
    results[4, thread] = maths.power(abs(x[thread]), 0.3)


def test_the_float64_maths_is_accurate_and_the_same_as_ptx(cuda):
    x = np.concatenate([np.linspace(-700, 700, 500), np.logspace(-300, 2, 500), [0]])
    results = np.zeros((5, len(x)))
    kernel = Kernel(every_function)
    assert_matches_serial(kernel, len(x), x, results)
    open_backend("serial").launch(kernel, len(x), x, results)
    with np.errstate(divide="ignore"):
        expected = np.array([np.exp(x), np.log(abs(x)), np.sin(x), np.cos(x), abs(x) ** 0.3])
    np.testing.assert_allclose(results[:4], expected[:4], rtol=1e-15)
    np.testing.assert_allclose(results[4], expected[4], rtol=1e-13)


# Where options meet


def few_points(x):
    return abs(x[0] - 2) + abs(x[1] - 3)


def test_a_stage_that_has_run_dry_stays_ended_when_it_is_loaded(tmp_path):
    """The paper's algorithm has a `restore` of its own."""
    whole, loaded = (
        antgpu.Optimizer([Integer(0, 12)] * 2, algorithm="paper-ga", evaluations=400) for _ in "ab"
    )
    while points := whole.ask(3):
        assert np.array_equal(loaded.ask(3), points)
        for search in whole, loaded:
            search.tell(points, map(few_points, points))
        loaded.save(tmp_path / "search.npz")
        loaded = antgpu.Optimizer.load(tmp_path / "search.npz")


class Steps(Optimizer):
    """It proposes two generations, and its attributes are named like those of the stage that runs it."""

    ranks_fronts = True
    saved = ("stage", "asked")
    stage = "first"
    asked = 0.0

    def ask(self, generation):
        self.asked += 0.25
        generation.set_points(np.array([[self.asked + self.space.stage.number / 16]]))

    def tell(self, generation):
        self.is_done = self.asked == 0.5


def test_a_users_optimizer_keeps_attributes_of_any_name_and_is_restarted_on_a_front(tmp_path, monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "steps", Steps)
    search = antgpu.Optimizer([(0, 1)], algorithm="steps", objectives=2)
    asked = []
    for _ in range(4):
        asked += search.ask()
        search.tell(asked[-1:], [(1, 2)])
        search.save(tmp_path / "search.npz")
        search = antgpu.Optimizer.load(tmp_path / "search.npz")
    assert np.ravel(asked).tolist() == [0.25, 0.5, 0.3125, 0.5625]


def test_a_compiled_nsga2_that_is_forced_forgets_its_old_costs(tmp_path, no_pictures):
    options = {"algorithm": "nsga2", "compiled": True, "backend": "serial"}
    minimize(bowl, [(-2, 2)] * 2, evaluations=1001, out=tmp_path, **options)
    result = antgpu.resume(tmp_path, lambda x: 100 + abs(x[0] + 1), force=True, evaluations=4000)
    assert result.fun == pytest.approx(100, abs=0.01)


def shifted_in_place(x):
    x[0] -= 5
    return x[0]


@pytest.mark.parametrize("algorithm", ["de", "cmaes"])
def test_a_compiled_constraint_that_changes_its_point_does_not_change_the_value(algorithm):
    options = {"algorithm": algorithm, "compiled": True, "backend": "serial", "evaluations": 100}
    result = minimize(bowl, [(-2, 2)] * 2, constraints=[shifted_in_place], **options)
    assert result.fun == bowl(result.x)


@pytest.mark.parametrize("exponent", [3, 100, 101, -101])
def test_a_negative_number_has_whole_powers(exponent):
    assert maths.power(-1.5, exponent) == pytest.approx((-1.5) ** exponent, rel=1e-13, abs=0)


class Careless(Optimizer):
    """It proposes genes outside their ranges, and keeps NumPy scalars."""

    saved = ("best", "row")
    best = row = None

    def ask(self, generation):
        generation.set_genes(np.full((generation.size, self.space.axes), -3.0))

    def tell(self, generation):
        self.best = generation.fitness().min()
        self.row = generation.fitness().argmin()


def total(genes):
    return genes.a + genes.b


def test_a_careless_optimizer_gives_a_champion_in_range_and_resumes(monkeypatch, tmp_path):
    monkeypatch.setitem(OPTIMIZERS, "careless", Careless)
    problem = antgpu.Custom(total, {"a": (1, 2), "b": (1, 2)})
    antgpu.evolve(problem, optimizer="careless", colonies=8, generations=2, out=tmp_path / "run")
    assert antgpu.resume(tmp_path / "run", problem, generations=3).champion.genes == {"a": 1, "b": 1}


class SwarmOptions(Options):
    population: Annotated[int, Help("Its particles.")] = 7


def test_an_option_that_clashes_stops_only_its_own_optimizer(monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "swarm", type("Swarm", (Careless,), {"option_group": SwarmOptions}))
    assert minimize(lambda x: x @ x, [(-5, 5)] * 2, population=12, evaluations=400).fun < 1e-3
    with pytest.raises(InputError, match="SwarmOptions must rename population"):
        minimize(lambda x: x @ x, [(-5, 5)] * 2, algorithm="swarm")


def test_a_run_of_an_optimizer_that_is_not_imported_says_so(monkeypatch, tmp_path):
    class Inertia(Options):
        inertia: Annotated[float, Help("How much speed it keeps.")] = 0.5

    with monkeypatch.context() as patch:
        patch.setitem(OPTIMIZERS, "particles", type("Particles", (Careless,), {"option_group": Inertia}))
        minimize(sum, [(0, 1)], algorithm="particles", evaluations=20, out=tmp_path / "run")
    with pytest.raises(InputError, match="the optimizer 'particles' is not one of"):
        antgpu.resume(tmp_path / "run", sum, evaluations=40)


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_constraint_that_binds_is_met_on_average(seed):
    def at_least_one(x, rng):
        return 1 - x[0] + 0.03 * rng.normal()

    result = minimize(lambda x: x @ x, [(-5, 5)] * 2, constraints=at_least_one, evaluations=1000, seed=seed)
    assert result.success
    assert result.x[0] >= 1
    assert result.fun < 1.3


def test_a_function_that_takes_rng_is_noisy_unless_told_otherwise(tmp_path):
    def draw(x, rng):
        return x @ x + rng.normal()

    result = minimize(draw, [(-5, 5)] * 2, evaluations=400, out=tmp_path / "run")
    assert result.fun == pytest.approx(result.x @ result.x, abs=0.5)
    assert antgpu.resume(tmp_path / "run", draw, evaluations=500).interval
    assert minimize(draw, [(-5, 5)] * 2, evaluations=400, noisy=False).interval is None
    with pytest.raises(InputError, match="by luck"):
        minimize(draw, [(-5, 5)] * 2, target=-2)
