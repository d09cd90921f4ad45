"""Old folders of `train`.

Format 1 knew no action masks, divided every observation of bytes by 255, picture or not, and did not store
the shape of an agent's input.
"""

import math
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.io.archive import State
from antgpu.runs.folder import CHECKPOINT


def _with_scale(stored: Mapping[str, Any], is_bytes: bool) -> dict[str, Any]:
    return {"observation_scale": 1 / 255 if is_bytes else 1.0, "action_mask": False, **stored}


def options(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    """With no checkpoint the training begins again, and either scale will do."""
    is_bytes = bool(stored["convolutions"])
    with (
        suppress(OSError, LookupError, ValueError, EOFError, zipfile.BadZipFile),
        (folder / CHECKPOINT).open("rb") as file,
        np.load(file) as archive,
    ):
        is_bytes = archive["observations"].dtype == np.uint8
    return {"kind": "train", **_with_scale(stored, is_bytes)}


def agent(state: State, examine: Callable[[Mapping[str, Any]], Any]) -> State:
    if "spaces" in state.values:
        return state
    environment = examine(state.values["settings"])
    settings = _with_scale(state.values["settings"], environment.dtype == np.uint8)
    return state | State({"settings": settings, "spaces": [environment.shape, environment.actions]})


def checkpoint(folder: Path, state: State, options: Mapping[str, Any]) -> State:
    progress = dict(state.values["progress"])
    rows = np.array(list(map(tuple, progress.pop("history"))), "i8, i8, i8, f8, f8, f8, f8")
    progress["confirmed_score"] = options["target_score"] if progress.pop("solved") else math.nan
    return state | State(progress, {"history": rows}).named("progress")
