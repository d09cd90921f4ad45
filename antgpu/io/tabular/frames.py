"""pandas DataFrames, as the CSV files that they would be saved to. pandas itself is never imported."""

from collections.abc import Hashable, Sequence
from typing import Any

from antgpu.io.tabular.table import Table, as_text, make_row, make_table


def is_frame(value: object) -> bool:
    return hasattr(value, "itertuples") and hasattr(value, "columns")


def _has_labels(frame: Any) -> bool:
    """Whether the index says more than where each row once stood."""
    is_matrix = len(frame) > 2 and set(frame.index) == set(frame.columns)
    return is_matrix or frame.index.dtype.kind not in "iu" or frame.index.name is not None


def _with_labels(frame: Any) -> Any:
    if not _has_labels(frame):
        return frame
    return frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)


def table_of(frame: Any) -> Table:
    frame = _with_labels(frame)
    rows = [make_row(1, map(as_text, frame.columns))]
    gaps = frame.isna().to_numpy()
    for line, (values, missing) in enumerate(zip(frame.itertuples(False, None), gaps, strict=True), 2):
        cells = ("" if gap else as_text(value) for value, gap in zip(values, missing.tolist(), strict=True))
        rows.append(make_row(line, cells))
    return make_table(rows)


def own_objects(frame: Any, ids: Sequence[Hashable]) -> list[Hashable]:
    """Ids that were read from a frame's text, as the frame has them: 7 stays a number."""
    wanted = set(ids)
    columns = [column for _, column in _with_labels(frame).items()]
    by_text = [{as_text(value).strip(): value for value in column.tolist()} for column in columns]
    objects: dict[Any, Hashable] = {}
    # The columns that the ids came from have little else in them, and so have the last word.
    for column in sorted(by_text, key=lambda column: len(wanted & column.keys()) / max(len(column), 1)):
        objects |= column
    return [objects.get(text, text) for text in ids]
