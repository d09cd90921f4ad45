"""Searches of the caller's own arrays on the CPU, and genes with no bounds."""

import json
from itertools import count, product

import numpy as np
import pytest
from helpers import timeless
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import antgpu
from antgpu import InputError, Integer, Real, minimize
from antgpu.engine.arrays import on_host

ALGORITHMS = ["auto", "nes", "cmaes", "de", "ga"]
BATCHED = {"vectorized": True, "population": 32}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def bowl(x):
    return ((x - 0.25) ** 2).sum(-1)


def two_bowls(x):
    return bowl(x), bowl(x + 1)


def start(genes=6):
    return np.zeros(genes, np.float32)


# What the function gets


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
def test_a_function_gets_the_type_and_the_shape_of_a_tensor(torch, dtype):
    x0 = torch.zeros(2, 3, dtype=getattr(torch, dtype))
    seen = set()

    def loss(batch):
        seen.add((type(batch), batch.dtype, batch.shape))
        return bowl(batch.flatten(1))

    result = minimize(loss, x0=x0, evaluations=3210, **BATCHED)
    assert seen == {(torch.Tensor, x0.dtype, (32, 2, 3))} and result.nfev == 3200
    assert (result.x.dtype, result.x.shape) == (x0.dtype, x0.shape) and not x0.any()
    assert result.success and result.fun == float(bowl(result.x.flatten())) < 1e-4


def test_a_networks_parameters_stay_a_dict(torch):
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 2)
    inputs = torch.randn(20, 3)
    wanted = inputs[:, :2] - 1

    def error(weights):
        return (torch.func.functional_call(model, weights, inputs) - wanted).square().mean()

    result = minimize(torch.func.vmap(error), x0=dict(model.named_parameters()), vectorized=True)
    model.load_state_dict(result.x)
    assert model.weight.detach().numpy() == pytest.approx(np.eye(2, 3), abs=1e-3)
    assert model.bias.tolist() == pytest.approx([-1, -1], abs=1e-3)


def test_jax_compiles_once_for_a_tree_of_arrays(jax):
    traced = []

    @jax.jit
    def loss(batch):
        traced.append(batch["layers"][0].shape)
        return bowl(batch["layers"][0]) + (batch["bias"] + 2) ** 2

    x0 = {"layers": [jax.numpy.zeros(4)], "bias": jax.numpy.zeros(())}
    result = minimize(loss, x0=x0, evaluations=4000, **BATCHED)
    assert traced == [(32, 4)] and isinstance(result.x["bias"], jax.Array)
    assert float(result.x["bias"]) == pytest.approx(-2, abs=1e-3)


def test_every_library_gets_the_same_numbers(torch, jax):
    def found(x0):
        return on_host(minimize(lambda x: abs(x[:, 0] - 1), x0=x0, evaluations=320, **BATCHED).x).tolist()

    assert found(torch.zeros(3)) == found(jax.numpy.zeros(3)) == found(start(3))


def test_like_gives_the_library_to_bounds_and_to_named_genes(torch):
    like = torch.zeros(1)
    result = minimize(lambda x: x.square().sum(dim=1), [(1, 2), (-3, -2)], like=like, **BATCHED)
    assert result.x.dtype == torch.float32 and result.x.tolist() == pytest.approx([1, -2], abs=1e-4)
    space = {"rate": Real(1e-4, 1, log=True), "count": Integer(1, 9)}
    result = minimize(
        lambda rate, count: (rate.log10() + 2) ** 2 + abs(count - 3), space, like=like, **BATCHED
    )
    assert (float(result.x["rate"]), int(result.x["count"])) == (pytest.approx(0.01, rel=1e-2), 3)


