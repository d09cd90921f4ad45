"""What a function may return, how large its numbers may be, and what `minimize` does with its budget."""

import math
import re
import warnings

import numpy as np
import pytest
from scipy.optimize import rosen

import antgpu
from antgpu import InputError, Optimizer, minimize

BOX = [(-5, 5)] * 3


def bowl(x):
    return float(((x - 1) ** 2).sum())


def test_a_masked_value_is_a_failure():
    result = minimize(lambda x: np.ma.masked if x[0] < -1 else 1 + bowl(x), BOX)
    assert math.isclose(result.fun, 1, rel_tol=1e-6)


def test_float32_values_still_give_a_slope():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (64, 4))
    wanted = np.sin(3 * inputs[:, 0]) * inputs[:, 1] + inputs[:, 2] ** 2 - 0.5 * inputs[:, 3]

    def loss(weights, dtype):
        first, bias, last = np.split(weights.astype(dtype), [200, 250])
        hidden = np.tanh(inputs.astype(dtype) @ first.reshape(4, 50) + bias)
        return ((hidden @ last - wanted.astype(dtype)) ** 2).mean()

    start = rng.normal(0, 0.3, 300)
    double, single = (
        minimize(loss, [(-3, 3)] * 300, x0=start, args=(dtype,), evaluations=6000).fun
        for dtype in (np.float64, np.float32)
    )
    assert single < 2 * double


def test_no_batch_exceeds_the_population():
    sizes = []

    def batch(points):
        sizes.append(len(points))
        return ((points - 0.3) ** 2).sum(axis=1)

    minimize(batch, [(-3, 3)] * 500, vectorized=True, population=128, evaluations=5000)
    assert max(sizes) <= 128


@pytest.mark.slow
def test_seeds_are_different_searches():
    def four_minima(x):
        return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2

    found = {
        tuple(minimize(four_minima, [(-5, 5)] * 2, seed=s, evaluations=500).x.round(1)) for s in range(12)
    }
    assert len(found) >= 3


@pytest.mark.slow
def test_no_two_experiments_differ_in_the_seventh_digit():
    rng = np.random.default_rng(0)
    optimizer = Optimizer([(20, 120), (5, 105)], evaluations=60, maximize=True)
    asked = []
    while not optimizer.done:
        (point,) = optimizer.ask(1)
        asked.append(point)
        optimizer.tell([point], [92 * math.exp(-(((point - (88, 35)) / 40) ** 2).sum()) + rng.normal()])
    distances = np.abs(np.array(asked)[:, None] - asked).max(axis=2)
    assert not ((distances > 0) & (distances < 0.01)).any()


@pytest.mark.slow
def test_declaring_noise_does_no_harm_to_a_short_campaign():
    def crop(heat, minutes, dose, solvent):
        off = ((heat - 88) / 30) ** 2 + ((minutes - 35) / 50) ** 2 + (math.log(dose / 2.5) / 1.5) ** 2
        return {"a": 70, "b": 92, "c": 80}[solvent] * math.exp(-off)

    space = {
        "heat": (20, 120),
        "minutes": (5, 120),
        "dose": antgpu.Real(0.1, 10, log=True),
        "solvent": antgpu.Choice(["a", "b", "c"]),
    }
    crops = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        optimizer = Optimizer(space, maximize=True, noisy=True, evaluations=24, seed=seed)
        while not optimizer.done:
            points = optimizer.ask(4)
            optimizer.tell(points, [crop(**point) + rng.normal() for point in points])
        crops.append(crop(**optimizer.result.x))
    assert np.median(crops) > 88


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "de", "ga"])
@pytest.mark.parametrize("size", [1e-300, 1e200, -1e300])
def test_huge_and_tiny_values_are_told_apart(algorithm, size):
    options = {"algorithm": algorithm, "maximize": size < 0, "target": size * (1 + 1e-4)}
    with warnings.catch_warnings(action="error"):
        result = minimize(lambda x: size * (1 + bowl(x)), BOX, **options)
    assert result.success and result.x == pytest.approx([1, 1, 1], abs=0.01)


