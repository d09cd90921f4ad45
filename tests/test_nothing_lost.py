"""Signals, closed streams, full disks and damaged caches, met by the real command in a process of its own."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import ANTGPU, QUICK_FLAGS

import antgpu
from antgpu import progress
from antgpu.backends import cache
from antgpu.runs.scenario import BUNDLED

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and descriptors")

EVOLVE = ["evolve", *map(str, QUICK_FLAGS), "--json"]
ISLANDS = str(BUNDLED / "islands.csv")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def signalled(command, cue, number, delay=0.3):
    """Send the signal soon after `cue` has appeared on standard error."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(cue in line for line in process.stderr)
            time.sleep(delay)
            process.send_signal(number)
            return subprocess.CompletedProcess(command, process.wait(60), *process.communicate())
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.slow
def test_solve_keeps_its_best_tour(name):
    command = [*ANTGPU, "solve", "islands", "--time", "600", "--json", "--out", "o"]
    done = signalled(command, "Solving", getattr(signal, name))
    summary = json.loads(Path("o/summary.json").read_text())
    assert (done.returncode, summary["stopped_by"]) == (130, "interrupt")
    assert json.loads(done.stdout) == summary


@pytest.mark.slow
def test_tune_keeps_its_best_parameters():
    flags = ["--tours", "20", "--colonies", "4", "--generations", "100000", "--out", "o"]
    done = signalled([*ANTGPU, "tune", ISLANDS, "--test", ISLANDS, *flags], "Evolving", signal.SIGTERM, 1)
    assert done.returncode == 130 and "untested" in done.stdout
    assert len(antgpu.solve(ISLANDS, params="o/params.toml", generations=1).tour) > 30


def test_a_signal_during_the_imports_is_quiet():
    code = (
        "import sys, antgpu.cli\n"
        "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'typer' "
        "and print('importing', file=sys.stderr, flush=True))\n"
        "antgpu.cli.main()"
    )
    for delay in 0, 0.05, 0.15, 0.3, 0.5:
        done = signalled(
            [sys.executable, "-c", code, "evolve", "--time", "600"], "importing", signal.SIGINT, delay
        )
        assert done.returncode == 130 and not re.search("Traceback|Error", done.stderr)


@pytest.mark.slow
def test_an_endless_fitness_function_yields_to_ctrl_c():
    code = (
        "import sys, antgpu\n"
        "def endless(genes, scratch):\n"
        "    print('looping')\n"
        "    while scratch.room[0] < 1:\n"
        "        scratch.room[0] *= genes.x\n"
        "    return scratch.room[0]\n"
        "sys.stdout = sys.stderr\n"
        "antgpu.evolve(antgpu.Custom(endless, {'x': (0, 1)}, scratch={'room': 1}), backend='cpu')"
    )
    done = signalled([sys.executable, "-c", code], "looping", signal.SIGINT)
    assert "KeyboardInterrupt" in done.stderr


@pytest.mark.parametrize("kind", ["closed", "unread"])
@pytest.mark.slow
def test_a_run_outlives_its_standard_error(kind):
    reader, writer = os.pipe()
    os.close(reader)
    closing = {"preexec_fn": lambda: os.close(2)} if kind == "closed" else {}
    done = subprocess.run([*ANTGPU, *EVOLVE], stdout=subprocess.PIPE, stderr=writer, **closing)
    os.close(writer)
    assert done.returncode == 0 and json.loads(done.stdout)["generations"] == 4


@pytest.mark.parametrize("damage", [b"", b"\x7fELF and then noise", None])
def test_a_damaged_cache_entry_is_built_again(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    builds = []

    def entry():
        return cache.cached("kernel", "key", lambda: builds.append(1) or {"code": b"\x7fELF"})

    for name in "code", cache.CHECKSUM:
        file = entry() / name
        file.unlink() if damage is None else file.write_bytes(damage)
        assert (entry() / "code").read_bytes() == b"\x7fELF"
    assert entry().is_relative_to(tmp_path) and len(builds) == 3


def test_solve_prints_its_result_when_the_disk_is_full_and_can_run_again(cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("antgpu.plotting.style.render", full)
        failed = cli("solve", "islands", "--generations", 3, "--out", "o")
        with pytest.raises(OSError) as raised:
            antgpu.solve(ISLANDS, generations=3, out="o")
    assert failed.returncode == 1 and "the result was not saved (No space left" in failed.stderr
    summary = json.loads(cli("solve", "islands", "--generations", 3, "--out", "o", "--json").stdout)
    assert " > ".join(summary["tour"]) in failed.stdout and raised.value.result.tour == summary["tour"]


def test_a_failure_spares_the_users_files_and_a_tunings_checkpoint(monkeypatch):
    def note(_):
        Path("o/results-notes.txt").touch()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.warns(antgpu.InputWarning, match="in no file"):
        patch.setattr("antgpu.plotting.style.render", full)
        with pytest.raises(OSError):
            antgpu.solve(ISLANDS, generations=2, callback=note, out="o")
        with pytest.raises(OSError) as raised:
            antgpu.tune([ISLANDS], test=[ISLANDS], tours=5, colonies=4, generations=2, out="t")
    assert [path.name for path in Path("o").glob("[!.]*")] == ["results-notes.txt"]
    assert antgpu.resume("t").parameters == raised.value.result.parameters


def test_solve_prints_its_result_when_no_folder_can_be_made(cli):
    Path("file").touch()
    done = cli("solve", "islands", "--generations", 3, "--out", "file/o", "--json")
    assert done.returncode == 1 and "will be in no file" in done.stderr and json.loads(done.stdout)["length"]


@pytest.mark.slow
def test_control_characters_never_reach_the_terminal_and_commands_can_be_pasted(cli):
    name = "\x1b]0;title\x07\x9b2J\u202e"
    Path("p.csv").write_text(f'name,x,y,demand{name}\n{name},0,0,1\n"two\nlines",0,1,1\n', "utf-8")
    Path("g.csv").write_text("source,target,length\n\x9b2J,b,1\n", "utf-8")
    runs = [
        cli("solve", "p.csv", "--out", f"o{name}"),
        cli("solve", "p.csv", "--id", "absent"),
        cli("solve", f"{name}.csv"),
        cli("evolve", *QUICK_FLAGS, "--graph", "g.csv", "--food-count", 1, "--out", f"it's{name}"),
        cli("report", f"it's{name}"),
        cli("evolve", *QUICK_FLAGS, "--out", f"it's{name}"),
    ]
    assert [done.returncode for done in runs] == [0, 2, 2, 0, 0, 2]
    assert all((done.stdout + done.stderr).replace("\n", "").isprintable() for done in runs)
    assert r"\x1b]0;title\x07\x9b2J\u202e > two\nlines" in runs[0].stdout
    assert "antgpu resume 'it'\"'\"'s" in runs[-1].stderr


def test_slow_reading_shows_progress(cli, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr("antgpu.cli.terminal.LOG_SECONDS", 0)
    Path("g.csv").write_text("source,target\na,b\nb,c\n")
    assert "Reading" in cli("evolve", "--graph", "g.csv", "--food-count", 1, *QUICK_FLAGS).stderr
