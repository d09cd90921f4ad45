"""The package as it is installed."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import QUICK_FLAGS

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, as a release would be."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT],
        check=True,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_installs_one_package(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if "dist-info" not in name} == {"antgpu"}
    assert {"antgpu/py.typed", "antgpu/kernels/rng.py", "antgpu/runs/report/base.html"} <= set(names)


def test_a_clone_without_symbolic_links_runs(tmp_path):
    """Git then writes each link as a small text file."""
    for name in "antgpu", "kernels", "scenarios":
        shutil.copytree(
            ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in "kernels", "scenarios":
        (tmp_path / "antgpu" / name).unlink()
        (tmp_path / "antgpu" / name).write_text(f"../{name}")
    code = "import antgpu.cli; print(antgpu.__file__); antgpu.cli.main()"
    command = [sys.executable, "-c", code, "evolve", "riverside", *map(str, QUICK_FLAGS)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).startswith(str(tmp_path))


@pytest.mark.slow
def test_the_wheel_runs_a_bundled_scenario_and_compiles_only_once(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    code = "import antgpu.cli; print(antgpu.__file__); antgpu.cli.main()"
    command = [sys.executable, "-c", code, "evolve", "riverside", "--generations", "2", "--backend", "cpu"]
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
    }
    first, second = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert first.stdout.startswith(str(tmp_path / "site")) and "Nest: anthill" in first.stderr
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr
