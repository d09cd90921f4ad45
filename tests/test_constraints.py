"""Constraints of `minimize`: equalities, and the region outside which its function is never called."""

import math

import numpy as np
import pytest
from helpers import assert_matches_serial
from scipy.optimize import LinearConstraint, NonlinearConstraint, linprog
from scipy.optimize import minimize as slsqp

from antgpu import InputError, Integer, Optimizer, minimize
from antgpu.engine.projection import FIND_SHORTEST_STEP, active_set_for, lengths, shortest_steps
from antgpu.kernels.search.projection import Polytope

BOX = [(-5, 5)] * 3


def bowl(x):
    return float(((x - 1) ** 2).sum())


@pytest.mark.slow
def test_a_front_spreads_along_an_equality():
    def two(x):
        return (x[0] - 2) ** 2 + x[1] ** 2 + x[2] ** 2, x[0] ** 2 + (x[1] - 1) ** 2 + x[2] ** 2

    tied = LinearConstraint([[1, 0, -1]], 0, 0)
    front = minimize(two, [(-3, 3)] * 3, objectives=2, constraints=tied).front
    assert np.allclose(front.fun.min(axis=0), (2, 0), atol=0.05)
    assert len(front.fun) >= 30


@pytest.mark.slow
def test_an_integer_beside_a_curved_equality():
    def cost(x):
        return x[0] * x[3] * (x[0] + x[1] + x[2]) + 2 * x[2]

    rules = [lambda x: 22 - np.prod(x), NonlinearConstraint(lambda x: np.dot(x, x), 37, 37)]
    result = minimize(cost, [Integer(1, 5), *[(1, 5)] * 3], constraints=rules, evaluations=1000)
    assert math.isclose(result.fun, 19.1944, rel_tol=1e-4)


@pytest.mark.slow
def test_the_scale_of_a_total_does_not_matter():
    weights = np.arange(1.0, 6)
    for total in 1e-6, 300, 1e6, 1e12:
        whole = {"type": "eq", "fun": lambda x, total=total: x.sum() - total}
        result = minimize(
            lambda x: -weights @ np.sqrt(x), [(0, total)] * 5, constraints=whole, evaluations=600
        )
        assert math.isclose(result.fun, -math.sqrt(55 * total), rel_tol=1e-4)


def test_every_algorithm_keeps_to_an_equality():
    rng = np.random.default_rng(10)
    factors = rng.normal(size=(10, 3)) * 0.1
    risk = factors @ factors.T + np.diag(rng.uniform(0.01, 0.06, 10))
    problem = {"bounds": [(0, 0.4)] * 10, "constraints": LinearConstraint(np.ones(10), 1, 1)}
    best = slsqp(lambda w: w @ risk @ w, np.full(10, 0.1), tol=1e-14, **problem).fun
    for algorithm in "cmaes", "de", "ga":
        result = minimize(
            lambda w: w @ risk @ w,
            problem["bounds"],
            constraints=problem["constraints"],
            algorithm=algorithm,
            evaluations=3000,
        )
        assert result.feasible and result.fun < 1.001 * best


def test_the_function_is_not_called_where_it_is_undefined():
    def cost(x):
        return -math.log(1.0001 - x[0] - x[1]) - 3 * math.log(x[0] + 1e-9) - 2 * math.log(x[1] + 1e-9)

    inside = LinearConstraint([[1, 1]], -math.inf, 1, keep_feasible=True)
    assert math.isclose(minimize(cost, [(0, 1)] * 2, constraints=inside).fun, 6.067826, rel_tol=1e-5)


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "de", "ga"])
def test_a_linear_program_is_solved_with_no_call_outside_it(algorithm):
    rng = np.random.default_rng(0)
    uses, recipe, prices, inside = rng.random((4, 6)), rng.normal(size=(2, 6)), -rng.random(6), rng.random(6)
    stock, amounts = uses @ inside + 0.3, recipe @ inside

    def cost(x):
        assert (uses @ x <= stock).all() and np.abs(recipe @ x - amounts).max() < 1e-9
        return prices @ x

    rules = [LinearConstraint(uses, ub=stock), LinearConstraint(recipe, amounts, amounts)]
    result = minimize(
        cost, [(0, 3)] * 6, constraints=rules, algorithm=algorithm, evaluations=2000, x0=[3] * 6
    )
    best = linprog(prices, uses, stock, recipe, amounts, (0, 3)).fun
    assert result.fun == pytest.approx(best, rel=0.01 if algorithm == "ga" else 1e-6)


def test_a_curved_constraint_with_keep_feasible_holds_at_every_call():
    disc = NonlinearConstraint(lambda x: x @ x, -np.inf, 1, keep_feasible=True)
    result = minimize(lambda x: -x.sum() - math.sqrt(1 - x @ x), BOX, constraints=disc, evaluations=500)
    assert result.fun == pytest.approx(-2)


@pytest.mark.slow
def test_integers_meet_an_equality_and_switch_real_genes_off():
    whole = LinearConstraint([3, 5, 7], 100, 100)
    assert minimize(bowl, [Integer(0, 50)] * 3, constraints=whole, evaluations=50).fun == 89
    only_if_open = LinearConstraint(np.hstack([np.eye(3), -10 * np.eye(3)]), ub=0)
    demand = LinearConstraint([1, 1, 1, 0, 0, 0], 15, 15)
    space = [(0, 10)] * 3 + [Integer(0, 1)] * 3
    plants = minimize(
        lambda x: x @ [1, 2, 3, 9, 7, 1], space, constraints=[only_if_open, demand], evaluations=60
    )
    assert plants.x == pytest.approx([10, 0, 5, 1, 0, 1], abs=1e-3)


