"""`illuminate`, on functions whose maps are known."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from helpers import timeless
from scipy.optimize import LinearConstraint, NonlinearConstraint
from standin import arrays

import antgpu
from antgpu import Choice, InputError, InputWarning, Integer, Permutation, illuminate
from antgpu.engine.arrays import on_host
from antgpu.engine.cells import cells_for, located

SPACE = [(-1, 1)] * 4
MAP = {"measures": [(-1, 1)] * 2, "cells": (5, 4), "population": 96}
BOWL = "def bowl(x):\n    return (x[0] - 0.1) ** 2 + x[1] ** 2 + (x[2] - 0.5) ** 2 + x[3] ** 2, x[0], x[1]\n"


def bowl(x):
    return (x[0] - 0.1) ** 2 + x[1] ** 2 + (x[2] - 0.5) ** 2 + x[3] ** 2, x[0], x[1]


def bowls(x):
    return np.column_stack(
        [(x[:, 0] - 0.1) ** 2 + x[:, 1] ** 2 + (x[:, 2] - 0.5) ** 2 + x[:, 3] ** 2, x[:, :2]]
    )


def small_third(x):
    return x[2] - 0.25


WAYS = {
    "plain": (bowl, {}, small_third),
    "vectorized": (bowls, {"vectorized": True}, lambda x: x[:, 2] - 0.25),
    "arrays": (bowls, {"vectorized": True, "like": np.zeros(4)}, lambda x: x[:, 2] - 0.25),
    "compiled": (bowl, {"compiled": True}, small_third),
}


def run(way, constrained=False, **options):
    function, own, constraint = WAYS[way]
    own = own | ({"constraints": constraint} if constrained else {})
    return illuminate(function, SPACE, **{"evaluations": 1000} | MAP | own | options)


def contents(archive):
    return [
        np.asarray(it).tolist() for it in (on_host(archive.x), archive.fun, archive.measures, archive.cells)
    ]


def least_in(cells):
    """Of the bowl, by its first two genes."""
    low = -1 + cells * (0.4, 0.5)
    nearest = np.clip((0.1, 0), low, low + np.array([0.4, 0.5]))
    return ((nearest - (0.1, 0)) ** 2).sum(axis=1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("constrained", "rest"), [(False, 0), (True, 0.25**2)])
def test_each_cell_gets_its_own_optimum(way, constrained, rest):
    archive = run(way, constrained, evaluations=20_000)
    assert (archive.coverage, archive.nfev, archive.failed, archive.outside) == (1, 20_000, 0, 0)
    excess = archive.fun - least_in(archive.cells) - rest
    assert excess.min() > -1e-12 and excess.mean() < 0.01
    assert np.allclose(bowls(archive.x), np.column_stack([archive.fun, archive.measures]), rtol=1e-12)
    assert (np.minimum((archive.measures + 1) // (0.4, 0.5), (4, 3)) == archive.cells).all()


def test_maximizing_is_minimizing_the_negative():
    highest = illuminate(lambda x: (-bowl(x)[0], x[:2]), SPACE, **MAP, evaluations=500, maximize=True)
    lowest = run("plain", evaluations=500)
    assert (highest.fun == -lowest.fun).all() and highest.best.cell == lowest.best.cell
    assert (highest.history["best"] == -lowest.history["best"]).all()


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda x: {"b": x[1], "value": bowl(x)[0], "a": x[0]}, {}),
        (lambda x: (bowls(x)[:, 0], x[:, :2]), {"vectorized": True}),
        (lambda x: tuple(bowls(x).T), {"vectorized": True}),
        (lambda x: pd.Series([bowl(x)[0], x[1], x[0]], ["cost", "b", "a"]), {}),
        (lambda x: [bowl(x)[0], [x[0], x[1]]], {}),
        (lambda x: pd.DataFrame(bowls(x), columns=["value", "a", "b"]).iloc[:, ::-1], {"vectorized": True}),
        (lambda x: (bowls(x)[:, 0].tolist(), x[:, :2].tolist()), {"vectorized": True}),
        (lambda x: (bowls(x)[:, :1], x[:, :2]), {"vectorized": True}),
        (bowl, {"workers": 2}),
    ],
)
def test_the_ways_to_return_a_value_and_its_measures(function, options):
    named = MAP | {"measures": {"a": (-1, 1), "b": (-1, 1)}, "evaluations": 250}
    found = illuminate(function, SPACE, **named, **options)
    assert contents(found)[0] == contents(run("plain", evaluations=250))[0] and found.names == ["a", "b"]


def test_the_nearest_elite_counts_in_shares_of_the_ranges():
    archive = illuminate(
        lambda x: (0.0, x[0], 1000 * x[1]), SPACE, measures=[(-1, 1), (-1000, 1000)], cells=9
    )
    elite = archive.nearest((0.9, -900))
    assert elite.cell == (8, 0) and elite.measures == (elite.x[0], 1000 * elite.x[1])
    assert archive.nearest({"measure_2": -900, "measure_1": 0.9}).cell == elite.cell
    with pytest.raises(InputError, match="2 numbers"):
        archive.nearest(1)


def test_of_equal_values_the_first_stays():
    points = []
    archive = illuminate(lambda x: points.append(x) or (1.0, x[0]), SPACE, measures=[(-1, 1)], cells=2)
    assert archive.x.tolist() == [next(x for x in points if (x[0] >= 0) == side).tolist() for side in (0, 1)]


def test_genes_of_every_kind(tmp_path, no_pictures):
    def tour(order, kind, count, share):
        return (
            sum(abs(item - turn) for turn, item in enumerate(order)) + (kind != "b") + share,
            order[0],
            count,
        )

    space = {
        "order": Permutation(5),
        "kind": Choice(["a", "b", "=c"]),
        "count": Integer(0, 2),
        "share": (0, 1),
    }
    measures = {"first": (-0.5, 4.5), "count": (-0.5, 2.5)}
    archive = illuminate(tour, space, measures=measures, cells=(5, 3), evaluations=15_000, out=tmp_path)
    assert archive.fun == pytest.approx(2 * archive.cells[:, 0], abs=0.02) and archive.coverage == 1
    assert [tour(**x)[0] for x in archive.x] == archive.fun.tolist()
    table = pd.read_csv(tmp_path / "archive.csv")
    assert (table["count"] == table.gene_count).all() and set(table.kind) == {"b"}


def test_a_space_with_no_numbers():
    archive = illuminate(lambda x: (x[0][1], x[0][0]), [Permutation(4)], measures=[(0, 4)], cells=4)
    assert archive.fun.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("way", ["plain", "vectorized", "compiled"])
def test_the_function_is_called_only_where_a_linear_constraint_holds(way):
    archive = run(way, constraints=LinearConstraint([0, 0, 1, 1], 1, 1), evaluations=4000)
    assert archive.x[:, 2:].sum(axis=1) == pytest.approx(1) and archive.failed == 0
    assert archive.fun - least_in(archive.cells) == pytest.approx(0.125, abs=0.1)


def test_constraints_that_nothing_keeps_give_no_usable_map():
    never = NonlinearConstraint(lambda x: x[0] ** 2, 4, 4)
    for constraint, ending in (lambda x: 1.0, "evaluations"), (never, "exhaustion"):
        with pytest.warns(InputWarning, match="no cell is filled"):
            archive = run("plain", constraints=constraint, population=4, evaluations=40)
        assert (archive.usable, archive.stopped_by, archive.x.shape) == (False, ending, (0, 4))


def spoilt(x):
    return x[2] ** 2, math.nan if x[0] < -0.6 else x[0], 2 * x[1]


@pytest.mark.parametrize("compiled", [False, True])
def test_failures_and_outsiders_are_counted_and_in_no_cell(compiled):
    calls = []
    function = spoilt if compiled else lambda x: calls.append(spoilt(x)) or calls[-1]
    with pytest.warns(InputWarning):
        archive = illuminate(function, SPACE, **MAP, evaluations=1000, compiled=compiled)
    assert archive.coverage == 0.8 and np.abs(archive.measures).max() <= 1 + 1e-6
    assert archive.failed > 0 and archive.outside > 0
    if calls:
        assert archive.failed == sum(math.isnan(it[1]) for it in calls)
        assert archive.outside == sum(not math.isnan(it[1]) and abs(it[2]) > 1 + 2e-7 for it in calls)


@pytest.mark.filterwarnings("ignore::antgpu.InputWarning")
def test_the_search_is_led_into_ranges_that_no_first_point_reaches():
    archive = illuminate(
        lambda x: (0.0, x.sum()), [(0, 1)] * 20, measures=[(17, 18)], cells=5, evaluations=5000
    )
    assert archive.coverage == 1


@pytest.mark.filterwarnings("ignore::antgpu.InputWarning")
@pytest.mark.parametrize("way", ["plain", "vectorized", "arrays"])
def test_an_exception_that_is_skipped_costs_only_its_own_point(way):
    function, options, _ = WAYS[way]

    def fragile(x):
        if (x[..., 0] > 0.6).any():
            raise ZeroDivisionError
        return function(x)

    assert illuminate(fragile, SPACE, **MAP, **options, evaluations=600, on_error="skip").coverage == 0.8
    with pytest.raises(ZeroDivisionError):
        illuminate(fragile, SPACE, **MAP, **options)


def test_a_function_that_stops_working_is_no_success():
    calls = iter(range(10**6))
    with pytest.warns(InputWarning) as warnings:
        archive = illuminate(lambda x: bowl(x) if next(calls) < 200 else math.nan, SPACE, **MAP)
    assert (archive.usable, archive.stopped_by) == (False, "outage") and "stopped" in str(warnings[0].message)


def test_beyond_three_measures_each_elite_is_at_its_nearest_centroid():
    archive = illuminate(lambda x: (x @ x, *x), SPACE, measures=SPACE, cells=40)
    cells = cells_for(SPACE, [40], range(4))
    gaps = np.linalg.norm(archive.measures[:, None] - archive.centroids, axis=2)
    assert archive.coverage == 1 and gaps.argmin(axis=1).tolist() == archive.cells[:, 0].tolist()
    assert located(cells, np.full((1, 4), 1.1)).tolist() == [-1]


@pytest.mark.parametrize("way", WAYS)
def test_a_resumed_run_gives_the_unbroken_map(way, tmp_path, no_pictures):
    first = run(way, evaluations=450, out=tmp_path)
    function = WAYS[way][0]
    assert contents(antgpu.resume(tmp_path, function)) == contents(first)
    resumed, unbroken = antgpu.resume(tmp_path, function, evaluations=1000), run(way)
    assert contents(resumed) == contents(unbroken) and timeless(resumed.history) == timeless(unbroken.history)


def test_ctrl_c_gives_the_map_so_far_and_loses_no_evaluation(tmp_path, no_pictures):
    calls = iter(range(10**6))

    def interrupted(x):
        if next(calls) == 130:
            raise KeyboardInterrupt
        return bowl(x)

    stopped = illuminate(interrupted, SPACE, **MAP, evaluations=1000, out=tmp_path)
    assert stopped.stopped_by == "interrupt" and contents(stopped) == contents(run("plain", evaluations=130))
    assert contents(antgpu.resume(tmp_path, bowl)) == contents(run("plain"))


def test_another_function_is_refused_or_has_every_elite_evaluated_again(tmp_path, no_pictures):
    def raised(x):
        return bowl(x)[0] + 5 * (-0.6 < x[0] < -0.2 and x[1] > 0.5), x[0], x[1]

    first = run("plain", out=tmp_path)
    with pytest.raises(InputError, match="1 of its elites"):
        antgpu.resume(tmp_path, raised)
    with pytest.raises(InputError, match="left as it was"):
        antgpu.resume(tmp_path, lambda x: math.nan, force=True)
    forced = antgpu.resume(tmp_path, raised, force=True)
    assert (forced.fun - first.fun).tolist() == pytest.approx(
        [5 * (it == [1, 3]) for it in first.cells.tolist()]
    )
    assert contents(antgpu.resume(tmp_path, raised)) == contents(forced) and forced.nfev == 1000
    assert antgpu.resume(tmp_path, raised, evaluations=2000).fun.mean() < forced.fun.mean()


def test_a_count_on_a_cells_edge_is_in_that_cell():
    archive = illuminate(lambda x: (0.0, x[0]), [Integer(0, 21)], measures=[(0, 22)], cells=22)
    assert archive.cells[:, 0].tolist() == archive.measures[:, 0].tolist() == list(range(22))


def test_a_tensor_comes_back_as_one():
    torch = pytest.importorskip("torch")

    def weights(x):
        return (x["w"] ** 2).sum(dim=(1, 2)), x["w"][:, 0, 0]

    archive = illuminate(weights, x0={"w": torch.zeros(2, 3)}, measures=[(-9, 9)], cells=3, vectorized=True)
    assert archive.x["w"].shape[1:] == (2, 3) and weights(archive.x)[0].tolist() == archive.fun.tolist()
    assert archive.best.fun == 0 and archive.best.x["w"].shape == (2, 3)


def test_a_gpu_gives_the_same_bits(cuda):
    on_gpu, on_cpu = (run("compiled", True, backend=name, evaluations=500) for name in ("cuda", "serial"))
    assert contents(on_gpu) == contents(on_cpu) and on_gpu.backend == "cuda"


def bowl_and_its_genes(x):
    return x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + x[3] * x[3], x[0], x[1], x[2], x[3]


@pytest.mark.slow
def test_a_gpu_finds_the_same_centroids(cuda):
    options = {"measures": [(-0.8, 0.8)] * 4, "cells": 20, "compiled": True, "evaluations": 256}
    on_gpu, on_cpu = (
        illuminate(bowl_and_its_genes, [(-1, 1)] * 4, backend=name, **options) for name in ("cuda", "serial")
    )
    assert contents(on_gpu) == contents(on_cpu) and on_gpu.backend == "cuda" and len(on_gpu) > 10


@pytest.mark.slow
def test_arrays_on_a_gpu_give_the_same_map(stand_in):
    stand_in()
    options = MAP | {"vectorized": True, "evaluations": 500}
    start = np.zeros(4, np.float32)
    on_gpu = illuminate(lambda x: arrays.run(bowls, x), (-1, 1), x0=arrays.asarray(start), **options)
    assert on_gpu.backend == "cuda"
    assert contents(on_gpu) == contents(illuminate(bowls, (-1, 1), x0=start, **options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measures": None}, "needs measures"),
        ({"measures": [(1, 1), (0, 1)]}, "low below high"),
        ({"measures": (0, 1)}, "finite range"),
        ({"measures": [(0, 1)], "cells": 3}, "gave 3 for a point, and must give 2"),
        ({"measures": [(0, 1)], "cells": 3, "compiled": True}, "must give 2"),
        ({"cells": (2, 3, 4)}, "3 numbers, for 2 measures"),
        ({"cells": 10**5}, "at most 1,000,000 cells"),
        ({"cells": 0}, "cells must"),
        ({"noisy": True}, "unknown option"),
        ({"backend": "cuda"}, "cannot run on a GPU"),
    ],
)
def test_what_cannot_be_mapped(options, cause):
    with pytest.raises(InputError, match=cause):
        run("plain", **options)


def test_a_study_with_measures_runs_from_the_command_line_and_its_map_can_be_clicked(cli, tmp_path, browser):
    (tmp_path / "model.py").write_text(BOWL)
    study = 'function = "model.py:bowl"\ncells = [5, 4]\nspace = [[-1, 1], [-1, 1], [-1, 1], [-1, 1]]\n'
    (tmp_path / "study.toml").write_text(
        study + '[measures]\n"<b>$a$" = [-1, 1]\n"=b" = { low = -1, high = 1 }\n'
    )
    done = cli("minimize", "study.toml", "--evaluations", 500, "--out", "a", "--json")
    assert (done.returncode, json.loads(done.stdout)["archive"]["filled"]) == (0, 20)
    assert cli("illuminate", "study.toml", "--cells", "2x2", "--out", "b").returncode == 0
    assert cli("resume", "a", "--evaluations", 900).returncode == cli("report", "a").returncode == 0
    assert cli("report", "a", "b", "--out", "both").returncode == 0
    table = pd.read_csv("a/archive.csv")
    assert table.columns.tolist() == ["cell_1", "cell_2", "value", "<b>$a$", "'=b", "x0", "x1", "x2", "x3"]
    browser.get((tmp_path / "a/report.html").as_uri())
    browser.find_element("css selector", '[data-cell="4,0"]').click()
    shown = browser.find_element("css selector", ".elite-map").text
    value = table.set_index(["cell_1", "cell_2"]).value[4, 0]
    assert "Cell 4,0" in shown and f"{value:.5g}" in shown and "<b>$a$" in shown
