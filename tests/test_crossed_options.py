"""Every two options of `minimize` together, on a small problem whose answer is known.

It has two real genes, `a` and `b`, in units of the scale, and a third, `k`, of the kind that is being tried.
"""

import random
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pytest
import scipy.optimize
from scipy.optimize import LinearConstraint, NonlinearConstraint

import antgpu
from antgpu import Choice, InputError, Integer, Permutation, Real

FACTORS = {
    "algorithm": ["auto", "cmaes", "de", "ga", "nsga2"],
    "genes": ["real", "log", "integer", "choice", "permutation"],
    "constraint": ["none", "plain", "linear", "linear equality", "curved equality", "keep_feasible"],
    "objectives": [1, 2],
    "scale": [1e-6, 1, 1e6],
    "dtype": ["float64", "float32"],
    "way": ["plain", "vectorized", "workers", "compiled", "ask and tell", "resumed", "maximized"],
}
Case = NamedTuple("Case", [(name, object) for name in FACTORS])
EVALUATIONS = 1500  # for each objective
THIRD_GENES = {
    "real": Real(0, 4),
    "log": Real(0, 4),
    "integer": Integer(0, 4),
    "choice": Choice([3, 0, 2, 4, 1]),
    "permutation": Permutation(5),
}
NOT_OFFERED = [
    {"objectives": [2], "algorithm": ["cmaes", "de", "ga"]},
    {"genes": ["choice", "permutation"], "constraint": ["linear", "linear equality"]},
    {"way": ["compiled"], "objectives": [2]},
    {"way": ["ask and tell"], "constraint": FACTORS["constraint"][2:]},
]


def refusals(case):
    return sum(all(getattr(case, name) in values for name, values in it.items()) for it in NOT_OFFERED)


def pairs_in(case):
    return set(combinations(case._asdict().items(), 2))


def covering(cases, pairs):
    """Few of the cases, which between them have all of those pairs that any has."""
    rng = random.Random(0)
    left = pairs & set().union(*map(pairs_in, cases))
    while left:
        wanted = min(left, key=str)
        having = [case for case in cases if all(getattr(case, name) == value for name, value in wanted)]
        case = max(rng.sample(having, min(300, len(having))), key=lambda case: len(pairs_in(case) & left))
        left -= pairs_in(case)
        yield case


EVERY_CASE = list(map(Case._make, product(*FACTORS.values())))
EVERY_PAIR = {
    pair
    for first, second in combinations(FACTORS, 2)
    for pair in product(product([first], FACTORS[first]), product([second], FACTORS[second]))
}
OFFERED = list(covering([case for case in EVERY_CASE if not refusals(case)], EVERY_PAIR))
REFUSED = list(
    covering(
        # `Optimizer` has no argument for scipy's constraints, so there is nothing for it to refuse.
        [case for case in EVERY_CASE if refusals(case) == 1 and case.way != "ask and tell"],
        EVERY_PAIR - set().union(*map(pairs_in, OFFERED)),
    )
)


def distance(a, b, k, centre):
    return (a - centre) * (a - centre) + (b - 2) * (b - 2) + (k - 2) * (k - 2)


def plane(a, b, k):
    return a + b + k - 4


def cone(a, b, k):
    return a * a + b * b + k - 5


def rule_of(constraint):
    return cone if constraint in ("curved equality", "keep_feasible") else plane


@cache
def least(constraint, is_whole, centre):
    """By scipy, at a scale of 1, and for each whole `k` in turn."""
    kind = "eq" if "equality" in constraint else "ineq"
    rules = [] if constraint == "none" else {"type": kind, "fun": lambda x: -rule_of(constraint)(*x)}
    searches = (
        scipy.optimize.minimize(
            lambda x: distance(*x, centre), [1, 1, k[0]], bounds=[(0.1, 4), (0.1, 4), k], constraints=rules
        )
        for k in ([(k, k) for k in range(4)] if is_whole else [(0, 4)])
    )
    return min(search.fun for search in searches)