def test_a_compiled_function_has_huge_values_and_wide_bounds_as_ptx_too(cuda):
    options = {"compiled": True, "population": 20, "evaluations": 2000}
    serial, on_cuda = (
        minimize(lambda x: 1e200 * (1 + abs(x[0] - 3)), [(-1e18, 1e18)], backend=name, **options)
        for name in ("serial", "cuda")
    )
    assert on_cuda.x == serial.x == pytest.approx([3])


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "de", "ga"])
@pytest.mark.parametrize("bounds", [(-1e20, 1e20), (0, 1e18), (-1e9, 1e9), (0, 1e12), (-1e100, 7)])
@pytest.mark.slow
def test_bounds_that_stand_for_none(algorithm, bounds):
    result = minimize(bowl, [bounds] * 2, x0=[3, 5], algorithm=algorithm, evaluations=3000)
    assert result.fun < (0.01 if algorithm == "ga" else 1e-8)


def test_a_value_with_few_digits_still_gives_a_slope():
    result = minimize(lambda x: float(f"{bowl(x) + 1:.6g}"), [(-5, 5)] * 20, evaluations=300)
    assert result.fun < 1.001


def test_masked_rows_and_constraints_are_failures():
    def of_many(points):
        return np.ma.masked_where(points[:, 0] < -1, 1 + ((points - 1) ** 2).sum(axis=1))

    assert minimize(of_many, BOX, vectorized=True, evaluations=600).fun == pytest.approx(1)
    result = minimize(bowl, BOX, constraints=lambda x: [-1, np.ma.log(x[0] - 2) - 9], evaluations=600)
    assert result.failed > 0 and result.x[0] > 2


def test_an_infinitely_good_value_is_no_success():
    assert not minimize(lambda x: -math.inf if x[0] > 3 else bowl(x), BOX, algorithm="de").usable


def test_a_torch_loss_may_need_gradients():
    torch = pytest.importorskip("torch")
    centre = torch.ones(3, requires_grad=True)
    options = {"constraints": lambda x: [centre[0] + 1 - x[0]], "evaluations": 300}
    assert minimize(lambda x: ((torch.tensor(x) - centre) ** 2).sum(), BOX, **options).fun == pytest.approx(1)


@pytest.mark.parametrize("function", [rosen, lambda x: x[0] ** 2 + x[3] ** 2, lambda x: (x**2).sum(axis=0)])
@pytest.mark.parametrize("algorithm", ["auto", "cmaes"])
def test_scipys_vectorized_shape_is_refused(function, algorithm):
    with pytest.raises(InputError, match="a row for each point"):
        minimize(function, [(-5, 5)] * 4, vectorized=True, algorithm=algorithm, population=4)


@pytest.mark.parametrize("form", [list, lambda table: tuple(table.T)])
def test_a_square_result_is_read_the_right_way_round(form):
    def four(points):
        return (points[:, :1] - np.arange(4)) ** 2

    options = {"vectorized": True, "objectives": 4, "population": 4, "evaluations": 40}
    front = minimize(lambda points: form(four(points)), BOX, **options).front
    assert front.fun.tolist() == four(front.x).tolist()


@pytest.mark.slow
def test_the_callers_numpy_settings_hold_in_the_callers_code_alone():
    with np.errstate(all="raise"):
        assert minimize(bowl, BOX, evaluations=100).fun < 1e-3
        optimizer = Optimizer(BOX, evaluations=30)
        while points := optimizer.ask(5):
            optimizer.tell(points, map(bowl, points))
        with pytest.raises(FloatingPointError):
            minimize(lambda x: np.exp(x[0] - 1e4), BOX)


