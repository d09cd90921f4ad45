"""The package as it is installed, and the direction of its imports."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import QUICK_FLAGS

ROOT = Path(__file__).parents[1]
FACADES = {ROOT / "antgpu/__init__.py", ROOT / "antgpu/agents/__init__.py"}  # they only list public names
LAYERS = [
    {
        "collector",
        "errors",
        "float_errors",
        "interrupts",
        "kernels",
        "options",
        "progress",
        "signatures",
        "text",
    },
    {"backends"},
    {"io", "plotting"},
    {"engine", "places"},
    {"optimizers"},
    {"runs"},
    {"diagnostics"},
    {"agents"},
    {"problems"},
    {"cli", "__main__"},
    {"api"},
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    level = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "antgpu").rglob("*.py"):
        own = path.relative_to(ROOT / "antgpu").parts[0].removesuffix(".py")
        for module in imported(path):
            package, _, rest = module.partition(".")
            assert package not in ("cupy", "cuda", "numba") or own == "backends", path
            assert (
                package != "antgpu"
                or not rest
                or path in FACADES
                or level[rest.partition(".")[0]] <= level[own]
            ), path
    modules = {
        module.partition(".")[0] for path in (ROOT / "kernels").rglob("*.py") for module in imported(path)
    }
    assert modules <= {"collections", "math", "numpy", "typing"}


def code_words(path):
    """The names and the text in a module, apart from its docstrings."""
    tree = ast.parse(path.read_text())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if node not in docstrings:
            yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def test_nothing_below_problems_names_one_and_nothing_below_the_commands_names_a_flag():
    problem = re.compile(r"foraging|\bcartpole\b|\btours?\b|\bcustom\b|classic", re.IGNORECASE)
    for path in set((ROOT / "antgpu").rglob("*.py")) - FACADES:
        package = path.relative_to(ROOT / "antgpu").parts[0]
        words = " ".join(code_words(path)).replace("CartPole-v1", "")  # Gymnasium's environment
        assert package in ("api.py", "cli", "places", "problems") or not problem.search(words), path
        assert package in ("cli", "errors.py") or not re.search(r"(?<![\w-])--[a-z]", words), path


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
