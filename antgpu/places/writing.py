"""Places and lengths as they are written in tables and sentences."""

from collections.abc import Sequence
from typing import Any

from antgpu.io.csv_writer import Verbatim
from antgpu.io.tabular.numbers import is_number
from antgpu.places.places import UNKNOWN_UNIT, Places
from antgpu.text import rounded

DECIMALS = {"m": 0, "feet": 0, "s": 0, "min": 1, "km": 2, "miles": 2, "h": 2}
FEWEST_DIGITS = 3


def length_text(length: float, unit: str) -> str:
    """With its unit and the digits that suit it. A length in an unknown unit stands alone."""
    if isinstance(length, int):
        number = f"{length:,}"
    elif unit not in DECIMALS:
        number = f"{length:,.8g}"
    elif abs(length) * 10 ** DECIMALS[unit] < 10 ** (FEWEST_DIGITS - 1):
        number = rounded(length, FEWEST_DIGITS)
    else:
        number = f"{length:,.{DECIMALS[unit]}f}"
    return number if unit == UNKNOWN_UNIT else f"{number} {unit}"


def place_columns(places: Places) -> tuple[Sequence[str], Sequence[Sequence[Any]]]:
    """The header, and a row for each place: the user's own, or else its id and coordinates."""
    if places.columns:
        return places.columns, [
            [Verbatim(cell) if is_number(cell) else cell for cell in row] for row in places.rows
        ]
    ids = [id_ if isinstance(id_, int) else str(id_) for id_ in places.ids]
    if places.is_matrix:
        return ["id"], [[id_] for id_ in ids]
    axes = ["latitude", "longitude"] if places.latlon is not None else [*"xyz"[: places.values.shape[1]]]
    return ["id", *axes], [[id_, *point] for id_, point in zip(ids, places.values.tolist(), strict=True)]
