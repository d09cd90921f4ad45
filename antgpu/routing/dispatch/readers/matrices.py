"""Distances and travel times between the stops, from matrices or lists of pairs."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from antgpu.errors import InputError, Option, blaming
from antgpu.io.edge_layout import lists_edges
from antgpu.io.lookalikes import likeness
from antgpu.io.tabular.frames import is_frame
from antgpu.io.tabular.headers import HEADER_ROWS, plain_name
from antgpu.io.tabular.table import Table
from antgpu.io.units import KILOMETRE, MINUTE, Dimension, Unit, spellings_of, unit_in, unit_named, words_of
from antgpu.places.distances import MATRIX
from antgpu.places.headers import is_about
from antgpu.places.options import Columns
from antgpu.places.places import Places, places_in_matrix
from antgpu.places.readers.files import holds_places, places_in_table, read_places, table_in
from antgpu.places.readers.places_table import names_coordinates
from antgpu.places.times import MINUTES_IN_AN_HOUR
from antgpu.routing.dispatch.options import Sources, StopColumns
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.lengths import usual_leg

_LENGTHS = "|".join(spellings_of("length"))
_TIMES = "|".join(word for word in spellings_of("time") if word != "m")
DISTANCE = re.compile(f"(road|driving|travel)?((distance|dist|length)(in)?({_LENGTHS})?|{_LENGTHS})")
TIME = re.compile(f"(travel|drive|driving)?((time|duration)(in)?({_TIMES})?|{_TIMES})")
PLACE_WORDS = "location node place site address"
TITLE_UNITS = "km kms kilometres kilometers metres meters miles seconds secs minutes mins"
BEFORE_A_UNIT = "in time times duration durations distance distances matrix travel drive driving"
SLOWEST_KM_AN_HOUR = 2  # slower than a walk: the times are likelier in seconds


class TravelMatrix(NamedTuple):
    values: Floats  # in the order of the stops
    unit: Unit | None


class Rows(NamedTuple):
    """The stops, and where they stand in their table, which a matrix with no labels follows."""

    places: Places
    kept: Sequence[int]
    total: int


def naming(source: Any) -> Any:
    """Errors and warnings inside name the file, if it is one."""
    return blaming(Path(source)) if isinstance(source, str | PathLike) else nullcontext()


class Names(NamedTuple):
    """A column by which a matrix may know the stops."""

    header: str
    cells: Sequence[Hashable]
    is_key: bool  # whether it plainly names places


def _names_of_stops(stops: Rows, ignored: Collection[str]) -> Iterator[Names]:
    places = stops.places
    columns = [at for at, header in enumerate(places.columns) if header not in ignored]
    cells = {column: [row[column] for row in places.rows] for column in columns}
    for column in columns:
        if is_about(places.columns[column], PLACE_WORDS):
            yield Names(places.columns[column], cells[column], is_key=True)
    yield Names("", places.ids, is_key=True)
    for column in columns:
        yield Names(places.columns[column], cells[column], is_key=False)


def _rows_by_label(matrix: Places, stops: Rows, ignored: Collection[str]) -> list[int]:
    row_of = {likeness(str(label)): row for row, label in enumerate(matrix.ids)}
    row_of |= {str(label): row for row, label in enumerate(matrix.ids)}

    def rows_of(names: Sequence[Hashable]) -> list[int]:
        return [row_of.get(str(name), row_of.get(likeness(str(name)), -1)) for name in names]

    ids = stops.places.ids
    by_ids = rows_of(ids)
    nearest: tuple[int, Hashable] = len(ids) + 1, ""
    for header, names, is_key in _names_of_stops(stops, ignored):
        rows = rows_of(names)
        if -1 not in rows and -1 not in by_ids and rows != by_ids:
            raise InputError(
                f"the labels could be the stops' ids, or their {header!r}: remove the ids, or give ",
                Option("ignore", header),
            )
        if -1 not in rows and (is_key or not all(str(name).isdecimal() for name in names)):
            return rows
        if is_key and 0 < rows.count(-1) < nearest[0] + (names is ids):
            nearest = rows.count(-1), names[rows.index(-1)] or ids[rows.index(-1)]
    raise InputError(f"there is no distance for {nearest[1]!r}: the places here are like {matrix.ids[0]!r}")


def _in_order(matrix: Places, stops: Rows, ignored: Collection[str]) -> Floats:
    """By their labels; or, if the matrix has none, by position."""
    if not matrix.is_matrix:
        raise InputError("these are coordinates, not a matrix or a list of pairs")
    if not isinstance(matrix.ids, range):
        rows = _rows_by_label(matrix, stops, ignored)
    elif len(matrix.ids) != stops.total:
        raise InputError(f"the matrix has no labels and {len(matrix.ids):,} rows, for {stops.total:,} places")
    elif len(rows := list(stops.kept)) == stops.total:
        return matrix.values
    return matrix.values[np.ix_(rows, rows)]


def _pair_column(table: Table | None, pattern: re.Pattern[str]) -> str | None:
    if not (table and lists_edges(table)):
        return None
    names = (cell for row in table.rows[:HEADER_ROWS] for cell in row.cells)
    return next((name for name in names if pattern.fullmatch(plain_name(name))), None)


def _places_in(source: Any, table: Table | None, wanted: Columns, count: int) -> Places:
    if is_frame(source) and [*source.index] == [*source.columns] == [*range(count)]:
        return places_in_matrix(source.to_numpy())
    if table:
        return places_in_table(table, wanted, "")
    if isinstance(source, str | PathLike):
        return read_places(Path(source), wanted)
    return places_in_matrix(source)


def _unit_in_title(title: str, dimension: Dimension) -> Unit | None:
    """`last_mile` and `peak_hours` name none."""
    words = words_of(title)
    for before, word in zip(["in", *words], words, strict=False):
        is_plain = word in TITLE_UNITS.split() or (before in BEFORE_A_UNIT.split() and word == words[-1])
        if is_plain and len(word) > 1 and (unit := unit_named(word, dimension)):
            return unit
    return unit_in(" ".join(re.findall(r"\((.*?)\)", title)), dimension)


def _read(
    source: Any,
    table: Table | None,
    column: str | None,
    wanted: StopColumns,
    stops: Rows,
    dimension: Dimension,
) -> TravelMatrix:
    """A column or the corner names its unit. An option overrules the name of its sheet or its file."""
    unset = dict.fromkeys(("id", "lat", "lon", "sheet", "hidden_rows"))
    matrix = _places_in(source, table, wanted.model_copy(update={**unset, "weight": column}), stops.total)
    corner = table.rows[0].cell(0) if table else ""
    unit = unit_in(column, dimension) if column else _unit_in_title(corner, dimension)
    if not (unit or (wanted.length_unit if dimension == "length" else wanted.time_unit)):
        stem = Path(source).stem if isinstance(source, str | PathLike) else ""
        unit = _unit_in_title(table.sheet if table else "", dimension) or _unit_in_title(stem, dimension)
    return TravelMatrix(_in_order(matrix, stops, wanted.ignore or ()), unit)


def _holds_a_matrix(table: Table) -> bool:
    return holds_places(table, Columns()) and not names_coordinates(table, Columns())


def _read_matrices(
    sources: Sources, wanted: StopColumns, stops: Rows
) -> tuple[TravelMatrix | None, TravelMatrix | None]:
    """The distances and the times. A list of pairs may have both."""
    distances = times = None
    if sources.matrix is not None:
        with naming(sources.matrix):
            table = table_in(sources.matrix, wanted, _holds_a_matrix)
            length, time = _pair_column(table, DISTANCE), _pair_column(table, TIME)
            if time:
                times = _read(sources.matrix, table, time, wanted, stops, "time")
            if (column := wanted.weight or length or time) != time or not time:
                distances = _read(sources.matrix, table, column, wanted, stops, "length")
    if sources.time_matrix is not None:
        with naming(sources.time_matrix):
            table = table_in(sources.time_matrix, wanted, _holds_a_matrix)
            times = _read(sources.time_matrix, table, _pair_column(table, TIME), wanted, stops, "time")
    return distances, times


def _settled_unit(found: Unit | None, stated: str | None, option: str) -> Unit | None:
    unit = unit_named(stated or "", "length" if option == "length_unit" else "time")
    if unit and found and unit != found:
        raise InputError(Option(option), f" is {stated}, but the input says {found.name}")
    return unit or found


def _check_minutes(places: Places, minutes: Floats) -> None:
    length = unit_named(places.unit, "length")
    time = usual_leg(replace(places, metric=MATRIX, values=minutes))
    if length and usual_leg(places) and time:
        speed = usual_leg(places) * length.size / KILOMETRE.size / time * MINUTES_IN_AN_HOUR
        if speed < SLOWEST_KM_AN_HOUR:
            raise InputError(
                f"as minutes, the travel times mean {speed:.1f} km/h: give their unit, as with ",
                Option("time_unit", "s"),
            )


def _with_distances(places: Places, values: Floats, unit: Unit | None) -> Places:
    display = None
    if not places.is_matrix:
        display = places.values[:, :2] if places.latlon is None else places.latlon[:, ::-1]
    return replace(
        places,
        metric=MATRIX,
        values=values,
        display=display,
        is_displayed_in_degrees=places.latlon is not None,
        length_unit=unit and unit.name,
    )


def with_matrices(stops: Rows, sources: Sources, wanted: StopColumns) -> tuple[Places, bool]:
    """The places with their distances and `times`, and whether those are known to be minutes."""
    places = stops.places
    distances, times = _read_matrices(sources, wanted, stops)
    if distances:
        places = _with_distances(places, distances.values, distances.unit)
    if unit := _settled_unit(unit_named(places.unit, "length"), wanted.length_unit, "length_unit"):
        places = replace(places, length_unit=unit.name)
    if times is None:
        return places, places.times is not None
    unit = _settled_unit(times.unit, wanted.time_unit, "time_unit")
    minutes = times.values * unit.size if unit else times.values
    if distances is None and (sources.matrix is not None or not places.values.size):
        places = _with_distances(places, minutes, MINUTE if unit else None)
    elif not unit:
        _check_minutes(places, minutes)
    return replace(places, times=minutes), bool(unit)
