"""Old folders of `evolve`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.io.archive import State
from antgpu.io.files import read_text
from antgpu.runs.folder import SCENARIO

CUSTOM_MARK = "# A run of a problem defined in Python"


def options(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had one optimizer, and marked a problem from Python with a comment."""
    is_custom = read_text(folder / SCENARIO).startswith(CUSTOM_MARK)
    problem = stored.get("problem", "custom" if is_custom else "foraging")
    return {"kind": "evolve", **stored, "problem": problem, "optimizer": stored.get("optimizer", "ga")}


def without_pool_values(optimizer: State) -> State:
    """`de` and the genetic algorithms kept a third array for their pool, between the costs and the order."""
    if "lasting_3" not in optimizer.arrays or optimizer.arrays["lasting_3"].dtype != np.int64:
        return optimizer
    names = sorted(name for name in optimizer.arrays if name.startswith("lasting_"))
    kept = [optimizer.arrays[name] for name in names if name != "lasting_2"]
    others = {name: array for name, array in optimizer.arrays.items() if name not in names}
    return State(optimizer.values, others | dict(zip(names, kept, strict=False)))


def checkpoint(folder: Path, state: State, options: Mapping[str, Any]) -> State:
    """`cmaes`, `de` and `nsga2` had an adapter, which had already asked for the next generation."""
    adapter = state.part("optimizer")
    if "strategy" not in adapter.values:
        return state | State({"restarts": 0})
    parts = {
        "optimizer": without_pool_values(adapter.part("strategy")),
        "unscored": State({}, {name: adapter.arrays[name] for name in ("points", "notes")}),
    }
    return state | State.of({"restarts": adapter.values["number"]}, parts)
