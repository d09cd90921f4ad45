"""Bringing what older versions stored to the present format. No other code knows of old formats.

A migration works on stored data alone, as a folder is opened, and writes nothing.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from antgpu.errors import InputError
from antgpu.io.archive import FORMAT_VERSION, State
from antgpu.runs.folder import SCENARIO
from antgpu.runs.migrations import evolutions, minimizations, routes, trainings

# By command. Each is given the folder, its checkpoint and its options.
CHECKPOINTS: dict[str, Callable[[Path, State, Mapping[str, Any]], State]] = {
    "evolve": evolutions.checkpoint,
    "tune": evolutions.checkpoint,
    "minimize": minimizations.checkpoint,
    "solve": routes.tour_checkpoint,
    "dispatch": routes.plan_checkpoint,
    "train": trainings.checkpoint,
}
# By command, the keys that an old summary may lack.
SUMMARY_DEFAULTS: dict[str, dict[str, Any]] = {
    "evolve": {"explanation": []},
    "minimize": {"function": "", "identity": "", "optima": [], "convergence": "unclear", "forgotten": 0},
    "solve": {"name": "unknown", "identity": ""},
    "tune": {"stopped_by": "generations"},
    "dispatch": {"violations": [], "initial_cost": None},
}


def _is_old(state: State) -> bool:
    return state.values["format"] < FORMAT_VERSION


def migrated_options(folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not name its command, and for `solve` and `tune` it kept no scenario at all."""
    if "kind" in options:
        return options
    if not options:
        return routes.options(folder)
    return trainings.options(folder, options) if "env" in options else evolutions.options(folder, options)


def migrated_checkpoint(folder: Path, state: State, options: Mapping[str, Any]) -> State:
    migrate = CHECKPOINTS.get(options["kind"])
    return migrate(folder, state, options) if migrate and _is_old(state) else state


def migrated_optimizer(saved: State) -> State:
    return minimizations.optimizer(saved) if _is_old(saved) else saved


def migrated_agent(saved: State, examine: Callable[[Mapping[str, Any]], Any]) -> State:
    """`examine` describes the environment that some settings name."""
    return trainings.agent(saved, examine) if _is_old(saved) else saved


def migrated_summary(summary: dict[str, Any], command: str) -> dict[str, Any]:
    if summary["format"] == FORMAT_VERSION:
        return summary
    if command == "evolve":
        summary["problem"].setdefault("steps_are", "steps")
    usable = summary["feasible"] if command == "dispatch" else True
    return {"usable": usable, "warnings": []} | SUMMARY_DEFAULTS.get(command, {}) | summary


def check_resumable(folder: Path, command: str) -> None:
    if not (folder / SCENARIO).is_file():
        raise InputError(
            f"{folder} is from a version whose `{command}` kept no checkpoints, so it cannot go on"
        )
