"""A run's warnings are in its summary and on its page."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import QUICK_FLAGS

import antgpu
from antgpu.errors import noted_warnings

CASES = Path(__file__).parent / "cases"
pytestmark = pytest.mark.filterwarnings("ignore::antgpu.InputWarning")


def warnings_in(folder):
    return json.loads(Path(folder, "summary.json").read_text())["warnings"]


def test_warnings_are_printed_saved_shown_and_kept_by_resume(cli):
    shutil.copytree(CASES, "private")
    printed = cli("solve", "private/degrees-as-xy.csv", "--generations", "2", "--out", "run", "--json").stdout
    [warning] = json.loads(printed)["warnings"]
    assert warning.startswith("degrees-as-xy.csv: X and Y look like") and "--lat Y --lon X" in warning
    assert warnings_in("run") == [warning]
    Path("run/checkpoint.npz").unlink()
    printed = cli("resume", "run", "--generations", "4", "--json").stdout
    assert json.loads(printed)["warnings"] == warnings_in("run") == [warning]
    cli("report", "run")
    assert "X and Y look like degrees" in Path("run/report.html").read_text()


def test_a_file_that_a_warning_mentions_goes_by_its_name(cli):
    shutil.copytree(CASES, "private")
    graphs = ["--graph", "private/float-ids.csv", "--graph", "private/repeated-header.csv"]
    finished = cli("evolve", *graphs, "--food-count", 1, *QUICK_FLAGS, "--out", "run")
    assert finished.returncode == 0, finished.stderr
    before = warnings_in("run")
    assert before[0].startswith("only repeated-header.csv is used")
    cli("resume", "run")
    assert warnings_in("run") == before


def test_each_run_has_only_its_own_warnings(tmp_path):
    seen = []
    path = CASES / "totals-row.csv"
    antgpu.solve(path, generations=1, callback=lambda _: seen.append(noted_warnings()))
    assert seen[0][0] == "totals-row.csv, line 6: the row of totals is left out"
    antgpu.minimize(sum, [(0, 1)], evaluations=5, out=tmp_path)
    assert warnings_in(tmp_path) == noted_warnings() == []
