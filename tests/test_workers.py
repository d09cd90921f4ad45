"""Workers, and the processes that a function starts in them."""

import multiprocessing
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import ANTGPU

from antgpu import minimize

BOX = [(-5, 5)] * 2
PATIENCE = 60  # seconds, after which a test counts as hanging
FOREVER = 600

pytestmark = pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs groups of processes")

MODEL = f"""
import ctypes, multiprocessing, os, subprocess, time

def forked_from_c():
    if not (pid := ctypes.PyDLL(None).fork()):
        time.sleep({FOREVER})
        os._exit(0)
    return pid

def pooled():
    global pool
    pool = multiprocessing.get_context("fork").Pool(1)
    pid = pool.apply(os.getpid)
    pool.apply_async(time.sleep, [{FOREVER}])
    return pid

def program(**options):
    return subprocess.Popen(["sleep", "{FOREVER}"], **options).pid

def f(x):
    if not os.path.exists("pids"):
        with open("draft", "w") as file:
            print(os.getpid(), CHILD, file=file)
        os.rename("draft", "pids")
        ENDING
    return x * x
"""
HANG = f"time.sleep({FOREVER})"


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors():
    found = []
    for pid in Path("pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(int(pid))).status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@pytest.fixture
def start():
    """Starts a study whose first evaluation starts a child, and then ends in the given way."""
    runs = []

    def start(child, ending, timeout=FOREVER):
        Path("model.py").write_text(MODEL.replace("CHILD", child).replace("ENDING", ending))
        options = f'evaluations = 3\non_error = "skip"\ntimeout = {timeout}'
        space = "[space]\nx = { low = -1, high = 1 }"
        Path("study.toml").write_text(f'function = "model.py:f"\n{options}\n{space}')
        with Path("errors").open("w") as errors:
            command = [*ANTGPU, "minimize", "study.toml", "--out", "run"]
            runs.append(subprocess.Popen(command, stderr=errors, start_new_session=True))
        wait_until(Path("pids").exists)
        return runs[-1]

    yield start
    for process in [*runs, *survivors()]:
        process.kill()
        process.wait()


@pytest.mark.parametrize(
    ("child", "ending", "timeout", "failure"),
    [
        ("pooled()", "os._exit(11)", FOREVER, "the worker died: exit status 11"),
        ("forked_from_c()", "os.kill(os.getpid(), 9)", FOREVER, "the worker died: Killed"),
        ("pooled(), program(start_new_session=True)", HANG, 3, "timeout after 3 s"),
        ("program()", "pass", FOREVER, None),
    ],
    ids=["exit", "kill", "timeout", "success"],
)
@pytest.mark.slow
def test_a_functions_children_end_with_its_worker(start, child, ending, timeout, failure):
    assert start(child, ending, timeout).wait(PATIENCE) == 0
    rows = Path("run/evaluations.csv").read_text().splitlines()[1:]
    assert len(rows) == 3 and (not failure or failure in rows[0])
    wait_until(lambda: not survivors())


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_worker_and_its_children_end_with_the_run(start, number, status):
    # The C library's sleep keeps the interpreter's lock, so that no thread of the worker can act.
    run = start("pooled(), program()", f"ctypes.PyDLL(None).sleep({FOREVER})")
    os.killpg(run.pid, number)
    assert run.wait(PATIENCE) == status
    wait_until(lambda: not survivors())
    assert "Traceback" not in Path("errors").read_text()


def test_a_worker_that_dies_while_idle_fails_no_point():
    def kill_the_worker(_):
        worker = psutil.Process(int(Path("worker").read_text()))
        if not Path("killed").exists():
            Path("killed").touch()
            worker.kill()
            os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)

    def noting_its_pid(x):
        Path("worker").write_text(str(os.getpid()))
        return x @ x

    options = {"algorithm": "de", "population": 5, "timeout": FOREVER, "callback": kill_the_worker}
    result = minimize(noting_its_pid, BOX, evaluations=20, **options)
    assert (result.nfev, result.failed) == (20, 0) and Path("killed").exists()


def test_an_error_that_cannot_be_pickled_keeps_its_text_and_traceback():
    def locked_out(x):
        raise ValueError("no licence", threading.Lock())

    with pytest.raises(RuntimeError, match=r"(?s)ValueError.*no licence.*at x =") as raised:
        minimize(locked_out, BOX, timeout=FOREVER)
    assert "in locked_out" in str(raised.value.__cause__)


def test_a_daemon_can_have_workers_and_stays_a_daemon(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert minimize(lambda x: x @ x, BOX, evaluations=3, timeout=FOREVER).nfev == 3
    assert multiprocessing.current_process().daemon