def third(x):
    return x[2]


def first_of_order(x):
    return x[2][0]


def functions_of(case):
    """The function, and its constraint in the scale's own unit. Both can be compiled."""
    rounded = np.float32 if case.dtype == "float32" else np.float64
    k_of = first_of_order if case.genes == "permutation" else third
    rule = rule_of(case.constraint)

    def one(x, scale):
        return rounded(scale * distance(rounded(x[0]) / scale, rounded(x[1]) / scale, k_of(x), 2))

    def two(x, scale):
        return one(x, scale), rounded(scale * distance(x[0] / scale, x[1] / scale, k_of(x), 0.5))

    def excess(x, scale):
        return scale * rule(x[0] / scale, x[1] / scale, k_of(x))

    return (one if case.objectives == 1 else two), excess


def by_columns(function):
    def of_many(points, *args):
        return function(points.T if isinstance(points, np.ndarray) else [it.T for it in points], *args)

    return of_many


def constraints_of(case, excess):
    lowest = 0 if "equality" in case.constraint else -np.inf
    if case.constraint.startswith("linear"):
        return LinearConstraint([1, 1, case.scale], lowest + 4 * case.scale, 4 * case.scale)
    is_kept = case.constraint == "keep_feasible"
    curved = NonlinearConstraint(lambda x: excess(x, case.scale), lowest, 0, keep_feasible=is_kept)
    return {"none": None, "plain": excess}.get(case.constraint, curved)


def by_ask_and_tell(case, function, excess, space, options):
    optimizer = antgpu.Optimizer(space, **options)
    while points := optimizer.ask(7):
        limits = [excess(x, case.scale) for x in points] if case.constraint == "plain" else None
        optimizer.tell(points, [function(x, case.scale) for x in points], limits)
    return optimizer.result


def run(case, folder):
    function, excess = functions_of(case)
    space = [*[Real(0.1 * case.scale, 4 * case.scale, log=case.genes == "log")] * 2, THIRD_GENES[case.genes]]
    budget = EVALUATIONS * case.objectives
    options = {"algorithm": case.algorithm, "objectives": case.objectives, "evaluations": budget}
    if case.way == "ask and tell":
        return by_ask_and_tell(case, function, excess, space, options)
    if case.way == "vectorized":
        function, excess = by_columns(function), by_columns(excess)
    given = {"args": (case.scale,), "constraints": constraints_of(case, excess)}
    if case.way == "resumed":
        antgpu.minimize(
            function, space, **given, **options, out=folder, callback=lambda row: row["evaluations"] > 40
        )
        return antgpu.resume(folder, function, **given)
    if case.way == "maximized":
        return antgpu.minimize(lambda *x: np.negative(function(*x)), space, **given, **options, maximize=True)
    way = {"workers": {"workers": 2}, "plain": {}}.get(case.way, {case.way: True})
    return antgpu.minimize(function, space, **given, **options, **way)


def name_of(case):
    return "-".join(map(str, case))


@pytest.mark.parametrize("case", OFFERED, ids=name_of)
@pytest.mark.slow
def test_what_is_offered_is_right(case, tmp_path, no_pictures):
    result = run(case, tmp_path)
    function, excess = functions_of(case)
    assert result.success and result.nfev <= EVALUATIONS * case.objectives
    points, values = (result.front.x, result.front.fun) if result.front else ([result.x], [result.fun])
    values = np.reshape(values, (len(points), -1)) * (-1 if case.way == "maximized" else 1)
    for x, own in zip(points, values, strict=True):
        assert own == pytest.approx(np.ravel(function(x, case.scale)), rel=1e-6, abs=1e-12 * case.scale)
        if "equality" in case.constraint:
            assert abs(excess(x, case.scale)) <= 1e-9 * case.scale
        elif case.constraint != "none":
            assert excess(x, case.scale) <= 0
    is_whole = case.genes not in ("real", "log")
    best = [least(case.constraint, is_whole, centre) for centre in (2, 0.5)[: case.objectives]]
    is_coarse = case.algorithm in ("ga", "nsga2") or case.objectives > 1 or case.genes == "permutation"
    assert values.min(axis=0) / case.scale == pytest.approx(best, abs=0.08 if is_coarse else 1e-3)
    assert len(points) >= (20 if result.front else 1)