@pytest.mark.parametrize(
    "constraints",
    [
        [LinearConstraint([0.1, 0.2, 0.3], ub=0.3), LinearConstraint([-0.1, -0.2, -0.3], ub=-0.3)],
        [LinearConstraint([[1, 2, 3], [2, 4, 6]], [3, 6], [3, 6])],
        [NonlinearConstraint(lambda x: x @ [1, 2, 3], 3 - 1e-7, 3 + 1e-7)],
        [{"type": "eq", "fun": lambda x: np.float32(x) @ np.float32([1, 2, 3]) - np.float32(3)}],
    ],
)
def test_an_equality_in_other_words(constraints):
    result = minimize(bowl, BOX, constraints=iter(constraints), evaluations=300, algorithm="cmaes")
    assert result.feasible and result.fun == pytest.approx(9 / 14, rel=1e-3)


@pytest.mark.parametrize(
    ("constraint", "miss"),
    [(LinearConstraint([1, 1, 1], 100, 100), 85), ({"type": "eq", "fun": lambda x: x[0] - 7}, 2)],
)
def test_an_empty_region_costs_no_evaluation_and_is_no_success(constraint, miss):
    result = minimize(pytest.fail, BOX, constraints=constraint, evaluations=50)
    assert (result.success, result.usable, result.feasible, result.nfev) == (False, False, False, 0)
    assert result.violation == pytest.approx(miss) and "No feasible point" in result.message


def test_a_noisy_winner_is_in_the_region():
    plane = LinearConstraint([1, 1, 1], 0, 0)
    result = minimize(lambda x, rng: bowl(x) + rng.normal(0, 0.1), BOX, constraints=plane, noisy=True)
    assert abs(result.x.sum()) < 1e-9 and result.interval[0] < bowl(result.x) < result.interval[1] < 3.1


@pytest.mark.parametrize("holds", [[True], [np.False_], [[0.5, True]], np.array([[True]])])
def test_tell_refuses_true_and_false(holds):
    optimizer = Optimizer([(0, 1)], evaluations=30)
    with pytest.raises(InputError, match="not True or False"):
        optimizer.tell(optimizer.ask(1), [1], constraints=holds)
    assert len(optimizer.pending) == 1


def random_polytope(rng, points, axes=6, constraints=5):
    """Each has a step that meets its first constraint as an equality, and the others with room to spare."""
    normals = rng.normal(size=(points, constraints, axes))
    normals /= lengths(normals)[..., None]
    lowest = -rng.random((points, axes))
    inside = np.vecdot(normals, (lowest + rng.random((points, axes)))[:, None])
    room = rng.random((2, points, constraints)) * (np.arange(constraints) > 0) / 4
    return Polytope(normals, inside - room[0], inside + room[1], lowest, lowest + 1)


def test_the_projection_is_the_shortest_step_and_matches_serial(cuda):
    polytope = random_polytope(np.random.default_rng(0), 20)
    for step, (normals, least, most, *bounds) in zip(
        shortest_steps(*polytope), zip(*polytope, strict=True), strict=True
    ):
        rules = (
            LinearConstraint(normals[:1], least[:1], most[:1]),
            LinearConstraint(normals[1:], least[1:], most[1:]),
        )
        expected = slsqp(lambda x: x @ x, 0 * step, bounds=np.transpose(bounds), constraints=rules, tol=1e-14)
        assert step == pytest.approx(expected.x, abs=1e-6)
    blank = type(active := active_set_for(polytope))(*map(np.zeros_like, active))
    assert_matches_serial(FIND_SHORTEST_STEP, 20, polytope, blank, np.zeros((20, 6)))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_descent_along_a_curve_ends(seed):
    volume = NonlinearConstraint(lambda x: math.pi * x[0] ** 2 * x[1], 330, 330)
    can = minimize(
        lambda x: 2 * math.pi * x[0] * (x[0] + x[1]),
        [(1, 10), (1, 30)],
        constraints=volume,
        seed=seed,
        evaluations=300,
    )
    assert can.fun == pytest.approx(6 * math.pi * (330 / 2 / math.pi) ** (2 / 3), rel=1e-6)


@pytest.mark.parametrize(("is_linear", "unit"), [(True, 1), (False, 0.1)])
def test_integers_meet_an_equation_that_rounding_does_not(is_linear, unit):
    sizes = unit * np.array([23, 37, 61, 97])
    prices = np.array([5, 7, 11, 18])
    total = unit * 2003
    counts = np.indices([41] * 4).reshape(4, -1).T
    best = (counts[np.isclose(counts @ sizes, total, rtol=1e-9)] @ prices).min()
    rule = (
        LinearConstraint(sizes, total, total)
        if is_linear
        else {"type": "eq", "fun": lambda x: x @ sizes - total}
    )
    result = minimize(
        lambda x: x @ prices, [Integer(0, 40)] * 4, constraints=rule, evaluations=100, algorithm="de"
    )
    assert result.success and result.fun == best


def test_a_search_that_finds_next_to_no_feasible_point_is_no_success():
    needle = NonlinearConstraint(lambda x: float(x.any()), 0, 0)
    result = minimize(bowl, BOX, constraints=needle, evaluations=50)
    assert result.feasible and not result.success and "gave up" in result.message


def test_genes_without_bounds_buy_no_tolerance_by_growing():
    rule = LinearConstraint([1, 1], 1, 1)
    result = minimize(lambda x: x.sum() + 1 / (1 + x @ x), [(-1e18, 1e18)] * 2, constraints=rule)
    assert result.x.sum() == pytest.approx(1, abs=1e-6)
