"""Results that a search did not ask for: told, given as `earlier`, or kept in a table for `suggest`."""

import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ANTGPU, timeless
from scipy.optimize import LinearConstraint

import antgpu
from antgpu import Choice, InputError, InputWarning, Integer, Permutation, Real, minimize

SPACE = {"a": (-50, 50), "b": (-50, 50)}
ALGORITHMS = ["auto", "cmaes", "nes", "de", "ga", "nsga2", "paper-ga"]


def needle(a, b):
    """Flat, but for a bowl that no short search finds by itself."""
    return min(9.0, (a - 31) ** 2 + (b + 17) ** 2)


def results_of(function, points):
    return [point | {"value": function(**point)} for point in points]


NEAR = results_of(needle, [{"a": 31.1 + da, "b": -17.3 + db} for da in (-1, 1) for db in (-1, 1)])
BEST_NEAR = min(row["value"] for row in NEAR)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_learns_from_earlier_results_and_repeats_none(algorithm):
    calls = []
    result = minimize(
        lambda a, b: calls.append((a, b)) or needle(a, b),
        SPACE,
        earlier=NEAR,
        algorithm=algorithm,
        evaluations=300,
    )
    assert len(calls) == result.nfev == 300 and len(result.trials) == 304
    assert not {(row["a"], row["b"]) for row in NEAR} & set(calls)
    assert result.fun == needle(**result.x) < BEST_NEAR


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_result_that_is_told_in_the_middle_is_followed(algorithm):
    optimizer = antgpu.Optimizer(SPACE, algorithm=algorithm, evaluations=400)
    while points := optimizer.ask():
        optimizer.tell(points, [needle(**it) for it in points])
        if 30 <= optimizer.result.nfev < 30 + len(points):
            optimizer.tell(pd.DataFrame(NEAR)[["a", "b"]], pd.DataFrame(NEAR)["value"])
    assert optimizer.result.fun < BEST_NEAR and optimizer.result.nfev == 404


def test_an_earlier_point_that_stays_the_best_is_returned_as_it_was_given():
    earlier = [{"a": 0.1 + 0.2, "b": 1 / 3, "value": -1}]
    result = minimize(needle, SPACE, earlier=earlier, evaluations=20)
    assert (result.x, result.fun, result.convergence) == ({"a": 0.1 + 0.2, "b": 1 / 3}, -1, "never improved")


def test_the_settings_that_were_really_run_stand_for_the_pending_point(tmp_path):
    optimizer = antgpu.Optimizer(SPACE, evaluations=25)
    told = []
    while points := optimizer.ask(3):
        run = [{name: round(value) for name, value in point.items()} for point in points]
        optimizer.tell(run, [(it["a"] - 7) ** 2 + it["b"] ** 2 for it in run])
        told += run
        optimizer.save(tmp_path / "search.npz")
        optimizer = antgpu.Optimizer.load(tmp_path / "search.npz")
    result = optimizer.result
    assert optimizer.done and not optimizer.pending and result.nfev == 25
    assert sorted(result.trials[["a", "b"]].tolist()) == sorted((it["a"], it["b"]) for it in told)
    assert result.x in told and result.fun == (result.x["a"] - 7) ** 2 + result.x["b"] ** 2 <= 2


def test_repeats_rank_by_their_mean():
    optimizer = antgpu.Optimizer(SPACE)
    lucky, steady = {"a": 1, "b": 1}, {"a": 20, "b": 20}
    optimizer.tell([lucky, steady], [0, 2])
    assert optimizer.result.x == lucky
    optimizer.tell([lucky, lucky], [6, None])
    assert (optimizer.result.x, optimizer.result.fun) == (steady, 2)
    assert len(optimizer.result.trials) == 4 and optimizer.ask()


def test_a_point_outside_the_space_is_named_and_nothing_is_taken():
    optimizer = antgpu.Optimizer(SPACE)
    with pytest.raises(InputError, match="point 2: b: 51 is outside"):
        optimizer.tell([{"a": 0, "b": 0}, {"a": 0, "b": 51}], [1, 2])
    assert len(optimizer.result.trials) == 0
    rows = [*NEAR, {"a": 60, "b": 0, "value": 1}, {"a": 0, "b": -70, "value": 1}]
    with pytest.raises(InputError, match=r"line 6: a: 60.* Lines 6, 7 are all outside"):
        minimize(needle, SPACE, earlier=rows)


