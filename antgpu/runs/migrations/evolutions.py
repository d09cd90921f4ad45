"""Old folders of `evolve`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antgpu.io.files import read_text
from antgpu.runs.folder import SCENARIO

CUSTOM_MARK = "# A run of a problem defined in Python"


def options(folder: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had one optimizer, and marked a problem from Python with a comment."""
    is_custom = read_text(folder / SCENARIO).startswith(CUSTOM_MARK)
    problem = stored.get("problem", "custom" if is_custom else "foraging")
    return {"kind": "evolve", **stored, "problem": problem, "optimizer": stored.get("optimizer", "ga")}


def summary(stored: dict[str, Any], _: Mapping[str, Any]) -> dict[str, Any]:
    return {"explanation": []} | stored | {"problem": {"steps_are": "steps"} | stored["problem"]}
