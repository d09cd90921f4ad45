"""`minimize` and `Optimizer`, as their users call them."""

import math
import re
import signal
import traceback

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import antgpu
from antgpu import Choice, InputError, Integer, Optimizer, Permutation, Real, minimize
from benchmarks import functions

ALGORITHMS = ["auto", "cmaes", "de", "ga", "nsga2"]
SQUARE = [(-5, 5)] * 2
MIXED = {
    "rate": Real(1e-5, 1, log=True),
    "layers": Integer(1, 8),
    "dropout": (0, 0.5),
    "kernel": Choice(["rbf", None, (64, 64)]),
    "order": Permutation(5),
    "pinned": (3, 3),
}


def sphere(x):
    return float(((x - 1.25) ** 2).sum())


def mixed(rate, layers, dropout, kernel, order, pinned):
    misplaced = sum(item != 4 - place for place, item in enumerate(order))
    return (math.log10(rate) + 3) ** 2 + abs(layers - 6) + dropout + (kernel is not None) + misplaced


def recorded(function, calls):
    def watched(*arguments, **genes):
        calls.append(genes or arguments[0].copy())
        return function(*arguments, **genes)

    return watched


@pytest.mark.parametrize("function", [sphere, rosen, functions.rotated_ellipsoid(10, 0)])
def test_auto_refines_an_answer(function):
    result = minimize(function, [(-5, 5)] * 10, evaluations=20_000, target=1e-10)
    assert result.success and result.stopped_by == "target"
    assert result.fun == function(result.x) <= 1e-10
    assert result.algorithm.startswith("auto: ")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_solves_a_mixed_space_and_keeps_inside_it(algorithm):
    calls = []
    result = minimize(recorded(mixed, calls), MIXED, evaluations=3000, algorithm=algorithm)
    assert len(calls) == result.nfev == 3000
    assert result.fun == mixed(**result.x) == min(mixed(**x) for x in calls) < 0.1
    for x in calls:
        assert 1e-5 <= x["rate"] <= 1 and 0 <= x["dropout"] <= 0.5 and x["pinned"] == 3
        assert type(x["layers"]) is int and 1 <= x["layers"] <= 8
        assert sorted(x["order"]) == [0, 1, 2, 3, 4]


@settings(max_examples=25)
@given(
    st.sampled_from(ALGORITHMS),
    st.integers(1, 40),
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.floats(0, 1e9)), min_size=1, max_size=4),
    st.booleans(),
)
def test_the_budget_and_the_bounds_hold(algorithm, budget, ranges, noisy):
    bounds = np.array([(low, low + width) for low, width in ranges])
    calls = []
    result = minimize(recorded(sphere, calls), bounds, evaluations=budget, algorithm=algorithm, noisy=noisy)
    assert 1 <= len(calls) == result.nfev <= budget
    assert all(((bounds[:, 0] <= x) & (x <= bounds[:, 1])).all() for x in [*calls, result.x])


def test_x0_is_tried_first_exactly_and_args_are_passed():
    calls = []
    shifted = recorded(lambda x, shift: sphere(x - shift), calls)
    result = minimize(shifted, Bounds([-5, -5], [5, 5]), x0=[0.1, 0.3], args=(1,), evaluations=500)
    assert calls[0].tolist() == [0.1, 0.3]
    assert result.x == pytest.approx([2.25, 2.25])


def test_a_finite_space_is_exhausted_with_no_repeat():
    calls = []
    space = {"n": Integer(0, 9), "kind": Choice(["a", "b", "c"])}
    result = minimize(recorded(lambda n, kind: n + ord(kind), calls), space, evaluations=500, maximize=True)
    assert (result.stopped_by, len(calls), result.x) == ("exhaustion", 30, {"n": 9, "kind": "c"})


def test_a_thousand_dimensions():
    weights = np.linspace(1, 10, 1000)
    result = minimize(lambda x: float(weights @ (x - 1) ** 2), [(-5, 5)] * 1000, evaluations=30_000)
    assert result.fun < 1e-3


def test_the_pressure_vessel():
    result = minimize(
        functions.vessel_cost, functions.VESSEL_SPACE, constraints=functions.vessel_limits, evaluations=20_000
    )
    assert result.feasible and 6059.7 < result.fun < 6060
    assert max(functions.vessel_limits(**result.x)) <= 0


@pytest.mark.parametrize(
    "constraint",
    [
        lambda x: x.sum() - 1,
        LinearConstraint([[1, 1]], -np.inf, 1),
        LinearConstraint([[1, 1]], 1, 1),
        NonlinearConstraint(np.sum, -3, 1),
        {"type": "ineq", "fun": lambda x: 1 - x.sum()},
    ],
)
def test_constraints_in_every_form(constraint):
    result = minimize(sphere, SQUARE, constraints=[constraint], evaluations=1000)
    assert result.feasible and result.x == pytest.approx([0.5, 0.5], abs=1e-3)


