"""Conditional genes, steps, early stopping, knowing when to stop, and what a search has learned."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import timeless
from scipy.optimize import LinearConstraint

import antgpu
from antgpu import Choice, InputError, Integer, Real, minimize
from benchmarks.functions import rastrigin

ALGORITHMS = ["auto", "cmaes", "de", "ga", "nes"]
KERNELS = {
    "c": Real(0.01, 100, log=True),
    "kernel": Choice(
        {
            "linear": {},
            "rbf": {"gamma": Real(1e-4, 1, log=True)},
            "poly": {"gamma": (1, 2), "degree": Choice({2: {}, 3: {"shift": Integer(0, 3)}})},
        }
    ),
}


def svm_error(c, kernel, gamma=None, degree=None, shift=None):
    assert (gamma is None, degree is None, shift is None) == (
        kernel == "linear",
        kernel != "poly",
        degree != 3,
    )
    assert kernel == "linear" or (gamma >= 1) == (kernel == "poly") or gamma == 1
    return np.log10(c) ** 2 + (1 if kernel != "rbf" else (np.log10(gamma) + 2) ** 2 / 4)


# Conditional genes, and steps


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_conditional_gene_is_passed_only_with_its_choice_and_wastes_no_trial(algorithm):
    result = minimize(svm_error, KERNELS, algorithm=algorithm, evaluations=50 if algorithm == "auto" else 600)
    trials = pd.DataFrame(result.trials)
    assert list(trials) == ["evaluation", "c", "kernel", "gamma", "degree", "shift", "value", "violation"]
    assert not trials.drop(columns="evaluation").duplicated().any()
    assert (trials.gamma.isna() == (trials.kernel == "linear")).all()
    assert result.x.keys() == {"c", "kernel", "gamma"} and result.fun < 0.05


def test_a_conditional_study_leaves_out_the_flags_of_inactive_genes(cli):
    Path("train.py").write_text(
        "import sys\nwords = ' '.join(sys.argv[1:])\n"
        "assert ('momentum' in words) == ('sgd' in words) == ('-n' in words)\n"
        "print(len(words))\n"
    )
    Path("study.toml").write_text(
        f'command = ["{sys.executable}", "-I", "-S", "train.py", '
        '"{rule}", "--momentum", "{m}", "-n={m}"]\n'
        "evaluations = 4\n[space.rule.choices.sgd]\nm = { low = 0, high = 0.9, step = 0.3 }\n"
        "[space.rule.choices.adam]\n"
    )
    assert cli("minimize", "study.toml", "--out", "run").returncode == 0
    summary = json.loads(cli("resume", "run", "--evaluations", 9, "--json").stdout)
    assert (summary["x"], summary["nfev"], summary["failed"]) == ({"rule": "adam"}, 5, 0)
    assert sorted(pd.read_csv("run/evaluations.csv", dtype=str).m.dropna()) == ["0.0", "0.3", "0.6", "0.9"]


@pytest.mark.parametrize(
    ("function", "space", "options", "cause"),
    [
        (lambda c, kernel, gamma, degree=0, shift=0: 0, KERNELS, {}, "gamma=None"),
        (svm_error, KERNELS, {"vectorized": True}, "one point at a time"),
        (svm_error, KERNELS, {"x0": {"c": 1, "kernel": "rbf"}}, "lacks gamma"),
        (svm_error, KERNELS | {"gamma": (0, 1)}, {}, "two genes are called gamma"),
        (sum, list(KERNELS.values()), {}, "must be a dict"),
        (sum, [Real(0, 1, step=0.1)], {"compiled": True}, "step"),
        (sum, [(0, 1)], {"patience": 5, "noisy": True}, "patience"),
        (sum, [(0, 1)], {"objectives": {"a": "least"}}, '"min" or "max"'),
        (sum, [(0, 1)], {"objectives": {"a": "min"}, "maximize": True}, "leave out maximize"),
        (lambda x: (it for it in x), [(0, 1)], {}, "must yield"),
    ],
)
def test_what_cannot_go_together_says_why(function, space, options, cause):
    with pytest.raises(InputError, match=cause):
        minimize(function, space, **options)


@pytest.mark.parametrize("vectorized", [False, True])
def test_genes_keep_to_their_steps_under_an_equality(vectorized):
    space = [Real(0.1, 0.9, step=0.1), Real(0, 1, step=0.05), Integer(0, 9, step=3)]
    whole = LinearConstraint([1, 1, 0], 1, 1)
    result = minimize(
        lambda x: abs(x - [0.33, 0, 5]) @ [2, 0, 1],
        space,
        constraints=whole,
        evaluations=20,
        algorithm="de",
        vectorized=vectorized,
    )
    assert result.x.tolist() == [0.3, 0.7, 6] and result.success


# Early stopping

EPOCHS = 32


def training(rate, width=0.5):
    """A low rate starts slowly, and a high one ends badly."""
    for epoch in range(1, EPOCHS + 1):
        yield np.exp(-epoch * rate) + rate + (width - 0.5) ** 2


TRAINING = {"rate": Real(1e-3, 1, log=True), "width": (0, 1)}
LEAST_LOSS = (1 + np.log(EPOCHS)) / EPOCHS


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "de"}, pytest.param({"workers": 2}, marks=pytest.mark.slow)]
)
def test_hopeless_trials_are_stopped_and_the_answer_is_a_whole_one(options):
    result = minimize(training, TRAINING, evaluations=80, **options)
    trials = result.trials
    assert result.fun == list(training(**result.x))[-1] < 1.4 * LEAST_LOSS
    assert trials["epochs"].sum() < 0.7 * 80 * EPOCHS
    assert (trials["stopped_early"] == (trials["epochs"] < EPOCHS)).all()


@pytest.mark.parametrize("maximize", [False, True])
def test_a_stopped_trial_is_never_the_best_and_cleans_up(maximize):
    closed = []

    def worsening(a):
        try:
            yield from ((-1 if maximize else 1) * (a + epoch) for epoch in range(9))
        finally:
            closed.append(a)

    result = minimize(worsening, {"a": (0, 1)}, maximize=maximize, algorithm="ga", evaluations=60)
    assert result.trials["stopped_early"].any() and len(closed) == 60
    assert abs(result.fun) == result.x["a"] + 8
    again = antgpu.Optimizer({"a": (0, 1)}, maximize=maximize, earlier=result).result
    assert again.fun == result.fun


def test_early_stopping_goes_with_noise_and_with_constraints():
    def noisy(rate, width, rng):
        yield from (value + 0.01 * rng.normal() for value in training(rate, width))

    result = minimize(noisy, TRAINING, algorithm="cmaes", evaluations=300)
    assert result.success and result.fun == pytest.approx(list(training(**result.x))[-1], abs=0.01)
    result = minimize(training, TRAINING, constraints=lambda rate, width: rate - 0.05, evaluations=50)
    assert result.x["rate"] <= 0.05 and result.fun == list(training(**result.x))[-1] < 0.3


@pytest.mark.parametrize(("function", "space"), [(training, TRAINING), (svm_error, KERNELS)])
def test_a_run_that_lost_its_checkpoint_goes_on_from_its_log(function, space, tmp_path, no_pictures):
    options = {"evaluations": 90, "algorithm": "ga"}
    whole = minimize(function, space, **options)
    minimize(function, space, **options, out=tmp_path, callback=lambda row: row["evaluations"] > 15)
    early = (tmp_path / "checkpoint.npz").read_bytes()
    antgpu.resume(tmp_path, function, callback=lambda row: row["evaluations"] > 50)
    (tmp_path / "checkpoint.npz").write_bytes(early)
    resumed = antgpu.resume(tmp_path, function)
    assert pd.DataFrame(resumed.trials).equals(pd.DataFrame(whole.trials))
    assert timeless(resumed.history) == timeless(whole.history)


# Knowing when to stop


def bowl(x):
    return ((x - 1) ** 2 * np.arange(1, x.shape[-1] + 1)).sum(-1)


def test_a_convex_problem_ends_long_before_its_default_budget(tmp_path, no_pictures):
    result = minimize(bowl, [(-5, 5)] * 30, out=tmp_path)
    assert (result.stopped_by, result.convergence) == ("convergence", "converged")
    assert result.nfev < 15_000 and result.fun < 1e-10 and len(result.optima) == 1
    assert antgpu.resume(tmp_path, bowl).nfev == result.nfev
    assert antgpu.resume(tmp_path, bowl, evaluations=result.nfev + 500).nfev == result.nfev + 500


@pytest.mark.parametrize("function", [rastrigin, lambda x: 1.0, lambda x: np.floor(abs(x)).sum()])
def test_other_problems_use_it_all(function):
    assert minimize(function, [(-5, 4)] * 2).nfev == 2000


@pytest.mark.parametrize(
    "way", [{}, {"vectorized": True, "x0": np.zeros(3), "population": 16}, {"compiled": True}], ids=str
)
def test_patience_counts_evaluations_without_a_gain(way):
    function = (lambda x: 5 + abs(x[0] - 1)) if "compiled" in way else (lambda x: 5 + bowl(x))
    space = (-5, 5) if "x0" in way else [(-5, 5)] * 3
    result = minimize(function, space, patience=500, evaluations=10**5, **way)
    history = result.history
    last_gain = history["evaluations"][history["best"] <= result.fun + 1e-5][0]
    assert (result.stopped_by, result.convergence) == ("patience", "converged")
    assert 500 <= result.nfev - last_gain < 1500


def test_patience_survives_a_stop_and_is_lifted_by_a_new_limit(tmp_path, no_pictures):
    options = {"patience": 200, "algorithm": "de", "evaluations": 5000, "population": 10}
    whole = minimize(rastrigin, [(-5, 4)] * 2, **options)
    minimize(
        rastrigin,
        [(-5, 4)] * 2,
        **options,
        out=tmp_path,
        callback=lambda it: it["evaluations"] > whole.nfev - 100,
    )
    assert antgpu.resume(tmp_path, rastrigin).nfev == whole.nfev < 5000
    assert antgpu.resume(tmp_path, rastrigin, patience=400).nfev >= whole.nfev + 200


@pytest.mark.parametrize(
    ("function", "evaluations", "verdict", "words"),
    [
        (bowl, 2000, "converged", "It has converged"),
        (lambda x: np.sqrt(abs(x - 1)).sum(), 400, "improving", "still improving"),
        (lambda x: x @ x, 300, "never improved", "never improved"),
    ],
)
def test_the_message_says_how_it_stands(function, evaluations, verdict, words):
    result = minimize(function, [(-5, 5)] * 8, x0=[0] * 8, evaluations=evaluations)
    assert result.convergence == verdict and words in result.message


def test_a_slow_runaway_is_no_success():
    assert not minimize(lambda x: x.sum(1), x0=np.zeros(300), vectorized=True, evaluations=20_000).success


# What it learned


@pytest.mark.parametrize("evaluations", [40, None, 3000])
def test_importance_follows_the_shares_of_the_variance(evaluations):
    space = {"idle": (0, 1), "minor": (-1, 1), "major": (-1, 1)}
    result = minimize(lambda idle, minor, major: 2 * major**2 + minor**2, space, evaluations=evaluations)
    assert list(result.importance) == ["major", "minor", "idle"]
    assert result.importance == pytest.approx({"major": 0.8, "minor": 0.2, "idle": 0}, abs=0.08)


def test_importance_is_empty_where_nothing_can_be_said():
    assert minimize(lambda x: 1, [(0, 1)] * 2, evaluations=30).importance == {}
    assert minimize(sum, [(0, 1)] * 2, evaluations=3).importance == {}


def test_the_four_minima_of_himmelblau_are_told_apart():
    def himmelblau(x):
        return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2

    optima = minimize(himmelblau, [(-5, 5)] * 2).optima
    known = [(-3.779, -3.283), (-2.805, 3.131), (3, 2), (3.584, -1.848)]
    assert np.array(sorted(it.x.tolist() for it in optima)) == pytest.approx(np.array(known), abs=2e-3)
    assert [it.fun for it in optima] == [himmelblau(it.x) for it in optima] == sorted(it.fun for it in optima)


@pytest.mark.parametrize("function", [lambda x: abs(x - 1).max(), lambda x: (x[0] + x[1] - 1) ** 2])
def test_a_convex_function_has_one_minimum(function):
    assert len(minimize(function, [(-5, 5)] * 4, evaluations=6000).optima) == 1


def test_too_many_trials_are_thinned_and_keep_the_best(monkeypatch):
    monkeypatch.setattr("antgpu.functions.trials.MOST_NUMBERS", 2000)
    monkeypatch.setattr("antgpu.functions.trials.MOST_LOOSE_ROWS", 50)
    result = minimize(rastrigin, [(-5, 4)] * 2, algorithm="de", evaluations=1000)
    assert len(result.trials) < 300 and result.trials["value"].min() == result.fun


def test_the_report_opens_with_the_best_point_and_what_to_do(cli):
    space = {"<b>": (0, 1), **KERNELS}
    minimize(lambda **genes: -genes.pop("<b>") + svm_error(**genes), space, evaluations=40, out="run")
    assert cli("report", "run").returncode == 0
    page = Path("run/report.html").read_text()
    titles = ["The best point", "What to do next", "The value against each gene", "Which genes matter"]
    assert sorted(titles, key=lambda title: page.index(f"<h2>{title}")) == titles
    assert "At a bound: &lt;b&gt; (upper, 1)" in page and "<b>" not in page


# Many objectives


def test_objectives_have_names_and_directions_and_weights_pick_a_point(cli):
    objectives = {"cost": "min", "life": "max"}
    result = minimize(
        lambda size: {"life": 100 * size, "cost": size}, {"size": (0, 1)}, objectives=objectives, out="run"
    )
    front = result.front
    assert front.names == ["cost", "life"] and front.fun[:, 1] == pytest.approx(
        100 * np.sort(front.fun[:, 0])
    )
    picks = front.pick(cost=2, life=1), front.pick(2, 1), front.pick(life=1), front.pick()
    assert [it.x["size"] for it in picks] == pytest.approx([1 / 3, 1 / 3, 1, 0.5], abs=0.02)
    table = pd.read_csv("run/results.csv")
    assert (
        table[table.chosen == "yes"].life.tolist() == pytest.approx([result.fun[1]])
        and picks[3].x == result.x
    )
    with pytest.raises(InputError, match="did you mean 'life'"):
        front.pick(live=1)
    assert cli("report", "run").returncode == 0 and 'class="champion"' in Path("run/report.html").read_text()


@pytest.mark.parametrize("way", [{}, {"like": np.zeros(1), "population": 100}], ids=["host", "resident"])
def test_five_objectives_converge_and_spread(way):
    from moocore import hypervolume

    def dtlz2(x):
        angles = np.pi / 2 * x[:, :4]
        cosines = np.cumprod(np.column_stack([np.ones(len(x)), np.cos(angles)]), axis=1)
        values = (
            (1 + ((x[:, 4:] - 0.5) ** 2).sum(axis=1))[:, None]
            * cosines
            * np.column_stack([np.sin(angles), np.ones(len(x))])
        )
        return values * [1, 10, 100, 1, -1]

    objectives = dict.fromkeys("abcd", "min") | {"e": "max"}
    front = minimize(
        dtlz2, [(0, 1)] * 10, objectives=objectives, vectorized=True, evaluations=15_000, **way
    ).front
    assert hypervolume(front.fun / [1, 10, 100, 1, -1], ref=[1.1] * 5) > 1.23


def test_a_few_experiments_with_two_objectives_find_the_front():
    def errors(x):
        return bowl(x), bowl(x + 2)

    by_model, by_evolution = (
        minimize(errors, [(-5, 5)] * 3, objectives=2, evaluations=40, algorithm=it)
        .front.fun.sum(axis=1)
        .min()
        for it in ("auto", "nsga2")
    )
    assert by_model < min(14, by_evolution)