@pytest.mark.parametrize("case", REFUSED, ids=name_of)
def test_the_rest_is_refused(case, tmp_path):
    with pytest.raises(InputError):
        run(case, tmp_path)


# The features of a study, on named genes: the least of (a - 1)² + (b - 2)² + 1, where b is in a branch

FEATURES = [
    *("earlier", "conditional", "step", "yields", "patience", "named"),
    *("maximize", "constraint", "noisy", "front", "resumed", "de"),
]
APART = [
    {"patience", "noisy"},
    {"patience", "front"},
    {"yields", "front"},
    {"noisy", "front"},
    {"de", "front"},
]


def study_with(features):
    """The function, its true value, the space and the options."""
    sign = -1 if "maximize" in features else 1

    def truth(a, kind="full", b=None):
        return sign * ((a - 1) ** 2 + ((b - 2) ** 2 if kind == "full" else 3) + 1)

    def plain(a, kind="full", b=None, *, rng):
        value = truth(a, kind, b) + ("noisy" in features) * 0.01 * rng.normal()
        values = {"loss": value, "size": sign * (a - 3) ** 2} if "front" in features else {"loss": value}
        return values if "named" in features else tuple(values.values())

    def yielding(a, kind="full", b=None, *, rng):
        yield from (plain(a + lag, kind, b, rng=rng) for lag in (0.3, 0.1, 0.03, 0))

    inner = {"b": Real(0, 4, step=0.25 if "step" in features else None)}
    branches = {"kind": Choice({"bare": {}, "full": inner})}
    space = {"a": (0, 4), **(branches if "conditional" in features else inner)}
    names = ["loss", "size"][: 1 + ("front" in features)]
    columns = names if "named" in features else ["value_1", "value_2"] if "front" in features else ["value"]
    known = {"a": 3, "kind": "full", "b": 4} | dict(zip(columns, [truth(3, b=4), 0], strict=False))
    options = {
        "objectives": names if "named" in features else len(names),
        "maximize": sign < 0,
        "noisy": "noisy" in features,
        "algorithm": "de" if "de" in features else "nsga2" if "front" in features else "cmaes",
        "patience": 300 if "patience" in features else None,
        "earlier": [known] if "earlier" in features else None,
    }
    return (yielding if "yields" in features else plain), truth, space, options


@pytest.mark.parametrize("features", list(combinations(FEATURES, 2)), ids="-".join)
def test_two_features_of_a_study_are_right_together_or_refused(features, tmp_path, no_pictures):
    function, truth, space, options = study_with(features)
    limit = {"constraints": (lambda a, **_: 1.5 - a) if "constraint" in features else None}
    run = partial(antgpu.minimize, function, space, evaluations=700, **options, **limit)
    if set(features) in APART:
        with pytest.raises(InputError):
            run()
        return
    if "resumed" in features:
        run(out=tmp_path, callback=lambda row: row["evaluations"] > 40)
    result = antgpu.resume(tmp_path, function, **limit) if "resumed" in features else run()
    best = result.front.pick(1, 0) if result.front else result
    assert result.success and len(result.trials) == result.nfev + ("earlier" in features)
    assert np.ravel(best.fun)[0] == pytest.approx(truth(**best.x), abs=0.01 * ("noisy" in features))
    assert abs(truth(**best.x)) == pytest.approx(1.25 if "constraint" in features else 1, abs=0.06)