def test_an_infeasible_result_says_so():
    result = minimize(sphere, SQUARE, constraints=[lambda x: 7 - x[0]], evaluations=300)
    assert not result.feasible and not result.success and "No feasible point" in result.message
    assert result.violation == pytest.approx(2)


def test_a_front_is_the_true_one_and_none_of_it_is_dominated():
    def two(x):
        return (x**2).sum(), ((x - 2) ** 2).sum()

    front = minimize(two, SQUARE, objectives=2, population=40, evaluations=4000).front
    assert front.fun.tolist() == [list(two(x)) for x in front.x] and len(front.x) == 40
    assert (np.diff(front.fun[:, 0]) > 0).all() and (np.diff(front.fun[:, 1]) < 0).all()
    assert np.sqrt(front.fun).sum(axis=1) == pytest.approx(np.full(40, math.sqrt(8)), abs=0.15)


@pytest.mark.parametrize("algorithm", ["auto", "de"])
def test_vectorized_calls_give_the_same_result(algorithm):
    options = {"evaluations": 700, "algorithm": algorithm}
    at_once = minimize(lambda rows: ((rows - 1.25) ** 2).sum(axis=1), SQUARE, vectorized=True, **options)
    assert at_once.x.tolist() == minimize(sphere, SQUARE, **options).x.tolist()


def test_nan_ranks_last_and_is_counted():
    calls = []
    result = minimize(recorded(lambda x: math.nan if x[0] < 1 else sphere(x), calls), SQUARE, evaluations=600)
    assert result.failed == sum(x[0] < 1 for x in calls) > 0
    assert result.fun < 1e-6
    assert not minimize(lambda x: math.nan, SQUARE, evaluations=300).success


def brittle(x):
    return sphere(x) / int(x[0] > -1)


def test_an_exception_keeps_its_traceback_and_gains_the_point():
    with pytest.raises(ZeroDivisionError) as caught:
        minimize(brittle, SQUARE, algorithm="de")
    assert "in brittle" in (text := "".join(traceback.format_exception(caught.value))) and "at x = [-" in text
    skipping = minimize(brittle, SQUARE, algorithm="de", on_error="skip", evaluations=300)
    assert skipping.failed and "ZeroDivisionError" in skipping.message


def test_ctrl_c_gives_the_best_so_far():
    values = []

    def interrupted(x):
        if len(values) == 25:
            signal.raise_signal(signal.SIGINT)
        values.append(sphere(x))
        return values[-1]

    result = minimize(interrupted, SQUARE, algorithm="de")
    assert (result.stopped_by, result.nfev, result.fun) == ("interrupt", 25, min(values))


def test_under_noise_the_interval_is_honest():
    covered = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        result = minimize(
            lambda x, rng: sphere(x) + rng.normal(),
            SQUARE,
            args=(rng,),
            noisy=True,
            evaluations=1200,
            seed=seed,
        )
        assert sphere(result.x) < 0.5
        covered += result.interval[0] < sphere(result.x) < result.interval[1]
    assert covered >= 8


def test_a_time_or_a_callback_ends_it():
    assert minimize(sphere, SQUARE, time=0.05).stopped_by == "time"
    assert minimize(sphere, SQUARE, callback=lambda row: row["generation"] == 3).nit == 3


def test_it_is_silent_unless_asked_and_shows_text_as_text(capfd):
    space = {"<b>": Choice(["<script>", "[red]$x$"]), "y": (0, 1)}
    result = minimize(lambda **genes: genes["y"] - len(genes["<b>"]), space, evaluations=30)
    assert capfd.readouterr() == ("", "")
    assert "&lt;b&gt; = &lt;script&gt;" in result._repr_html_() and "<b> = <script>" in repr(result)
    minimize(sphere, SQUARE, evaluations=30, algorithm="cmaes", progress=True)
    assert "Evaluating on" in capfd.readouterr().err


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_its_plots_show_the_result(objectives):
    result = minimize(
        lambda x: (x[0] - np.arange(objectives)) ** 2, SQUARE, objectives=objectives, evaluations=300
    )
    curve = result.plot_convergence(Figure().subplots()).lines[0]
    assert curve.get_ydata()[-1] == result.front.fun[:, 0].min()
    ax = result.plot_front(Figure().subplots())
    assert len(ax.lines if objectives > 3 else ax.collections[0].get_offsets()) == len(result.front.x)


@pytest.mark.parametrize(
    ("space", "options", "cause"),
    [
        ([], {}, "space"),
        ([(1, 0)], {}, "low"),
        ([(0, math.nan)], {}, "finite"),
        (SQUARE, {"x0": [9, 0]}, "x0"),
        (SQUARE, {"algorithm": "cma"}, "did you mean 'cmaes'"),
        (SQUARE, {"objectives": 2}, "gave 1 value"),
        (SQUARE, {"objectives": 2, "algorithm": "de"}, "one objective"),
        (SQUARE, {"constraints": [lambda x: x[0] < 1]}, "True or False"),
        (SQUARE, {"vectorized": True}, "a row for each"),
        (SQUARE, {"backend": "cuda"}, "compiled=True"),
    ],
)
def test_bad_input_names_its_cause(space, options, cause):
    with pytest.raises(InputError, match=cause):
        minimize(sphere, space, **options)


