"""What a run folder holds. It says so itself, but in format 1 that has to be told from its files."""

from pathlib import Path
from typing import Any

from antgpu.errors import InputError, blaming
from antgpu.io.files import read_text, read_toml
from antgpu.runs.folder import SCENARIO

FORMAT_1_CUSTOM_MARK = "# A run of a problem defined in Python"
FORMAT_1_RESULTS = {"tour.tour": "solve", "params.toml": "tune"}  # these kinds kept no scenario


def stored_options(folder: Path) -> dict[str, Any]:
    """As they stand, unchecked, since a report must not need the code that made a run."""
    if not (folder / SCENARIO).is_file():
        return {}
    with blaming(folder / SCENARIO):
        return read_toml(folder / SCENARIO)


def stored_command(folder: Path) -> str:
    if options := stored_options(folder):
        return str(options.get("kind", "train" if "env" in options else "evolve"))
    for name, command in FORMAT_1_RESULTS.items():
        if (folder / name).is_file():
            return command
    raise InputError(f"{folder} is not a run folder: it has no {SCENARIO}")


def stored_problem(folder: Path) -> str:
    """The name of what a run of `evolve` evolves."""
    is_custom = read_text(folder / SCENARIO).startswith(FORMAT_1_CUSTOM_MARK)
    return str(stored_options(folder).get("problem", "custom" if is_custom else "foraging"))
