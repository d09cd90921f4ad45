"""Distances and travel times between the stops, from matrices or lists of pairs."""

import re
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from antgpu.errors import InputError, blaming
from antgpu.io.edge_layout import lists_edges
from antgpu.io.files import check_input
from antgpu.io.lookalikes import likeness
from antgpu.io.tabular.frames import is_frame, table_of
from antgpu.io.tabular.headers import HEADER_ROWS, plain_name
from antgpu.io.tabular.loading import TABLE_SUFFIXES, load_table
from antgpu.io.tabular.table import Table
from antgpu.problems.dispatch.orders import Floats
from antgpu.problems.dispatch.readers.clock import TIME_UNIT, minutes_in_unit_of
from antgpu.problems.tours.options import Columns
from antgpu.problems.tours.places import Places, places_in_matrix
from antgpu.problems.tours.readers.files import places_in_table, read_places

DISTANCE = re.compile(
    "(road|driving)?(distance|dist|length|km|kilomet(re|er)s|miles|met(re|er)s)(km|m|mi|miles)?"
)
TIME = re.compile(f"(travel|drive|driving)?(time|duration){TIME_UNIT}|minutes|mins?|seconds|secs|hours")


class Travel(NamedTuple):
    """In the order of the stops."""

    distances: Floats
    times: Floats | None = None


def table_in(source: Any, encoding: str) -> Table | None:
    if is_frame(source):
        return table_of(source)
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() in TABLE_SUFFIXES:
        check_input(Path(source))
        return load_table(Path(source), encoding, None)
    return None


def naming(source: Any) -> Any:
    """Errors and warnings inside name the file, if it is one."""
    return blaming(Path(source)) if isinstance(source, str | PathLike) else nullcontext()


def _in_order(matrix: Places, ids: Sequence[Hashable]) -> Floats:
    """By their labels; or, if the matrix has none, by position."""
    if not matrix.is_matrix:
        raise InputError("these are coordinates, not a matrix or a list of pairs")
    if isinstance(matrix.ids, range):
        if len(matrix.ids) != len(ids):
            raise InputError(
                f"the matrix has no labels and {len(matrix.ids):,} rows, for {len(ids):,} places"
            )
        return matrix.values
    row_of = {likeness(str(label)): row for row, label in enumerate(matrix.ids)}
    row_of |= {str(label): row for row, label in enumerate(matrix.ids)}
    rows = [row_of.get(str(id_), row_of.get(likeness(str(id_)), -1)) for id_ in ids]
    if -1 in rows:
        raise InputError(
            f"there is no distance for {ids[rows.index(-1)]!r}: the places here are like {matrix.ids[0]!r}"
        )
    return matrix.values[np.ix_(rows, rows)]


def _pair_column(table: Table, pattern: re.Pattern[str]) -> str | None:
    if not lists_edges(table):
        return None
    names = (cell for row in table.rows[:HEADER_ROWS] for cell in row.cells)
    return next((name for name in names if pattern.fullmatch(plain_name(name))), None)


def _values(source: Any, table: Table | None, wanted: Columns, ids: Sequence[Hashable]) -> Floats:
    if (
        is_frame(source)
        and source.shape == (len(ids),) * 2
        and [*source.index] == [*source.columns] == [*range(len(ids))]
    ):
        return places_in_matrix(source.to_numpy()).values
    if table:
        return _in_order(places_in_table(table, wanted, ""), ids)
    return _in_order(
        read_places(Path(source), wanted) if isinstance(source, str | PathLike) else places_in_matrix(source),
        ids,
    )


def _for_a_matrix(wanted: Columns, weight: str | None) -> Columns:
    return wanted.model_copy(update={**dict.fromkeys(("id", "lat", "lon", "sheet")), "weight": weight})


def read_times(source: Any, wanted: Columns, ids: Sequence[Hashable]) -> Floats:
    """In minutes, if a column of pairs names its unit."""
    with naming(source):
        table = table_in(source, wanted.encoding)
        column = _pair_column(table, TIME) if table else None
        return _values(source, table, _for_a_matrix(wanted, column), ids) * (
            minutes_in_unit_of(column or "") or 1.0
        )


def read_travel(source: Any, wanted: Columns, ids: Sequence[Hashable]) -> Travel:
    """A list of pairs may have times beside its distances."""
    with naming(source):
        table = table_in(source, wanted.encoding)
        time = _pair_column(table, TIME) if table else None
        distance = wanted.weight or (table and (_pair_column(table, DISTANCE) or time)) or None
        distances = _values(source, table, _for_a_matrix(wanted, distance), ids)
    return Travel(distances, read_times(source, wanted, ids) if time else None)
