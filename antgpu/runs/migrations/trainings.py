"""Old folders of `train`.

Format 1 knew no action masks, divided every observation of bytes by 255, picture or not, and did not store
the shape of an agent's input.
"""

import math
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.io.archive import State
from antgpu.runs.folder import CHECKPOINT


def _observation(folder: Path) -> NDArray[Any] | None:
    """One that the agent saw, if the checkpoint is there."""
    with (
        suppress(OSError, LookupError, ValueError, EOFError, zipfile.BadZipFile),
        (folder / CHECKPOINT).open("rb") as file,
        np.load(file) as archive,
    ):
        return archive["observations"][0]
    return None


def _settings(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    if "observation_scale" in stored:
        return dict(stored)
    seen = _observation(folder)
    is_bytes = bool(stored["convolutions"]) if seen is None else seen.dtype == np.uint8
    return {**stored, "observation_scale": 1 / 255 if is_bytes else 1.0, "action_mask": False}


def _input_shape(weights: list[NDArray[Any]], convolutions: list[list[int]]) -> list[int]:
    """The smallest that fits the layers. A picture is taken to be square."""
    inputs = weights[len(convolutions)].shape[1]
    if not convolutions:
        return [inputs]
    side = math.isqrt(inputs // convolutions[-1][0])
    for _, kernel, stride in reversed(convolutions):
        side = (side - 1) * stride + kernel
    return [weights[0].shape[1], side, side]


def options(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {"kind": "train", **_settings(folder, stored)}


def agent(folder: Path, state: State) -> State:
    if "spaces" in state.values:
        return state
    settings = _settings(folder, state.values["settings"])
    weights = [it for name, it in state.arrays.items() if name.startswith("layers") and "weight" in name]
    seen = _observation(folder)
    shape = _input_shape(weights, settings["convolutions"]) if seen is None else seen.shape
    has_value_output = settings["algorithm"] == "a2c" and bool(settings["convolutions"])
    return state | State({"settings": settings, "spaces": [shape, len(weights[-1]) - has_value_output]})


def checkpoint(folder: Path, state: State, options: Mapping[str, Any]) -> State:
    progress = dict(state.values["progress"])
    rows = np.array(list(map(tuple, progress.pop("history"))), "i8, i8, i8, f8, f8, f8, f8")
    progress["confirmed_score"] = options["target_score"] if progress.pop("solved") else math.nan
    return state | State(progress, {"history": rows}).named("progress")
