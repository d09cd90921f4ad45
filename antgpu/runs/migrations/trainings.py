"""Old folders of `train`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.io.archive import State


def options(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {"kind": "train", **stored}


def checkpoint(folder: Path, state: State, _: Mapping[str, Any]) -> State:
    progress = dict(state.values["progress"])
    rows = np.array(list(map(tuple, progress.pop("history"))), "i8, i8, i8, f8, f8, f8, f8")
    return state | State(progress, {"history": rows}).named("progress")
