"""Minimizations that outlive a process: run folders, workers, and studies from the command line."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import ANTGPU

import antgpu
from antgpu import Choice, InputError, minimize

SQUARE = [(-5, 5)] * 2
SPACE = """
[space]
rate = { low = 1e-5, high = 1, log = true }
layers = { low = 1, high = 8, integer = true }
kernel = { choices = ["rbf", "=1+1; $(touch hacked)"] }
"""
SIMULATOR = """
import sys, time
rate, layers, kernel = sys.argv[1:]
if layers == "1":
    time.sleep(60)
if layers == "2":
    sys.exit("diverged")
print("starting")
print(float(rate) + int(layers) + len(kernel))
"""
MODEL = """
import os, signal
from pathlib import Path

Path("imported").touch()

def misfit(rate, layers, kernel):
    with open("calls", "a+") as calls:
        calls.seek(0)
        if len(calls.readlines()) == 37 and Path("fuse").exists():
            Path("fuse").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        print(rate, layers, kernel, file=calls)
    return rate + layers + len(kernel)
"""


def sphere(x):
    return float(((x - 1.25) ** 2).sum())


def command(folder, *arguments):
    return subprocess.run([*ANTGPU, *map(str, arguments)], cwd=folder, capture_output=True, text=True)


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_a_command_runs_with_no_shell_and_its_failures_are_counted(tmp_path):
    (tmp_path / "simulate.py").write_text(SIMULATOR)
    words = json.dumps([sys.executable, "-S", "simulate.py", "{rate}", "{layers}", "{kernel}"])
    slow_start = 'x0 = { rate = 1, layers = 1, kernel = "rbf" }'
    study = f"command = {words}", "timeout = 1", slow_start, 'algorithm = "de"', SPACE
    (tmp_path / "study.toml").write_text("\n".join(study))
    done = command(
        tmp_path, "minimize", "study.toml", "--evaluations", 24, "--workers", 2, "--out", "a", "--json"
    )
    summary = json.loads(done.stdout)
    log = pd.read_csv(tmp_path / "a/evaluations.csv")
    assert set(log[log.layers == 1].failure) == {"timeout after 1 s"}
    assert set(log[log.layers == 2].failure) == {"exit status 1: diverged"}
    assert (summary["nfev"], summary["failed"]) == (24, (log.layers < 3).sum())
    assert summary["fun"] == pytest.approx(log.value.min()) and summary["feasible"]
    assert set(log.kernel) == {"rbf", "'=1+1; $(touch hacked)"} and not (tmp_path / "hacked").exists()


def test_a_killed_study_repeats_no_evaluation_and_its_report_runs_no_code(tmp_path, cli):
    Path("model.py").write_text(MODEL)
    Path("study.toml").write_text(
        f'function = "model.py:misfit"\nevaluations = 90\nalgorithm = "cmaes"\n{SPACE}'
    )
    whole = minimize("study.toml")
    unbroken_calls = Path("calls").read_text()
    Path("calls").unlink()
    Path("fuse").touch()
    assert command(tmp_path, "minimize", "study.toml", "--out", "a").returncode == -signal.SIGKILL
    assert len(pd.read_csv("a/evaluations.csv")) == 37
    with Path("a/evaluations.csv").open("a") as log:
        log.write("38,0.00")  # a row that the kill cut off
    assert json.loads(cli("resume", "a", "--json").stdout)["x"] == whole.x
    assert Path("calls").read_text() == unbroken_calls
    Path("imported").unlink()
    assert cli("report", "a").returncode == 0
    assert "The best value is" in Path("a/report.html").read_text() and not Path("imported").exists()


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        (SPACE, "needs one of function"),
        ('function = "model.py:misfit"', "needs a [space] table"),
        ('function = "model.py:misfitt"' + SPACE, "misfit"),
        ('command = "./simulate {rate}"' + SPACE, "list of words"),
        ('command = ["./none", "{rate}{layers}{kernel}"]' + SPACE, "is not found"),
        ('command = ["echo", "{rat}"]' + SPACE, "no gene"),
        ('function = "model.py:misfit"' + SPACE + "x = { low = 0, hihg = 1 }", "gene x"),
        ('function = "model.py:misfit"' + SPACE + "evaluations = 5", "above [space]"),
        ('command = ["echo", "{rate:.3f}"]' + SPACE, "no format"),
    ],
)
def test_a_bad_study_gets_one_line_and_leaves_no_folder(cli, study, cause):
    Path("model.py").write_text(MODEL)
    Path("study.toml").write_text(study)
    done = cli("minimize", "study.toml", "--out", "a")
    assert done.returncode == 2 and cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert not Path("a").exists()


def test_after_an_exception_a_run_resumes_with_the_callers_objects(tmp_path):
    space = {"shape": Choice([abs, round]), "x": (-3, 3)}
    options = {"evaluations": 80, "algorithm": "de"}
    calls = []

    def flaky(shape, x):
        calls.append(x)
        if len(calls) == 30:
            raise ConnectionError
        return shape(x)

    with pytest.raises(ConnectionError):
        minimize(flaky, space, out=tmp_path, **options)
    with pytest.raises(InputError, match="same space again"):
        antgpu.resume(tmp_path, flaky)
    resumed = antgpu.resume(tmp_path, flaky, space=space)
    assert len(calls) == 81 and resumed.x == minimize(flaky, space, **options).x


def test_workers_take_a_closure_and_a_slow_evaluation_holds_up_no_other(tmp_path):
    def slow_once(x):
        """The first call ends only after many more generations."""
        with suppress(FileExistsError):
            (tmp_path / "first").mkdir()
            wait_for(tmp_path / "enough")
        with (tmp_path / "calls").open("a") as calls:
            if calls.write("x") + calls.tell() > 60:
                (tmp_path / "enough").touch()
        return sphere(x)

    result = minimize(slow_once, SQUARE, workers=2, evaluations=300, algorithm="cmaes")
    assert result.nfev == 300 and result.fun < 1e-2


def test_a_workers_exception_keeps_its_point():
    with pytest.raises(KeyError) as caught:
        minimize(lambda x: {}["missing"], SQUARE, workers=2)
    assert "at x = [0.0, 0.0]" in caught.value.__notes__[0]


def test_on_dask():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None
    ) as client:
        result = minimize(sphere, SQUARE, scheduler=client, evaluations=60)
    assert (result.backend, result.nfev) == ("cluster", 60) and result.fun < 1e-3


def test_a_default_folder_is_named_after_what_the_command_was_given(cli):
    Path("model.py").write_text(MODEL)
    Path("tuning.toml").write_text(f'function = "model.py:misfit"\nevaluations = 3\n{SPACE}')
    quick = "--colonies", 8, "--generations", 1, "--final-trials", 2, "--json"
    for stem, *arguments in (
        ("tuning", "minimize", "tuning.toml", "--json"),
        ("riverside", "evolve", "riverside", *quick),
    ):
        assert stem in Path(json.loads(cli(*arguments).stdout)["folder"]).name