# Ask and tell


def test_ask_and_tell_equals_minimize():
    optimizer = Optimizer(MIXED, evaluations=400, seed=3)
    while candidates := optimizer.ask():
        optimizer.tell(candidates, [mixed(**x) for x in candidates])
    assert optimizer.done and optimizer.result.x == minimize(mixed, MIXED, evaluations=400, seed=3).x


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_results_may_come_late_in_part_and_out_of_order_across_saves(algorithm, tmp_path):
    def run(saves):
        rng = np.random.default_rng(0)
        optimizer = Optimizer([(-5, 5)] * 3, evaluations=1500, algorithm=algorithm)
        while not optimizer.done:
            optimizer.ask(7)
            if rng.random() < 0.05 and saves:
                optimizer.save(tmp_path / "saved")
                optimizer = Optimizer.load(tmp_path / "saved")
            pending = optimizer.pending
            some = [pending[index] for index in rng.permutation(len(pending))[: max(5, len(pending) - 12)]]
            optimizer.tell(some, map(sphere, some))
        return optimizer.result

    result = run(saves=True)
    assert result.nfev == 1500 and result.fun < 0.02
    assert result.x.tolist() == run(saves=False).x.tolist()


def test_a_refused_tell_loses_nothing():
    optimizer = Optimizer(SQUARE, algorithm="cmaes")
    first, second = optimizer.ask(2)
    for candidates, values in ([first, second + 99], [1, 2]), ([first, first], [1]), ([first], ["a"]):
        with pytest.raises(InputError):
            optimizer.tell(candidates, values)
    optimizer.tell([second, first], [None, 2])
    assert (optimizer.result.fun, optimizer.result.failed, optimizer.pending) == (2, 1, [])


def test_a_file_that_is_no_saved_optimizer_is_named(tmp_path):
    (tmp_path / "notes").write_text("x")
    with pytest.raises(InputError, match=r"Optimizer\.save"):
        Optimizer.load(tmp_path / "notes")


@pytest.mark.parametrize("algorithm", ["cmaes", "de", "nsga2"])
def test_evolve_offers_the_algorithms_for_colonies(algorithm):
    options = {"colonies": 20, "generations": 3, "final_trials": 5}
    problem = antgpu.Foraging.random(nodes=40)
    digest = antgpu.evolve(problem, algorithm=algorithm, **options).digest
    assert digest == antgpu.evolve(problem, optimizer=algorithm, **options).digest
    assert digest != antgpu.evolve(problem, **options).digest


def test_asking_for_several_at_once_keeps_the_first_descent():
    optimizer = Optimizer([(-5, 5)] * 10, evaluations=1000)
    while not optimizer.done:
        candidates = optimizer.ask(4)
        optimizer.tell(candidates, [sphere(x) for x in candidates])
    assert optimizer.result.algorithm.startswith("auto: a quasi-Newton") and optimizer.result.fun < 1e-10


def test_a_few_evaluations_for_each_of_many_dimensions_make_progress():
    assert minimize(sphere, [(-5, 5)] * 100, evaluations=500).fun < 1e-3


def test_the_parts_of_the_algorithm_add_up_to_the_evaluations():
    result = minimize(rosen, SQUARE, evaluations=400)
    assert sum(map(int, re.findall(r"\((\d+) evaluation", result.algorithm))) == 400


def test_a_value_that_is_no_number_names_its_point_or_is_skipped():
    def root(x):
        return float(x[0] - 1) ** 0.5

    with pytest.raises(InputError, match=r"must give numbers.*at x = \[0.0, 0.0\]"):
        minimize(root, SQUARE)
    result = minimize(root, SQUARE, on_error="skip", evaluations=300)
    assert result.failed > 0 and result.fun < 0.2


def test_a_failure_now_and_then_does_not_throw_the_race():
    rng = np.random.default_rng(0)

    def flaky(x):
        return math.nan if rng.random() < 0.2 else sphere(x) + rng.normal(0, 0.1)

    assert sphere(minimize(flaky, SQUARE, noisy=True, evaluations=1000).x) < 0.05


@pytest.mark.parametrize(
    ("space", "options", "cause"),
    [
        ({"y": (0, 1)}, {}, "no parameter 'y'"),
        (SQUARE, {"compiled": True, "constraints": lambda x: x[0] > 1}, "not True or False"),
    ],
)
def test_a_call_that_cannot_mean_what_it_says_is_refused(space, options, cause):
    with pytest.raises(InputError, match=cause):
        minimize(lambda x: x[0], space, **options)