def test_a_plain_function_gets_one_tensor(torch):
    result = minimize(lambda x: x.sub(0.25).square().sum(), x0=torch.zeros(2, 2), evaluations=500)
    assert result.x.shape == (2, 2) and result.fun < 1e-9


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_function_that_changes_or_keeps_its_argument_changes_nothing(algorithm):
    kept = []

    def careless(batch):
        values = bowl(batch)
        batch[:] = len(kept)
        kept.append(batch)
        return values

    options = {"x0": start(), "algorithm": algorithm, "evaluations": 640, **BATCHED}
    assert minimize(careless, **options).x.tolist() == minimize(bowl, **options).x.tolist()
    assert all((batch == index).all() for index, batch in enumerate(kept))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_rounding_takes_a_gene_out_of_its_bounds(algorithm):
    def inside(batch):
        assert batch.astype(np.float64).min() >= 0.3 and batch.astype(np.float64).max() <= 0.7
        return bowl(batch * [1, -1, 1] + [0, 1.1, 0])

    result = minimize(inside, (0.3, 0.7), like=start(3), algorithm=algorithm, evaluations=3200, **BATCHED)
    assert result.x == pytest.approx([0.3, 0.7, 0.3], abs=1e-3)


# No bounds


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "nsga2"])
@pytest.mark.parametrize("way", [{}, BATCHED], ids=["plain", "batched"])
def test_every_algorithm_follows_a_minimum_far_from_its_start(algorithm, way):
    options = {"x0": np.zeros(2), "sigma": 1, "algorithm": algorithm, "evaluations": 6400}
    assert minimize(lambda x: bowl(x - [30, -12]), **options, **way).x == pytest.approx(
        [30.25, -11.75], abs=0.1
    )


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize("algorithm", ["auto", "nes"])
def test_the_first_step_size_is_found(algorithm, scale):
    optimum = scale * np.random.default_rng(0).standard_normal(200)
    options = {"x0": np.zeros(200), "algorithm": algorithm, "evaluations": 20_000, "vectorized": True}
    assert minimize(lambda x: ((x - optimum) ** 2).mean(axis=1), **options).fun < 1e-3 * scale**2


@pytest.mark.parametrize("algorithm", ["nes", "cmaes"])
def test_sigma_is_the_spread_of_the_first_batch(algorithm):
    x0 = {"fine": np.full(3, 5.0), "coarse": np.zeros(2)}
    batch = antgpu.Optimizer(
        x0=x0, sigma={"fine": 0.01, "coarse": 7}, algorithm=algorithm, population=4000
    ).ask()
    assert batch["fine"].mean(axis=0) == pytest.approx(5, abs=0.001)
    assert batch["fine"].std(axis=0) == pytest.approx(0.01, rel=0.1)
    assert batch["coarse"].std(axis=0) == pytest.approx(7, rel=0.1)


