"""Old folders of `solve`, `tune` and `dispatch`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antgpu.io.archive import State

COMMAND_BY_FILE = {"tour.tour": "solve", "params.toml": "tune"}


def options(folder: Path) -> dict[str, Any]:
    """Format 1 did not say what was solved, or how. So `run` makes each such folder a group of its own."""
    for name, command in COMMAND_BY_FILE.items():
        if (folder / name).is_file():
            instances: dict[str, Any] = {"files": [], "test": []} if command == "tune" else {}
            return {"kind": command, "run": str(folder.resolve()), **instances}
    return {}


def checkpoint(state: State, _: Mapping[str, Any]) -> State:
    return state | State({}, {"history": state.arrays["rows"]})


def tour_summary(stored: dict[str, Any], _: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": "unknown", "identity": ""} | stored


def tuning_summary(stored: dict[str, Any], _: Mapping[str, Any]) -> dict[str, Any]:
    return {"stopped_by": "generations"} | stored


def plan_summary(stored: dict[str, Any], _: Mapping[str, Any]) -> dict[str, Any]:
    return {"violations": [], "initial_cost": None, "usable": stored["feasible"]} | stored
