"""Checkpoints, records, and runs that are broken off."""

import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FLAGS, Hikers, quick, timeless

import antgpu
from antgpu.io import archive
from antgpu.runs import journal
from antgpu.runs.folder import locked
from antgpu.runs.scenario import BUNDLED

FIXTURES = Path(__file__).parent / "fixtures"


def outcome(folder):
    summary = json.loads((folder / "summary.json").read_text())
    history = pd.read_csv(folder / "history.csv", dtype=str).drop(columns="seconds").values.tolist()
    records = (folder / "population.npy").read_bytes() if (folder / "population.npy").exists() else None
    return summary["digest"], summary["champion"], history, records, (folder / "routes.csv").read_text()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(quick(generations=9, record="all", out=tmp_path_factory.mktemp("whole")).folder)


@pytest.fixture
def short(tmp_path):
    return quick(record="all", out=tmp_path / "run").folder


def test_a_finished_run_extends_on_another_backend(short, unbroken, cuda):
    antgpu.resume(short, generations=6, backend="cuda")
    antgpu.resume(short, generations=9, backend="serial")
    assert outcome(short) == unbroken


def test_resuming_a_finished_run_changes_nothing(short):
    before = outcome(short)
    antgpu.resume(short)
    assert outcome(short) == before
    with pytest.raises(antgpu.InputError, match="4 generations already"):
        antgpu.resume(short, generations=2)


def test_new_limits_lift_those_that_were_reached(tmp_path):
    stopped = quick(generations=400, patience=1, out=tmp_path)
    assert antgpu.resume(tmp_path).generations == stopped.generations
    assert (
        antgpu.resume(tmp_path, generations=stopped.generations + 20).generations == stopped.generations + 20
    )


def test_patience_alone_extends_a_finished_run(tmp_path):
    quick(generations=60, out=tmp_path)
    extended = antgpu.resume(tmp_path, patience=70)
    assert extended.stopped_by == "patience" and extended.generations > 70
    assert antgpu.resume(tmp_path).digest == extended.digest


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize(
    "step",
    [
        "antgpu.engine.statistics.Summariser.sum_up",
        "antgpu.runs.records.Records._count",
        "antgpu.runs.journal.write_rows",
        "numpy.lib.format.write_array",
        "os.fsync",
    ],
)
@pytest.mark.slow
def test_a_failure_at_any_step_loses_nothing(tmp_path, monkeypatch, unbroken, step, failure):
    """From the step's sixth use on it always fails, as on a disk that stays full."""
    original, calls = resolve_name(step), iter(range(5))

    def failing(*arguments, **options):
        if next(calls, None) is None:
            raise failure
        return original(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(journal, "CHECKPOINT_SECONDS", 0)
        patch.setattr(journal, "CHECKPOINT_SHARE", 1e9)
        patch.setattr(step, failing)
        quick(generations=9, record="all", out=tmp_path)
    antgpu.resume(tmp_path)
    assert outcome(tmp_path) == unbroken


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
@pytest.mark.slow
def test_a_signal_loses_nothing_even_with_the_graph_gone(cli, stop, status):
    shutil.copy(BUNDLED / "riverside.graphml", "g.graphml")
    flags = [*map(str, QUICK_FLAGS), "--graph", "g.graphml", "--record", "all", "--generations"]
    command, history = (
        [sys.executable, "-m", "antgpu", "evolve", *flags, "1000000", "--out", "a"],
        Path("a/history.csv"),
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (history.exists() and history.stat().st_size > 3000):
            time.sleep(0.01)
        in_use = cli("resume", "a")
        process.send_signal(getattr(signal, stop))
        log = process.communicate()[1]
    assert process.returncode == status and "Traceback" not in log
    assert in_use.returncode == 2 and "in use" in in_use.stderr
    assert ("antgpu resume a" in log) == (stop != "SIGKILL")
    total = len(history.read_text().splitlines()) + 3
    cli("evolve", *flags, total, "--out", "b")
    Path("g.graphml").unlink()
    assert cli("resume", "a", "--generations", total).returncode == 0
    assert outcome(Path("a")) == outcome(Path("b"))


def test_state_is_checkpointed(tmp_path):
    quick(Hikers(), out=tmp_path)
    resumed, whole = antgpu.resume(tmp_path, Hikers(), generations=9), quick(Hikers(), generations=9)
    assert (resumed.digest, timeless(resumed.history)) == (whole.digest, timeless(whole.history))


def test_records_hold_every_colony_and_open_in_one_line(short):
    records, history = pd.DataFrame(np.load(short / "population.npy")), pd.read_csv(short / "history.csv")
    by_generation = records.groupby("generation")
    assert by_generation.size().tolist() == [60] * 4
    assert by_generation["fitness"].median().tolist() == pytest.approx(history["median"].tolist())
    assert by_generation["greed"].mean().tolist() == pytest.approx(history["mean_greed"].tolist(), abs=1e-6)
    assert by_generation["steps"].sum().tolist() == history["steps"].tolist()


def test_damage_to_a_checkpoint_is_named_or_harmless(short):
    path = short / "checkpoint.npz"
    whole = path.read_bytes()

    def content():
        with archive.naming_damage(path, ""):
            state = archive.read_archive(path)
            return state.values, {
                name: state.arrays[name].tobytes() for name in ("genes", "fitness", "history")
            }

    expected = content()
    for place in range(0, len(whole), 53):
        for damaged in whole[:place], whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            try:
                assert content() == expected
            except antgpu.InputError as error:
                assert "checkpoint.npz is damaged" in str(error)


def test_a_newer_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        quick(out=tmp_path)
    with pytest.raises(antgpu.InputError, match=r"newer format \(99\)"):
        antgpu.resume(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("scenario.toml", "colonies = 60", "colonies = 61", "colonies was 60"),
        ("scenario.toml", "ants = 50", "ants = 5", "another problem"),
        ("graph.graphml", '"length">0.', '"length">1.', "another problem"),
    ],
)
def test_an_edited_folder_is_refused(short, name, old, new, message):
    (short / name).write_text((short / name).read_text().replace(old, new, 1))
    with pytest.raises(antgpu.InputError, match=message):
        antgpu.resume(short)


def test_a_lost_history_is_rewritten_and_lost_records_are_named(short):
    before = outcome(short)
    (short / "history.csv").unlink()
    antgpu.resume(short)
    assert outcome(short) == before
    (short / "population.npy").write_bytes(before[3][:-1])
    with pytest.raises(antgpu.InputError, match=r"population\.npy is missing or cut off"):
        antgpu.resume(short)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(antgpu.InputError, match="in use"):
        quick(out=tmp_path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.slow
def test_a_folder_of_each_released_format_reports_and_resumes(cli, version):
    shutil.copytree(FIXTURES / f"run-format-{version}", "old")
    assert cli("report", "old").returncode == 0
    assert cli("resume", "old", "--generations", 6).returncode == 0
    cli("evolve", FIXTURES / f"run-format-{version}" / "scenario.toml", "--generations", 6, "--out", "new")
    assert outcome(Path("old")) == outcome(Path("new"))
