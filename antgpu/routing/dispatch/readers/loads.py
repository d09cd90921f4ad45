"""The loads of the stops, and which of them each capacity limits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.tabular.headers import plain_name
from antgpu.io.tabular.numbers import readings
from antgpu.io.tabular.table import MergedCell
from antgpu.io.units import Unit, split_amount, unit_named
from antgpu.places.cells import phrase, sample_of
from antgpu.places.fields import CAPACITIES, DEMAND, LOADS, PIECE, PIECES, VOLUME, WEIGHT
from antgpu.places.headers import header_words, is_about, matches
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.text import listed

GENERAL = "load"  # the kind, and the name, of a load that is no weight, volume or pallets
_KINDS = dict(zip((*LOADS, *CAPACITIES), 2 * ("weight", "volume", "pallets", GENERAL), strict=True))
_KINDS_OF_UNITS = {"mass": _KINDS[WEIGHT], "volume": _KINDS[VOLUME]}


class Load(NamedTuple):
    """Of the stops, or of a capacity."""

    name: str
    header: str
    kind: str
    unit: Unit | None
    amounts: Floats  # for each row

    @property
    def is_count(self) -> bool:
        return self.kind == GENERAL and is_about(self.header, PIECES, PIECE, "quantity")

    @property
    def unit_name(self) -> str:
        """Or what it counts, such as cages."""
        if self.unit:
            return self.unit.name
        return next((word for word in header_words(self.header) if word in PIECES.split()), "")

    @property
    def own_words(self) -> set[str]:
        return set(header_words(self.header)) - {*DEMAND.around.split(), "payload"}


def load_in(sheet: Sheet, column: int, is_limit: bool = False, unit_column: int | None = None) -> Load:
    amounts, unit = sheet.amounts(sheet.use(column), is_limit, unit_column)
    named = (kind for kind in _KINDS.values() if is_about(sheet.names[column], kind))  # as a pickup's may be
    kind = (
        _KINDS_OF_UNITS[unit.dimension]
        if unit
        else _KINDS.get(sheet.matches[column].field) or next(named, GENERAL)
    )
    return Load(kind, sheet.header[column], kind, unit, amounts)


def _refuse_merged(sheet: Sheet, column: int) -> None:
    for row, cell in enumerate(sheet.cells(column)):
        if isinstance(cell, MergedCell) and cell.strip("0.,- "):
            raise InputError(
                f"{sheet.cell_name(column, row)} is merged with the cell above, so {cell} may be for each "
                "row or for all: give each row its own"
            )


def _unit_columns(sheet: Sheet, loads: Sequence[int]) -> dict[int, int]:
    """For a load with no unit in its header, the column of kg, tonnes or the like that goes with it."""
    bare = [column for column in loads if not sheet.matches[column].unit]
    found = {}
    for column in set(sheet.others()) - sheet.ignored - {*loads}:
        cells = sample_of(sheet.cells(column))
        if any(unit_named(phrase(cell), "mass", "volume") for cell in cells):
            owners = bare if len(bare) == 1 else [it for it in bare if it == column - 1]
            is_named = is_about(sheet.header[column], "unit units uom measure")
            if is_named and owners and owners[0] not in found:
                found[owners[0]] = sheet.use(column, "unit")
            elif is_named or (bare and all(unit_named(phrase(it)) for it in cells)):
                sheet.doubts[column] = "units of a load"
    return found


def loads_in(sheet: Sheet) -> list[Load]:
    columns = sheet.columns_of(*LOADS)
    columns = [it for it in columns if not sheet.matches[it].is_weak] or columns
    loads: dict[str, Load] = {}
    unit_columns = _unit_columns(sheet, columns)
    for column in columns:
        _refuse_merged(sheet, column)
        load = load_in(sheet, column, unit_column=unit_columns.get(column))
        name = load.kind if load.kind not in loads else plain_name(load.header)
        loads[name if name not in loads else f"{name}_{column + 1}"] = load
    counts = [it for it in loads.values() if it.is_count and (it.amounts > 1).any()]
    for column, load in zip(columns, loads.values(), strict=True):
        name = sheet.names[column]
        may_be_for_one = is_about(name, "package parcel") and not is_about(name, "total")
        if counts and load.kind != GENERAL and may_be_for_one:
            sheet.doubts[column] = f"it may be for one of the {counts[0].header!r}, or for all"
    return [load._replace(name=name, amounts=np.nan_to_num(load.amounts)) for name, load in loads.items()]


def limited_load(capacity: Load, loads: Sequence[Load], rivals: Sequence[Load] = ()) -> int | str:
    """The index of the load that it limits, or the reason why there is none. `rivals` are all capacities."""
    taken_kinds = {it.kind for it in rivals if it is not capacity}
    alike = [index for index, it in enumerate(loads) if it.kind == capacity.kind]
    named = [index for index in alike if loads[index].own_words & capacity.own_words]
    unnamed = [index for index, it in enumerate(loads) if it.kind == GENERAL and not it.is_count]
    if capacity.kind != GENERAL:
        has_rivals = taken_kinds - {it.kind for it in loads if it.kind != GENERAL}
        choices = alike or ([] if has_rivals else unnamed)
    elif capacity.is_count:
        choices = named or [index for index in alike if loads[index].is_count] or alike
    elif is_about(capacity.header, "payload"):
        choices = [index for index, it in enumerate(loads) if it.kind == _KINDS[WEIGHT]] or unnamed
    else:
        choices = named or unnamed or [index for index, it in enumerate(loads) if it.kind not in taken_kinds]
    if len(choices) == 1:
        return choices[0]
    if choices:
        return f"it could limit any of {listed([repr(loads[index].header) for index in choices])}"
    if not loads:
        return "it limits nothing, since the stops have no column of loads"
    return f"it limits nothing, since it is no limit on {listed([repr(it.header) for it in loads])}"


def in_unit_of(load: Load, capacity: Load) -> Floats:
    if not (load.unit and capacity.unit):
        return capacity.amounts
    if size := capacity.unit.size_in(load.unit):
        return size * capacity.amounts
    raise InputError(
        f"{capacity.header!r} is in {capacity.unit.name}, but the stops' {load.header!r} is in "
        f"{load.unit.name}: write both in one unit, or say which is meant, as with ",
        Option("column", "NAME=weight (t)"),
    )


def _stated(given: Any, load: Load) -> float:
    number, unit = split_amount(given.strip(), "mass", "volume") if isinstance(given, str) else (given, None)
    values = list(readings(number).values()) if isinstance(number, str) else [number]
    if len(set(values)) > 1:
        values = values[:1] if "," not in number else []
    if not values or not isinstance(values[0], int | float | np.number) or not values[0] > 0:
        raise InputError(Option("capacity"), f" must be a number above 0, not {given!r}")
    if unit and load.kind != _KINDS_OF_UNITS[unit.dimension] and (load.kind != GENERAL or load.is_count):
        raise InputError(Option("capacity"), f" is in {unit.name}, which cannot limit {load.header!r}")
    return float(in_unit_of(load, Load("", str(given), "", unit, np.array(values[:1], float)))[0])


def _index_of(name: str, loads: Sequence[Load]) -> int:
    for index, load in enumerate(loads):
        if plain_name(name) in (plain_name(load.name), plain_name(load.header)):
            return index
    for field, unit, _ in matches(name, CAPACITIES):
        index_or_reason = limited_load(Load(name, name, _KINDS[field], unit, np.empty(0)), loads)
        if isinstance(index_or_reason, int):
            return index_or_reason
    raise InputError(
        Option("capacity"), f" names {name!r}, but the stops' loads are {listed([it.name for it in loads])}"
    )


def stated_capacities(given: Any, loads: Sequence[Load]) -> dict[int, float]:
    """From the option, by the index of the load. They come by name, or in the order of the stops' columns."""
    if isinstance(given, str):
        pairs = [part.rpartition("=") for part in given.split(",")]
        given = {name: it for name, _, it in pairs} if "=" in given else [it for *_, it in pairs]
    if isinstance(given, Mapping):
        amounts = {_index_of(str(name), loads): amount for name, amount in given.items()}
    else:
        amounts = dict(enumerate(given if isinstance(given, list | tuple | np.ndarray) else [given]))
        if len(amounts) != len(loads):
            raise InputError(
                f"the stops' loads are {', '.join(it.name for it in loads)}, so give a limit for each: ",
                Option("capacity", ",".join(f"{it.name}=N" for it in loads)),
            )
    return {index: _stated(amount, loads[index]) for index, amount in amounts.items()}
