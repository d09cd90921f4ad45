"""Old folders of `solve`, `tune` and `dispatch`."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.io.archive import State
from antgpu.runs.folder import HISTORY

COMMAND_BY_FILE = {"tour.tour": "solve", "params.toml": "tune"}


def options(folder: Path) -> dict[str, Any]:
    """Format 1 did not say what was solved, or how. So `run` makes each such folder a group of its own."""
    for name, command in COMMAND_BY_FILE.items():
        if (folder / name).is_file():
            instances: dict[str, Any] = {"files": [], "test": []} if command == "tune" else {}
            return {"kind": command, "run": str(folder.resolve()), **instances}
    return {}


def _true_history(folder: Path, encoded: NDArray[Any]) -> NDArray[Any]:
    """Format 2 kept a tour's history in the kernel's integers. `history.csv` has its true lengths."""
    with (folder / HISTORY).open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    columns = [(name, np.float64) for name in encoded.dtype.names or ()]
    saved = rows[: len(encoded)]  # a run that was killed has more
    if len(saved) < len(encoded):
        raise InputError(f"{folder / HISTORY} is cut off: it should hold {len(encoded):,} generations")
    return np.array([tuple(map(float, row)) for row in saved], columns)


def tour_checkpoint(folder: Path, state: State, _: Mapping[str, Any]) -> State:
    """Format 2's colonies had genes. They are dropped, and the search goes on from their best tour."""
    values = state.values
    kept = {
        "settings": values["settings"],
        "identity": values["identity"].partition(" Parts(")[0],
        "seconds": values["seconds"],
    }
    best = State({"length": values["best"]}, {"order": state.arrays["best"]}) if "best" in values else State()
    history = _true_history(folder, state.arrays["rows"])
    return State(kept, {"history": history}) | best.named("best").named("search")


def plan_checkpoint(folder: Path, state: State, _: Mapping[str, Any]) -> State:
    """Format 2's searches had genes. They are dropped, and the plans go on cooling."""
    search = state.part("search")
    names = {"incumbent": "best"} | {name: name for name in search.values if name.startswith("plan_")}
    plans = {
        new: State({"score": search.values[old]["standing"]}, search.part(old).arrays)
        for new, old in names.items()
    }
    progress = {name: search.values[name] for name in ("generation", "rounds", "leg_cost", "share")}
    annealing = State.of({"decomposition": search.values["shape"], **progress}, plans)
    return State(state.values, {"history": state.arrays["rows"]}) | annealing.named("search")