@pytest.mark.parametrize(
    "space", [[(1, None), (None, -1), (None, None)], Bounds([1, -np.inf, -np.inf], [np.inf, -1, np.inf])]
)
def test_a_gene_may_have_one_bound(space):
    assert minimize(bowl, space, evaluations=1500).x == pytest.approx([1, -1, 0.25], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_genes_of_very_different_sizes_need_no_sigma(seed):
    times = np.linspace(0, 5e-6, 40)

    def misfit(x):
        with np.errstate(all="ignore"):
            return ((x[0] * np.exp(-times / x[1]) + x[2] - 2e4 * np.exp(-times / 1e-6) - 3) ** 2).mean()

    assert minimize(misfit, x0=[1e4, 3e-6, 1], seed=seed).x == pytest.approx([2e4, 1e-6, 3], rel=1e-3)


@pytest.mark.parametrize("free", [(None, None), (-10, 10)])
def test_a_large_population_of_cmaes_converges_with_many_genes_on_their_bounds(free):
    centre = np.linspace(-1, 2, 20)
    result = minimize(
        lambda x: ((x["w"] - centre) ** 2).sum(axis=1) + ((x["b"] - 5) ** 2).sum(axis=1),
        {"w": (0, 1), "b": free},
        x0={"w": np.zeros(20), "b": np.zeros(3)},
        **{"algorithm": "cmaes", "vectorized": True, "population": 64},
    )
    assert result.fun == pytest.approx(((centre - centre.clip(0, 1)) ** 2).sum(), abs=1e-6)


def test_named_genes_need_no_space():
    result = minimize(lambda a, b: (a - 300) ** 2 + (b + 1) ** 2, x0={"a": 1, "b": 0}, evaluations=600)
    assert result.x == pytest.approx({"a": 300, "b": -1}, abs=1e-4)


@pytest.mark.parametrize("way", [{}, BATCHED], ids=["plain", "batched"])
def test_a_function_with_no_minimum_is_no_success(way):
    result = minimize(lambda x: x.sum(-1), x0=np.zeros(2), evaluations=20_000, **way)
    assert not result.success and "no best value" in result.message


# Where options meet


@pytest.mark.parametrize(
    ("algorithm", "space", "is_constrained", "maximize"),
    list(product(ALGORITHMS, [None, (-2, 2)], [False, True], [False, True])),
)
def test_each_algorithm_with_bounds_constraints_and_direction(algorithm, space, is_constrained, maximize):
    sign = -1 if maximize else 1
    result = minimize(
        lambda x: sign * bowl(x),
        space,
        x0=start(3),
        constraints=(lambda x: 0.75 - x[:, 0]) if is_constrained else None,
        **{"algorithm": algorithm, "maximize": maximize, "evaluations": 6400, **BATCHED},
    )
    assert result.success and result.fun == sign * bowl(result.x)
    assert result.x[0] >= 0.75 * is_constrained
    assert sign * result.fun == pytest.approx(0.25 * is_constrained, abs=0.01)


def test_scipys_constraints_work_on_tensors(torch):
    options = {"x0": torch.zeros(3, dtype=torch.float64), "evaluations": 3200, **BATCHED}
    sizes = set()
    plane = minimize(
        lambda x: sizes.add(len(x)) or bowl(x), constraints=LinearConstraint([1, 1, 1], 3, 3), **options
    )
    assert sizes == {32}
    assert plane.x.tolist() == pytest.approx([1, 1, 1], abs=1e-3)
    shell = minimize(bowl, constraints=NonlinearConstraint(lambda x: x.square().sum(-1), 3, 4), **options)
    assert shell.feasible and shell.fun == pytest.approx(3 * 0.75**2, abs=0.02)


def test_no_feasible_point_is_no_success():
    result = minimize(bowl, x0=start(), constraints=lambda x: 1 + bowl(x), evaluations=3200, **BATCHED)
    assert not (result.success or result.feasible) and result.violation == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("population", [40, 600])
def test_a_front_is_feasible_true_and_undominated(population):
    options = {"like": start(3), "objectives": 2, "vectorized": True, "population": population}
    front = minimize(
        two_bowls, (-2, 2), constraints=lambda x: x[:, 0], evaluations=60 * population, **options
    ).front
    assert front.x.dtype == np.float32 and len(front.x) > 0.9 * population and (front.x[:, 0] <= 0).all()
    assert front.fun.tolist() == np.column_stack(two_bowls(front.x)).tolist()
    assert not (front.fun[:, None] < front.fun).all(axis=2).any()
    assert front.fun.min(axis=0) == pytest.approx([0.25**2, 0], abs=0.01)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_noisy_answer_is_measured_afresh(algorithm):
    def noisy(batch, rng):
        return bowl(batch) + 0.1 * rng.standard_normal(len(batch))

    result = minimize(noisy, (-2, 2), x0=start(), algorithm=algorithm, evaluations=9600, **BATCHED)
    assert result.success and bowl(result.x) < 0.1
    assert result.fun == pytest.approx(bowl(result.x), abs=0.02)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_nan_ranks_last(algorithm):
    def partly(batch):
        return np.where(batch[:, 0] > 0.2, np.nan, bowl(batch))

    result = minimize(partly, (-1, 1), x0=start(2), algorithm=algorithm, evaluations=3200, **BATCHED)
    assert result.failed and result.success and result.x == pytest.approx([0.2, 0.25], abs=0.03)


def test_nothing_but_nan_is_no_success():
    result = minimize(lambda x: np.nan * x[:, 0], x0=start(), evaluations=320, **BATCHED)
    assert not result.success and result.failed == 320


def test_an_exception_that_is_skipped_costs_only_its_point():
    def fussy(batch):
        if (batch[:, 0] > 0.2).any():
            raise ValueError("too far")
        return bowl(batch)

    options = {"x0": start(2), "evaluations": 1600, **BATCHED}
    skipped = minimize(fussy, on_error="skip", **options)
    as_nan = minimize(lambda x: np.where(x[:, 0] > 0.2, np.nan, bowl(x)), **options)
    assert (skipped.fun, skipped.failed) == (as_nan.fun, as_nan.failed)
    with pytest.raises(ValueError, match="too far"):
        minimize(fussy, **options)


def test_a_target_and_a_time_end_it():
    assert minimize(bowl, x0=start(), target=0.01, **BATCHED).stopped_by == "target"
    timed = minimize(bowl, x0=start(300), time=0.2, **BATCHED)
    assert timed.stopped_by == "time" and timed.nfev % 32 == 0


@pytest.mark.parametrize(
    ("genes", "population", "evaluations", "title"),
    [(10, 32, 3200, "CMA-ES"), (10, 32, 320, "natural"), (500, 32, 320, "natural")],
)
def test_auto_chooses_by_the_genes_and_the_generations(genes, population, evaluations, title):
    options = {"vectorized": True, "population": population, "evaluations": evaluations}
    assert title in minimize(bowl, x0=start(genes), **options).algorithm


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda x: bowl(x)[1:], {}, r"shape \(31,\)"),
        (lambda x: x.sum(), {}, r"shape \(\)"),
        (lambda x: x[:, :2], {}, "2 values for each point.*objectives=2"),
        (lambda x: x.sum(axis=0), {"x0": start(32)}, "equal rows"),
        (lambda x: bowl(x) * 1j, {}, "must give numbers"),
        (bowl, {"x0": np.full(2, np.nan)}, "x0"),
        (bowl, {"x0": start(32), "noisy": True}, "population=34"),
        (bowl, {"constraints": lambda x: list(x[:, :4]), "population": 4}, "rows or columns"),
        (bowl, {"x0": None, "space": [Integer(0, 5000)], "like": np.zeros(1, np.float16)}, "up to 2,048"),
        (bowl, {"x0": {"a.b": start(), "a": {"b": start()}}}, "one name"),
        (bowl, {"x0": {}}, "x0|space"),
        (bowl, {"sigma": 0}, "sigma.*above 0"),
        (bowl, {"sigma": [1, 2]}, r"sigma.*shape \(6,\)"),
        (bowl, {"space": (1, 2)}, "x0"),
        (bowl, {"like": "cuda"}, "like.*must be an array"),
        (bowl, {"evaluations": 31}, "whole population"),
        (bowl, {"backend": "cuda"}, "give an x0 that lies on it"),
        (bowl, {"x0": start(10**6), "population": 10**5}, "needs 400,000 MB"),
    ],
)
def test_what_does_not_fit_is_named(function, options, cause):
    with pytest.raises((InputError, TypeError), match=cause):
        minimize(function, **{"x0": start(), **BATCHED, **options})


