"""Minimizations that crash, hang, are cut off or are resumed with another function."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import ANTGPU
from scipy.optimize import LinearConstraint

import antgpu
from antgpu import InputError, minimize
from antgpu.functions.fingerprint import fingerprint

BOX = [(-5, 5)] * 3


def bowl(x):
    return float(((x - 1) ** 2).sum())


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch, no_pictures):
    monkeypatch.chdir(tmp_path)


def study(code, *lines):
    Path("model.py").write_text(code)
    Path("study.toml").write_text("\n".join([*lines, "[space]", "x = { low = -5, high = 5 }"]))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# Another function


def shifted(x, centre, floor):
    return (x[0] - centre) ** 2 + floor


@pytest.mark.parametrize("compiled", [False, True])
def test_other_args_are_refused_unless_forced_and_then_no_old_value_stays(compiled):
    minimize(shifted, [(-5, 5)], args=(1, 0), algorithm="de", evaluations=100, out="a", compiled=compiled)
    before = {path: path.read_bytes() for path in Path("a").iterdir()}
    with pytest.raises(InputError, match="force=True"):
        antgpu.resume("a", shifted, args=(1.5, 10), evaluations=2000)
    assert {path: path.read_bytes() for path in Path("a").iterdir()} == before
    forced = antgpu.resume("a", shifted, args=(1.5, 10), evaluations=2000, force=True)
    assert forced.fun == shifted(forced.x, 1.5, 10) < 10.25 and forced.nfev == 2000


def test_an_edit_that_agrees_costs_one_evaluation_and_changes_nothing():
    calls = []
    first = minimize(bowl, BOX, evaluations=200, out="a", callback=lambda row: row["evaluations"] > 50)
    resumed = antgpu.resume("a", lambda x: calls.append(x) or bowl(x))
    assert resumed.x.tolist() == minimize(bowl, BOX, evaluations=200).x.tolist()
    assert len(calls) == 200 - first.nfev + 1


@pytest.mark.parametrize(
    "rule", [lambda lowest: LinearConstraint([1, 0, 0], lowest), lambda lowest: lambda x: lowest - x[0]]
)
def test_a_constraint_that_the_best_point_breaks_is_refused(rule):
    minimize(bowl, BOX, constraints=rule(0), evaluations=100, out="a")
    with pytest.raises(InputError, match="constraint"):
        antgpu.resume("a", bowl, constraints=rule(2))
    forced = antgpu.resume("a", bowl, constraints=rule(2), force=True, evaluations=400)
    assert forced.x == pytest.approx([2, 1, 1], abs=1e-3)


@pytest.mark.parametrize(
    "rule", [lambda lowest: LinearConstraint([1, 0, 0], lowest), lambda lowest: lambda x: lowest - x[0]]
)
def test_a_loosened_constraint_is_refused(rule):
    minimize(bowl, BOX, constraints=rule(2), evaluations=100, out="a")
    with pytest.raises(InputError, match="constraint"):
        antgpu.resume("a", bowl, constraints=rule(0), evaluations=200)


def test_a_large_constant_hides_no_change():
    minimize(shifted, [(-5, 5)], args=(1, 1e9), evaluations=100, out="a")
    with pytest.raises(InputError, match="another function"):
        antgpu.resume("a", shifted, args=(3, 1e9))


def test_a_change_at_one_end_of_a_front_is_refused():
    minimize(lambda x: (x[0], 1 - x[0]), [(0, 1)], objectives=2, evaluations=300, out="a")
    with pytest.raises(InputError, match="another function"):
        antgpu.resume("a", lambda x: (x[0], max(0.2, 1 - x[0])))


def test_force_forgets_what_no_hash_can_see_and_needs_a_budget():
    def from_a_file(x):
        return shifted(x, *json.loads(Path("data.json").read_text()))

    Path("data.json").write_text("[1, 0]")
    minimize(from_a_file, [(-5, 5)], evaluations=100, out="a")
    Path("data.json").write_text("[2, 10]")
    with pytest.raises(InputError, match="no budget left"):
        antgpu.resume("a", from_a_file, force=True)
    forced = antgpu.resume("a", from_a_file, force=True, evaluations=200)
    assert forced.x == pytest.approx([2], abs=1e-4)
    assert pd.read_csv("a/history.csv").best.min() == pytest.approx(10)


def test_a_module_that_the_function_imports_as_it_runs_may_have_changed():
    def late(x):
        import not_imported_yet

        return not_imported_yet.f(x)

    assert fingerprint(late) == ""


def test_noise_is_told_from_a_change():
    minimize(lambda x, rng: bowl(x) + rng.normal(), BOX, noisy=True, evaluations=400, out="a")
    with pytest.raises(InputError, match="another function"):
        antgpu.resume("a", lambda x, rng: bowl(x) + rng.normal(50))
    assert antgpu.resume("a", lambda x, rng: rng.normal(bowl(x))).success


def test_a_fingerprint_sees_helpers_globals_objects_and_data():
    def of(source):
        scope = {"__name__": "__main__"}
        exec(source, scope)
        return fingerprint(scope["f"])

    source = """
