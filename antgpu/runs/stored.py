"""Opening a run folder. Whatever its format, what comes out is in the present one."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, blaming
from antgpu.io.archive import State, check_format, read_archive
from antgpu.io.files import read_toml
from antgpu.runs import migrations
from antgpu.runs.folder import CHECKPOINT, HISTORY, SCENARIO, SUMMARY, naming_lost_results
from antgpu.text import command_line


def stored_options(folder: Path) -> dict[str, Any]:
    """As they stand, unchecked, since a report must not need the code that made a run."""
    with blaming(folder / SCENARIO):
        written = read_toml(folder / SCENARIO) if (folder / SCENARIO).is_file() else {}
        options = migrations.migrated_options(folder, written)
    if not options:
        raise InputError(f"{folder} is not a run folder: it has no {SCENARIO}")
    return options


def stored_command(folder: Path) -> str:
    return str(stored_options(folder)["kind"])


def read_checkpoint(folder: Path) -> State | None:
    """To be called under `naming_damage`."""
    if not (folder / CHECKPOINT).exists():
        return None
    return migrations.migrated_checkpoint(folder, read_archive(folder / CHECKPOINT), stored_options(folder))


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY
    if not path.exists():
        raise InputError(f"{folder} has not finished: run `{command_line('resume', folder)}`")
    with naming_lost_results(path):
        summary = json.loads(path.read_bytes())
        check_format(path, int(summary["format"]))
        return migrations.migrated_summary(summary, stored_command(folder))


def read_history(folder: Path) -> NDArray[Any]:
    with naming_lost_results(folder / HISTORY):
        return np.genfromtxt(folder / HISTORY, delimiter=",", names=True, ndmin=1, encoding="utf-8")