def test_a_list_of_rows_stays_one_when_a_batch_is_halved():
    calls = count()

    def fussy(batch):
        if next(calls) and (batch[:, 0] > 0.1).any():
            raise ValueError("too far")
        return [np.array(two_bowls(row)) for row in batch]

    options = {"x0": start(3), "objectives": 2, "on_error": "skip", "evaluations": 640, "sigma": 0.2}
    result = minimize(fussy, **options, **BATCHED)
    assert result.failed and result.front.fun.tolist() == np.column_stack(two_bowls(result.front.x)).tolist()


def test_a_front_has_the_rows_of_an_unfinished_generation():
    front = minimize(two_bowls, x0=np.ones(200), objectives=2, evaluations=10, vectorized=True).front
    assert len(front.x) and front.fun.tolist() == np.column_stack(two_bowls(front.x)).tolist()


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_gene_that_overflows_its_type_is_no_success():
    options = {"x0": np.ones(2, np.float16), "evaluations": 6400, **BATCHED}
    assert not minimize(lambda x: 1 / (1 + abs(x[:, 0].astype(float))), **options).success


def test_an_array_may_still_be_a_choice():
    first, second = np.zeros(2), np.ones(2)
    space = {"weights": antgpu.Choice([first, second]), "a": (0, 1)}
    result = minimize(
        lambda weights, a: a - weights[0], space, x0={"weights": first, "a": 0.5}, evaluations=20
    )
    assert result.x["weights"] is second


