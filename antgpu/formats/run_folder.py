"""A run folder: its files and its lock."""

import json
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

from filelock import FileLock, Timeout

from antgpu import __version__
from antgpu.engine.problem import Problem
from antgpu.engine.settings import Settings
from antgpu.errors import InputError, Option, blaming
from antgpu.formats.archive import RUN_FORMAT, TRAINING_FORMAT, check_format
from antgpu.formats.files import read_toml, replacing
from antgpu.formats.graphml_writer import write_graphml
from antgpu.formats.scenario import scenario_text
from antgpu.problems.cartpole import CartPole
from antgpu.problems.foraging import Foraging
from antgpu.text import command

SCENARIO, GRAPH, CHECKPOINT = "scenario.toml", "graph.graphml", "checkpoint.npz"
HISTORY, RECORDS, SUMMARY = "history.csv", "population.npy", "summary.json"
RESULTS, ROUTES, CHAMPION = "results.csv", "routes.csv", "champion.toml"
OUR_FILES = (
    SCENARIO,
    GRAPH,
    CHECKPOINT,
    HISTORY,
    RECORDS,
    SUMMARY,
    RESULTS,
    ROUTES,
    CHAMPION,
    "convergence.png",
    "routes.png",
)

RESULT_STEMS = ("tour", "history", "convergence", "params", "results")  # of `solve` and `tune`
LOCK = ".lock"
CUSTOM_MARK = "# A run of a problem defined in Python"


def _new_folder(stem: str) -> Path:
    """Make a folder under `runs/` that no other run has, even one started in the same second."""
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    attempt = 1
    while True:
        folder = Path("runs") / (name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            attempt += 1


@contextmanager
def output_folder(out: Path | None, stem: str) -> Iterator[Path]:
    """The user's choice, or a new folder that is removed again if nothing gets written."""
    folder = out or _new_folder(stem)
    try:
        yield folder
    finally:
        if not out and folder.exists() and {path.name for path in folder.iterdir()} <= {LOCK}:
            shutil.rmtree(folder)


@contextmanager
def claimed(folder: Path, names: tuple[str, ...] = OUR_FILES) -> Iterator[None]:
    """Make and lock a folder for new results."""
    check_unused(folder, names)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        check_unused(folder, names)  # another run may have come and gone meanwhile
        yield


@contextmanager
def all_or_none(folder: Path) -> Iterator[None]:
    """If writing fails, remove the results that it has added to a claimed folder."""
    before = set(folder.iterdir())
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for path in set(folder.iterdir()) - before:
                if path.stem in RESULT_STEMS and path.is_file():
                    path.unlink()
        raise


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    """To be written last, since it marks the results as complete."""
    with replacing(folder / SUMMARY) as file:
        file.write(json_text(summary) + "\n")


def provenance(version: int = RUN_FORMAT) -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "scipy")}
    return {
        "format": version,
        "versions": {"antgpu": __version__, "python": python_version(), **libraries},
    }


def check_run(folder: Path) -> None:
    if not (folder / SCENARIO).is_file():
        raise InputError(f"{folder} is not a run folder of `evolve` or `train`: it has no {SCENARIO}")


def holds_training(folder: Path) -> bool:
    """Whether a run folder is from `train`, not `evolve`."""
    check_run(folder)
    with blaming(folder / SCENARIO):
        return "env" in read_toml(folder / SCENARIO)


def check_unused(folder: Path, names: tuple[str, ...] = OUR_FILES) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if taken := [name for name in names if (folder / name).exists()]:
        resume = f", or continue it with `{command('resume', folder)}`" * (SCENARIO in taken)
        raise InputError(
            f"{folder} already holds {taken[0]}, and is never overwritten: choose another ",
            Option("out"),
            resume,
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, however that happens."""
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another antgpu run") from None
    with lock:
        yield


def scenario_of(problem: Problem, settings: Settings) -> dict[str, Any]:
    options = settings.model_dump() | {"generations": settings.most_generations}
    if isinstance(problem, Foraging):
        options |= problem.rules.model_dump()
        options |= problem.lottery.model_dump() if problem.lottery else {"graph": GRAPH}
    if isinstance(problem, CartPole):
        options |= {"problem": "cartpole"} | problem.regime.model_dump()
    return options


def write_scenario(folder: Path, problem: Problem, settings: Settings) -> None:
    """The scenario marks a folder as a run, so the graph is in place before it."""
    with replacing(folder / SCENARIO) as scenario:
        if not isinstance(problem, Foraging | CartPole):
            scenario.write(f"{CUSTOM_MARK}: continue it with antgpu.resume(folder, problem).\n")
        scenario.write(scenario_text(scenario_of(problem, settings)))
        scenario.flush()
        if isinstance(problem, Foraging) and not (folder / GRAPH).exists():
            roles = dict.fromkeys(problem.places.foods, "food") | {problem.places.nest: "nest"}
            with replacing(folder / GRAPH) as graph:
                write_graphml(graph, problem.network, roles)


def json_text(value: Any) -> str:
    """Strict JSON: infinities and NaN become null."""

    def finite(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: finite(member) for key, member in item.items()}
        if isinstance(item, list | tuple):
            return [finite(member) for member in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(finite(value), indent=2)


def damaged(path: Path) -> InputError:
    """For a file that can be made again from the rest of its run folder."""
    return InputError(f"{path} is damaged: `{command('resume', path.parent)}` writes it again")


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY
    check_run(folder)
    if not path.exists():
        raise InputError(f"{folder} has not finished: run `{command('resume', folder)}`")
    try:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        version = int(summary["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error
    check_format(path, version, TRAINING_FORMAT if holds_training(folder) else RUN_FORMAT)
    return summary
