"""A training's `history.csv`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.results import Evaluation, history_array
from antgpu.formats.files import replacing
from antgpu.formats.run_folder import HISTORY, damaged
from antgpu.formats.tables import write_rows


def _cells(row: Evaluation) -> list[Any]:
    return [None if math.isnan(value) else value for value in row]


def write_history(folder: Path, rows: Iterable[Evaluation]) -> None:
    with replacing(folder / HISTORY) as file:
        write_rows(file, [Evaluation._fields, *map(_cells, rows)])


def append_history(folder: Path, row: Evaluation) -> None:
    with (folder / HISTORY).open("a", encoding="utf-8", newline="") as file:
        write_rows(file, [_cells(row)])


def read_history(folder: Path) -> NDArray[Any]:
    try:
        rows = np.genfromtxt(folder / HISTORY, delimiter=",", skip_header=1, ndmin=2, encoding="utf-8")
        return history_array(rows.tolist())
    except (OSError, ValueError) as error:
        raise damaged(folder / HISTORY) from error
