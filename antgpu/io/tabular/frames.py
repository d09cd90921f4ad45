"""DataFrames and lists of dicts, as the CSV files that they would be saved to. pandas is never imported."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from antgpu.io.tabular.table import Table, as_text, make_row, make_table

_MISSING = {"nan", "NaN", "NaT", "<NA>"}  # as Python, NumPy and pandas write them


def is_frame(value: object) -> bool:
    return hasattr(value, "itertuples") and hasattr(value, "columns")


def is_records(value: object) -> bool:
    """Whether it is a list of dicts, with a dict for each row."""
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(it, Mapping) for it in value)


def _record_columns(records: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _cell_text(value: Any) -> str:
    text = as_text(value)
    return "" if text in _MISSING and not isinstance(value, str) else text


def _with_labels(frame: Any) -> Any:
    """The index becomes a column, if it says more than where each row once stood."""
    is_matrix = len(frame) > 2 and set(frame.index) == set(frame.columns)
    if is_matrix or frame.index.dtype.kind not in "iu" or frame.index.name is not None:
        return frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    return frame


def table_of(frame: Any) -> Table:
    """Of a DataFrame or a list of dicts."""
    rows: Iterable[Iterable[Any]]
    if is_records(frame):
        columns = _record_columns(frame)
        rows = chain([columns], zip(*columns.values(), strict=True))
    else:
        frame = _with_labels(frame)
        rows = chain([frame.columns], frame.itertuples(index=False, name=None))
    return make_table(make_row(line, map(_cell_text, values)) for line, values in enumerate(rows, 1))


def row_labels(frame: Any) -> list[Hashable]:
    """What the rows that are not blank go by: a DataFrame's index, or else their positions."""
    if is_records(frame):
        return [row for row, record in enumerate(frame) if any(map(_cell_text, record.values()))]
    labels = frame.index.tolist() if frame.index.is_unique else range(len(frame))
    is_filled = _with_labels(frame).notna().any(axis=1).tolist()
    return [label for label, is_kept in zip(labels, is_filled, strict=True) if is_kept]


def own_objects(frame: Any, ids: Sequence[Hashable]) -> list[Hashable]:
    """Ids that were read from a frame's text, as the frame has them: 7 stays a number."""
    wanted = set(ids)
    if is_records(frame):
        columns = list(_record_columns(frame).values())
    else:
        columns = [column.tolist() for _, column in _with_labels(frame).items()]
    by_text = [{as_text(value).strip(): value for value in column} for column in columns]
    objects: dict[Any, Hashable] = {}
    # The columns that the ids came from have little else in them, and so have the last word.
    for column in sorted(by_text, key=lambda column: len(wanted & column.keys()) / max(len(column), 1)):
        objects |= column
    return [objects.get(text, text) for text in ids]