# Keeping the work


def test_a_larger_budget_keeps_the_algorithm_that_auto_chose(tmp_path, no_pictures):
    first = minimize(bowl, x0=start(20), evaluations=640, out=tmp_path, **BATCHED)
    longer = antgpu.resume(tmp_path, bowl, evaluations=6400)
    assert "CMA-ES" not in longer.algorithm and longer.fun < first.fun / 100


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": name} for name in [*ALGORITHMS[1:], "paper-ga"]),
        {"objectives": 2},
        {"objectives": 2, "population": 520, "evaluations": 5200},
        {"noisy": True},
        {"x0": start(1001), "vectorized": False, "population": 16},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_stopped_run_resumes_to_the_unbroken_result(options, tmp_path, no_pictures):
    function = two_bowls if "objectives" in options else bowl
    options = {"x0": start(), "evaluations": 640, **BATCHED, **options}
    whole = minimize(function, **options)
    minimize(function, **options, out=tmp_path, callback=lambda row: row["generation"] == 3)
    resumed = antgpu.resume(tmp_path, function)
    assert resumed.x.tolist() == whole.x.tolist() and resumed.x.dtype == np.float32
    assert timeless(resumed.history) == timeless(whole.history)


def test_a_folder_of_many_genes_is_small_and_has_a_report(torch, cli, tmp_path):
    def loss(batch):
        return bowl(batch["weights"]) + batch["bias"] ** 2

    x0 = {"weights": torch.zeros(50_000), "bias": torch.ones(())}
    result = minimize(loss, x0=x0, evaluations=640, out="run", **BATCHED)
    assert sum(path.stat().st_size for path in result.folder.iterdir()) < 80 * 50_000
    assert np.load("run/x.npz")["weights"].tolist() == result.x["weights"].tolist()
    assert json.loads((result.folder / "summary.json").read_text())["fun"] == result.fun
    assert "weights of shape (50000,)" in repr(result)
    assert cli("report", "run").returncode == 0
    longer = antgpu.resume("run", loss, evaluations=1280)
    assert isinstance(longer.x["weights"], torch.Tensor) and longer.fun < result.fun
    with pytest.raises(InputError, match="force"):
        antgpu.resume("run", lambda batch: 1 + loss(batch), evaluations=2000)


# Ask and tell


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ask_and_tell_is_the_same_search_also_through_a_file(torch, algorithm, tmp_path):
    options = {"x0": torch.zeros(5), "population": 32, "evaluations": 330, "algorithm": algorithm}
    optimizer = antgpu.Optimizer(**options)
    while not optimizer.done:
        batch = optimizer.ask()
        optimizer.save(tmp_path / "search.npz")
        optimizer = antgpu.Optimizer.load(tmp_path / "search.npz")
        optimizer.tell(batch, bowl(batch))
    assert optimizer.result.x.tolist() == minimize(bowl, vectorized=True, **options).x.tolist()


@pytest.mark.parametrize(("genes", "population"), [(2, 300), (6, 32), (50, 300)])
def test_the_strategy_for_many_genes_converges_with_no_budget(genes, population):
    optimizer = antgpu.Optimizer((-4, 4), x0=np.ones(genes), algorithm="nes", population=population)
    for _ in range(300):
        batch = optimizer.ask()
        optimizer.tell(batch, bowl(batch))
    assert bowl(batch[0]) < 1e-4


def test_only_the_pending_batch_can_be_told():
    optimizer = antgpu.Optimizer(x0=start(), population=16)
    batch = optimizer.ask()
    with pytest.raises(InputError, match="not the pending batch"):
        optimizer.tell(batch[::-1], bowl(batch))
    with pytest.raises(InputError, match="shape"):
        optimizer.tell(batch, bowl(batch)[:3])
    optimizer.tell(batch, bowl(batch))
    with pytest.raises(InputError, match="no batch is pending"):
        optimizer.tell(batch, bowl(batch))
    assert optimizer.pending is None and optimizer.result.nfev == 16