def test_a_callback_may_raise_stop_iteration():
    result = minimize(bowl, BOX, callback=lambda row: next(iter(())))
    assert (result.stopped_by, result.nfev) == ("callback", 1)


# Time


@pytest.fixture
def clock(monkeypatch):
    """Only the function lets time pass."""
    now = [1.0]
    for module in "evaluators", "search", "admission", "job":
        monkeypatch.setattr(f"antgpu.functions.{module}.perf_counter", lambda: now[0])
    monkeypatch.setattr("antgpu.runs.clock.perf_counter", lambda: now[0])
    monkeypatch.setattr("antgpu.functions.host_job.compiling_seconds", lambda: 0)
    return now


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "de", "ga"])
@pytest.mark.parametrize("options", [{}, {"vectorized": True}, {"evaluations": 10**8}])
@pytest.mark.slow
def test_a_time_is_planned_for_and_kept(clock, algorithm, options):
    def slow(x):
        clock[0] += 0.001 * len(np.atleast_2d(x))
        return (x**2).sum(axis=-1)

    assert minimize(slow, [(-5, 4)] * 10, algorithm=algorithm, time=3, **options).fun < 0.05
    assert 3 <= clock[0] - 1 < 3.3


def test_a_batch_is_cut_to_the_time_that_is_left(clock):
    def slow(points):
        clock[0] += 0.01 * len(points)
        return points[:, 0]

    minimize(slow, BOX, algorithm="de", time=2, vectorized=True, population=5000)
    assert 2 <= clock[0] - 1 < 2.2


def test_a_time_leaves_room_for_the_race(clock):
    def slow(x, rng):
        clock[0] += 0.05
        return bowl(x) + rng.normal()

    result = minimize(slow, BOX, time=3, noisy=True)
    assert result.success and result.interval


# Noise


def test_a_few_infinite_values_do_not_swamp_the_mean():
    result = minimize(
        lambda x, rng: math.inf if rng.random() < 0.02 else bowl(x) + rng.normal(), BOX, noisy=True
    )
    assert result.success and bowl(result.x) < 0.5 and "were infinite" in result.message
    assert result.interval[1] - result.interval[0] < 0.5


def test_a_short_race_has_the_best_point_in_it():
    for seed in range(6):
        values = []
        options = {"algorithm": "cmaes", "population": 8, "evaluations": 64, "seed": seed}
        result = minimize(
            lambda x, values: values.append(rosen(x)) or values[-1],
            BOX,
            args=(values,),
            noisy=True,
            **options,
        )
        assert result.fun == pytest.approx(min(values))


@pytest.mark.slow
def test_each_evaluation_has_its_own_rng_whatever_the_workers():
    def noisy(x, rng):
        return bowl(x) + rng.normal()

    options = {"noisy": True, "evaluations": 400, "algorithm": "de"}
    alone, shared = (minimize(noisy, BOX, workers=workers, **options) for workers in (1, 2))
    assert shared.interval == pytest.approx(alone.interval) and "repeated" not in shared.message
    assert minimize(noisy, BOX, seed=1, **options).fun != alone.fun


def test_copies_of_one_generator_are_no_evidence():
    def noisy(x, draws):
        """As if each worker's copy were at the same place in the race."""
        draws.append(x.tobytes())
        return bowl(x) + np.random.default_rng(draws.count(draws[-1])).normal()

    result = minimize(noisy, BOX, args=([],), noisy=True, evaluations=800, algorithm="de", workers=2)
    count, independent = map(int, re.findall(r"(?:mean of|them as) (\d+)", result.message))
    assert independent < 0.8 * count
    assert (result.interval[1] - result.interval[0]) / 2 > 1.5 / math.sqrt(independent)


def test_equal_values_of_a_count_are_evidence():
    result = minimize(lambda x, rng: int(rng.random() < 0.3), BOX, noisy=True, algorithm="de")
    assert result.interval[0] < 0.3 < result.interval[1] < result.interval[0] + 0.15