import functools, threading, numpy as np
DATA, LOCK, NAMES = np.arange(3.0), threading.Lock(), {"a", "b"}
@functools.cache
def helper(x): return helper(x - 11) + DATA[0]
class Model:
    weight = 22
    def __init__(self): self.bias = 33
    def __call__(self, x, power=44): return helper(x) * self.weight, LOCK, NAMES
f = functools.partial(Model(), 55)
"""
    assert of(source) == of("# a comment\n" + source) != ""
    edits = [source.replace(old, "9") for old in ("3.0", "11", "22", "33", "44", "55", '"b"')]
    assert len({of(source), *map(of, edits)}) == 1 + len(edits)


def test_an_edited_script_of_a_command_is_refused(cli):
    study(
        "import sys; print(float(sys.argv[1]) ** 2)",
        f'command = [{json.dumps(sys.executable)}, "-S", "model.py", "{{x}}"]',
    )
    cli("minimize", "study.toml", "--evaluations", 3, "--out", "a")
    Path("model.py").write_text("print(7)")
    refused = cli("resume", "a", "--evaluations", 5)
    assert refused.returncode == 2 and "--force" in refused.stderr
    assert json.loads(cli("resume", "a", "--evaluations", 5, "--force", "--json").stdout)["fun"] == 7


# Workers that die or hang


@pytest.mark.slow
def test_a_crash_names_its_point_and_a_resumed_run_can_skip_it():
    def fragile(x):
        if x.tolist() == [2, 2, 2]:
            os._exit(11)
        return bowl(x)

    with pytest.raises(RuntimeError, match=r'(?s)worker died.*on_error="skip".*at x = \[2.0, 2.0, 2.0\]'):
        minimize(fragile, BOX, x0=[2, 2, 2], algorithm="de", evaluations=300, workers=2, out="a")
    result = antgpu.resume("a", fragile, workers=2, on_error="skip")
    assert (result.nfev, result.failed, result.success) == (300, 1, True)


def hangs_at_the_middle(x):
    time.sleep(600 * (not x.any()))
    return float(x @ x)


def test_a_timeout_ends_a_function():
    result = minimize(hangs_at_the_middle, BOX, timeout=2, evaluations=20)
    assert (result.nfev, result.failed) == (20, 1) and "timeout after 2 s" in result.message


@pytest.mark.slow
def test_a_timeout_ends_a_function_on_dask():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        result = minimize(
            lambda x: time.sleep(600 * (not x.any())) or 1, BOX, timeout=1, evaluations=9, scheduler=client
        )
    assert (result.nfev, result.failed) == (9, 1)


# Outages


def cut_off_after(count, calls):
    return lambda x: calls.append(x.tolist()) or (bowl(x) if len(calls) <= count else math.nan)


@pytest.mark.parametrize("options", [{"algorithm": "de"}, {"algorithm": "cmaes"}, {"noisy": True}])
def test_an_outage_stops_the_run_and_its_points_are_tried_again(options):
    before = []
    after = []
    result = minimize(cut_off_after(20, before), BOX, evaluations=400, out="a", **options)
    assert (result.success, result.usable, result.stopped_by, result.nfev) == (False, False, "outage", 41)
    resumed = antgpu.resume("a", cut_off_after(1000, after))
    assert (resumed.success, resumed.nfev, resumed.failed) == (True, 400, 0) and resumed.fun < 0.1
    assert all(x in after for x in before[20:40])
    assert antgpu.resume("a", bowl, evaluations=410).nfev == 410


def test_infinite_values_can_be_an_outage():
    calls = []
    result = minimize(lambda x: calls.append(x) or (bowl(x) if len(calls) < 30 else math.inf), BOX, out="a")
    assert (result.usable, result.stopped_by, result.failed) == (False, "outage", 0)
    resumed = antgpu.resume("a", bowl, evaluations=300)
    assert (resumed.success, resumed.nfev, resumed.failed) == (True, 300, 0)


def test_an_outage_that_uses_up_a_small_space_is_found():
    space = [antgpu.Integer(0, 2)] * 2
    assert minimize(cut_off_after(3, []), space, out="a").stopped_by == "outage"
    resumed = antgpu.resume("a", bowl)
    assert (resumed.success, resumed.fun, resumed.nfev) == (True, 0, 9)


def test_one_point_that_raises_does_not_fail_its_batch():
    def fragile(points):
        if (points[:, 0] > 4).any():
            raise ValueError
        return ((points - 1) ** 2).sum(axis=1)

    result = minimize(fragile, BOX, vectorized=True, on_error="skip", algorithm="de", population=60, out="a")
    table = pd.read_csv("a/evaluations.csv")
    assert result.fun < 1e-4 and table.value.isna().equals(table.x0 > 4)


def test_a_run_in_which_nothing_worked_begins_again():
    assert not minimize(lambda x: math.nan, BOX, evaluations=60, out="a").usable
    assert antgpu.resume("a", bowl).x.tolist() == minimize(bowl, BOX, evaluations=60).x.tolist()


def test_a_large_region_of_failures_is_no_outage():
    options = {"x0": [1.2] * 3, "algorithm": "de", "population": 50}
    result = minimize(lambda x: bowl(x) if bowl(x) < 4 else math.nan, BOX, **options)
    assert result.success and result.nfev == 3000 and result.failed > 40 and result.fun < 1e-3


# Exit statuses and signals


@pytest.mark.parametrize(
    ("value", "line", "status"),
    [
        ("x * x", "target = -1", 0),
        ("float('nan')", "", 3),
        ("x * x", 'constraints = ["model.py:never"]', 3),
        ("__import__('sys').exit()", 'on_error = "skip"', 3),
    ],
)
def test_the_status_says_whether_there_is_an_answer(cli, value, line, status):
    study(
        f"def f(x): return {value}\ndef never(x): return 1",
        'function = "model.py:f"',
        "evaluations = 6",
        line,
    )
    done = cli("minimize", "study.toml", "--out", "a", "--json")
    assert done.returncode == status and json.loads(done.stdout) == json.loads(
        Path("a/summary.json").read_text()
    )


@pytest.mark.parametrize("code", ["import sys\ndef f(x): sys.exit()", "import sys\nsys.exit(0)"])
def test_sys_exit_in_a_study_is_a_failure(code):
    study(code, 'function = "model.py:f"')
    done = subprocess.run([*ANTGPU, "minimize", "study.toml"], capture_output=True, text=True)
    assert done.returncode == 1 and "sys.exit" in done.stderr


@pytest.mark.parametrize(
    ("number", "workers"), [(signal.SIGKILL, 1), (signal.SIGTERM, 1), (signal.SIGHUP, 2)]
)
def test_a_command_ends_with_the_run(number, workers):
    study("", 'command = ["sh", "-c", "sleep 600 & echo $! > draft; sleep 0.5; mv draft pid; wait", "{x}"]')
    code = f"import antgpu; antgpu.minimize('study.toml', evaluations=1, workers={workers})"
    with subprocess.Popen([sys.executable, "-c", code]) as run:
        wait_until(Path("pid").exists)
        sleeper = psutil.Process(int(Path("pid").read_text()))
        run.send_signal(number)
    wait_until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)


def interrupt(_):
    signal.raise_signal(signal.SIGINT)


def raise_interrupt(_):
    raise KeyboardInterrupt


def swallow_interrupt():
    try:
        interrupt(None)
    except KeyboardInterrupt:
        return -1


@pytest.mark.parametrize(
    "cut_short",
    [
        lambda: minimize(bowl, BOX, callback=interrupt).fun - 100,
        lambda: minimize(bowl, BOX, callback=raise_interrupt).fun - 100,
        lambda: -antgpu.solve(np.random.default_rng(0).random((30, 2)), callback=interrupt).length,
        swallow_interrupt,
    ],
)
def test_ctrl_c_inside_an_evaluation_logs_no_value(cut_short):
    calls = []
    result = minimize(lambda x: calls.append(x) or (bowl(x) if len(calls) < 4 else cut_short()), BOX, out="a")
    assert (result.stopped_by, result.nfev) == ("interrupt", 3)
    assert len(values := pd.read_csv("a/evaluations.csv").value) == 3 and values.min() == pytest.approx(
        result.fun
    )


# The run folder


def test_the_function_may_change_directory(tmp_path):
    Path("elsewhere").mkdir()
    result = minimize(lambda x: os.chdir(tmp_path / "elsewhere") or bowl(x), BOX, evaluations=50, out="moved")
    assert result.folder == tmp_path / "moved" and (result.folder / "summary.json").exists()
    assert not list(Path().iterdir())


def test_a_study_gives_its_own_helper_to_a_process_pool():
    code = """
import multiprocessing
def square(x): return x * x
def f(x):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(square, [x - 1])
"""
    study(code, 'function = "model.py:f"', "evaluations = 1")
    assert [minimize("study.toml", workers=workers).fun for workers in (1, 2)] == [1, 1]


def test_thousands_of_constraint_values_are_resumed():
    def rules(x):
        return x[0] - np.linspace(0.5, 9, 8000) / 3

    first = minimize(bowl, BOX, constraints=rules, evaluations=12, algorithm="de", out="a")
    Path("a/checkpoint.npz").unlink()
    assert antgpu.resume("a", bowl, constraints=rules).x.tolist() == first.x.tolist()