def test_earlier_results_are_judged_by_the_present_constraints():
    earlier = [{"x0": 0, "x1": 0, "value": 0}, {"x0": 2, "x1": 2, "value": 8}]
    for constraint in (lambda x: 2 - x.sum()), LinearConstraint([1, 1], 2, np.inf):
        result = minimize(
            lambda x: x @ x, [(-5, 5)] * 2, constraints=constraint, earlier=earlier, evaluations=300
        )
        assert result.success and result.fun == pytest.approx(2, abs=1e-3)


def test_a_front_keeps_earlier_results():
    earlier = [{"x0": 0.5, "cost": -1, "life": 9}]
    objectives = {"cost": "min", "life": "max"}
    result = minimize(
        lambda x: (x[0], x[0]), [(0, 1)], objectives=objectives, earlier=earlier, evaluations=300
    )
    assert result.front.fun.tolist() == [[-1, 9]]


EVERY_KIND = {
    "rate": Real(1e-4, 1, log=True),
    "size": Integer(10, 90, step=20),
    "order": Permutation([2, 0, 1]),
    "flag": Choice([True, False, None]),
    "kind": Choice({"=plain": {}, len: {"depth": Real(0, 1, step=0.1)}, (1, 2): {"depth": Integer(3, 9)}}),
}


def every_kind(rate, size, order, flag, kind, depth=0):
    return np.log10(rate) ** 2 + size + order[0] + (flag is None) + (kind is len) + depth


def test_a_result_its_table_and_its_folder_are_read_alike(tmp_path, no_pictures):
    first = minimize(every_kind, EVERY_KIND, evaluations=40, algorithm="ga", out=tmp_path / "first")
    frame = pd.DataFrame(first.trials)
    frame.to_csv(tmp_path / "frame.csv")
    sources = first, first.trials, frame, tmp_path / "frame.csv", tmp_path / "first"
    for source in sources:
        result = antgpu.Optimizer(EVERY_KIND, earlier=source).result
        assert (result.x, result.fun) == (first.x, first.fun)
        assert pd.DataFrame(result.trials).drop(columns="evaluation").equals(frame.drop(columns="evaluation"))


def test_earlier_results_outlive_a_stop_and_pass_on_to_the_next_run(tmp_path, no_pictures):
    options = {"earlier": NEAR, "evaluations": 120, "algorithm": "de"}
    whole = minimize(needle, SPACE, **options)
    minimize(needle, SPACE, **options, out=tmp_path / "run", callback=lambda row: row["evaluations"] > 30)
    resumed = antgpu.resume(tmp_path / "run", needle)
    assert timeless(resumed.history) == timeless(whole.history)
    assert resumed.trials.tolist() == whole.trials.tolist()
    assert len(antgpu.Optimizer(SPACE, earlier=tmp_path / "run").result.trials) == 124
    (tmp_path / "run/checkpoint.npz").unlink()
    assert antgpu.resume(tmp_path / "run", needle).trials.tolist() == whole.trials.tolist()


def test_a_folder_gives_no_forgotten_values_and_names_rows_outside_a_narrower_space(tmp_path, no_pictures):
    options = {"algorithm": "de", "evaluations": 40}
    minimize(lambda a, b: a - 100, SPACE, out=tmp_path, **options)
    antgpu.resume(tmp_path, lambda a, b: a, force=True, evaluations=80)
    with pytest.warns(InputWarning, match="outside its bounds.*left out"):
        result = antgpu.Optimizer({"a": (-50, 0), "b": (-50, 50)}, earlier=tmp_path).result
    assert result.fun == result.x["a"]
    with pytest.warns(InputWarning, match="looked for the lowest"):
        antgpu.Optimizer(SPACE, earlier=tmp_path, maximize=True)


def test_earlier_results_keep_their_violations_whatever_constraints_come_later():
    first = antgpu.Optimizer(SPACE)
    first.tell([{"a": 0, "b": 0}, {"a": 1, "b": 1}], [0, 5], [[3], [-1]])
    optimizer = antgpu.Optimizer(SPACE, earlier=first.result, algorithm="de", evaluations=400)
    for _ in range(3):
        points = optimizer.ask()
        optimizer.tell(points, [9] * len(points), [[-1, -1]] * len(points))
    assert (optimizer.result.fun, optimizer.result.failed) == (5, 0)


def test_a_repeat_in_an_unfinished_batch_is_averaged_and_columns_go_by_name():
    optimizer = antgpu.Optimizer(SPACE, evaluations=40)
    _, one, other, _ = optimizer.ask(4)
    optimizer.tell([one, one, other], [0, 10, 3])
    assert optimizer.result.fun == 3
    optimizer = antgpu.Optimizer(SPACE, objectives={"cost": "min", "life": "max"})
    optimizer.tell([one, other], pd.DataFrame({"life": [100, 10], "cost": [1, 5]}))
    assert optimizer.result.front.fun.tolist() == [[1, 100]]


def test_a_row_with_no_value_is_named():
    with pytest.warns(InputWarning, match="no value is left out: line 6"):
        antgpu.Optimizer(SPACE, earlier=[*NEAR, {"a": 0, "b": 0, "value": None}])


# suggest

STUDY = """
objectives = { yield = "max" }
[space]
temperature = { low = 20, high = 90, step = 2.5 }
dose = { low = 0.01, high = 10, log = true }
solvent = { choices = ["water", "ethanol"] }
"""


def chemistry(temperature, dose, solvent):
    return 90 - (temperature - 65) ** 2 / 40 - 8 * np.log10(dose) ** 2 - 10 * (solvent == "water")


@pytest.fixture
def suggest(cli):
    Path("study.toml").write_text(STUDY)

    def run(table, *flags):
        Path("results.csv").write_text(table)
        return cli("suggest", "study.toml", "results.csv", *flags)

    return run


def test_a_campaign_in_a_table_finds_the_best_on_its_steps(suggest):
    table = ""
    for _ in range(6):
        done = suggest(table, "--count", 4)
        rows = list(csv.reader(io.StringIO(done.stdout)))
        if not table:
            assert rows.pop(0) == ["temperature", "dose", "solvent", "yield"]
            table = "temperature,dose,solvent,yield\n"
        assert len(rows) == 4 and all(float(row[0]) % 2.5 == 0 and len(row[1]) < 9 for row in rows)
        table += "".join(f"{t},{d},{s},{chemistry(float(t), float(d), s):.2f}\n" for t, d, s, _ in rows)
    report = json.loads(suggest(table, "--json").stdout)
    assert report["results"] == 24 and report["best"]["fun"] > 89


def test_rows_suit_the_table_and_keep_away_from_pending_ones(suggest):
    table = "Lab book\n\nNo;Yield (%);Solvent;Temperature [°C];Dose;Note\n"
    table += "1;51,5;Water;41,3;0,5;ok\n2;failed;water;90;9;\n"
    seen = set()
    for pending in range(0, 12, 3):
        done = suggest(table, "--count", 3)
        assert (
            f"2 results (1 failed), and {pending} pending. The best so far is 51.5, at temperature = 41.3"
            in done.stderr
        )
        for row in csv.reader(io.StringIO(done.stdout), delimiter=";"):
            assert [bool(cell) for cell in row] == [False, False, True, True, True, False]
            assert "." not in row[4] and tuple(row) not in seen
            seen.add(tuple(row))
        table += done.stdout


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("temperature,dose,solvent,yield\n95,1,water,3\n", "line 2: temperature: 95.0 is outside"),
        ("temperature,dose,solvent,yield\n25,1,oil,3\n", "line 2: solvent: 'oil' is not one of"),
        ("temperature,dose,solvent,yield\n25,,water,3\n", "line 2: dose: it is missing"),
        ("temperature,dose,solvent,yield\n25,1,water,#REF!\n", "line 2: the yield is #REF!"),
        ("temperature,dose,solvent,yield\n25,1,water,<3\n", "'<3', not a number"),
        ("temperature,dose,solvent,result\n", "no column 'yield'"),
        ("temprature,dose,solvent,yield\n", "did you mean 'temprature'"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(suggest, table, cause):
    done = suggest(table)
    assert done.returncode == 2 and cause in done.stderr and not done.stdout


def test_suggestions_meet_the_studys_constraints(suggest):
    Path("rules.py").write_text(
        "def boils(temperature, dose, solvent):\n    return temperature * dose - 30\n"
    )
    Path("study.toml").write_text('constraints = "rules.py:boils"\n' + STUDY)
    points = json.loads(suggest("", "--count", 8, "--json").stdout)["suggestions"]
    assert len(points) == 8 and all(it["temperature"] * it["dose"] <= 30 for it in points)


def test_a_space_that_has_run_out_says_so(suggest):
    Path("study.toml").write_text("[space]\nn = { low = 1, high = 2, integer = true }\n")
    done = suggest("n,value\n1,5\n2,\n")
    assert done.returncode == 3 and not done.stdout and "no further point" in done.stderr


@pytest.mark.slow
def test_rows_can_be_added_to_a_file_that_lacks_its_last_line_break(suggest):
    suggest("temperature,dose,solvent,yield\n25,1,water,3")
    with Path("results.csv").open("a") as table:
        subprocess.run(
            [*ANTGPU, "suggest", "study.toml", "results.csv", "--count", "2"], stdout=table, check=True
        )
    assert pd.read_csv("results.csv")["yield"].fillna(0).tolist() == [3, 0, 0]
