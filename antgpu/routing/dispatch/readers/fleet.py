"""A fleet: from a table with a row for each vehicle or each kind of them, and from the options."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.tabular.table import error_cause, is_error
from antgpu.io.units import HOUR, Unit
from antgpu.places import fields
from antgpu.places.cells import phrase
from antgpu.places.statuses import OFF_THE_ROAD, ON_THE_ROAD
from antgpu.routing.dispatch.options import Rules
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.clock import TimeReader
from antgpu.routing.dispatch.readers.columns import Sheet, option_sheet
from antgpu.routing.dispatch.readers.lengths import LengthUnits
from antgpu.routing.dispatch.readers.loads import Load, in_unit_of, limited_load, load_in, stated_capacities
from antgpu.routing.dispatch.vehicles import ANY_NUMBER, Vehicle
from antgpu.text import listed


def under_rules(
    vehicle: Vehicle, rules: Rules, loads: Sequence[Load], clock: TimeReader, length_units: LengthUnits
) -> Vehicle:
    capacities = dict(enumerate(vehicle.capacities))
    if rules.capacity is not None and loads:
        capacities |= stated_capacities(rules.capacity, loads)
    if rules.max_duration is not None:
        sheet = option_sheet("longest shift", rules.max_duration, fields.MOST_DURATION)
        vehicle = vehicle._replace(most_duration=float(clock.durations(sheet, 0, is_shift=True)[0]))
    if rules.max_distance is not None:
        sheet = option_sheet("longest route", rules.max_distance, fields.MOST_DISTANCE)
        (length,), unit = sheet.amounts(0, is_limit=True)
        length *= length_units.size_of(unit, "the longest route")
        vehicle = vehicle._replace(most_distance=float(length))
    if rules.reload_time is not None:
        sheet = option_sheet("reload time", rules.reload_time, fields.RELOAD_TIME)
        vehicle = vehicle._replace(reload_time=float(np.nan_to_num(clock.durations(sheet, 0)[0])))
    vehicle = vehicle._replace(
        most_trips=rules.trips or vehicle.most_trips, most_stops=rules.max_stops or vehicle.most_stops
    )
    if not (vehicle.most_duration >= 0 and vehicle.most_distance >= 0):
        raise InputError(Option("max_duration"), " and ", Option("max_distance"), " cannot be blank")
    return vehicle._replace(capacities=list(capacities.values()), returns=vehicle.returns and not rules.open)


def counts_in(sheet: Sheet) -> list[int]:
    """How many vehicles of each row can be used."""
    counts = np.ones(len(sheet.rows))
    if (column := sheet.column_of(fields.COUNT)) is not None:
        counts = np.nan_to_num(sheet.amounts(column).values, nan=1)
        for row in np.flatnonzero(counts % 1).tolist():
            sheet.refuse(column, row, "write a whole number")
    for column in sheet.columns_of(fields.AVAILABLE):
        counts *= sheet.switches(sheet.use(column), blank=True)
    for column in sheet.columns_of(fields.CONDITION):
        for row, cell in enumerate(sheet.cells(sheet.use(column))):
            counts[row] *= phrase(cell) not in OFF_THE_ROAD
            if cell and phrase(cell) not in ON_THE_ROAD | OFF_THE_ROAD:
                doubt = f"{cell!r} may or may not be free: write available or unavailable"
                sheet.doubts.setdefault(column, doubt)
    return list(map(int, counts))


def _names(sheet: Sheet) -> list[str]:
    if not (columns := [it for it in sheet.columns_of(fields.NAME) if any(sheet.cells(it))]):
        return [""] * len(sheet.rows)
    names = sheet.cells(sheet.use(columns[0]))
    for row, name in enumerate(names):
        if is_error(name):
            raise InputError(f"{sheet.cell_name(columns[0], row)} is {error_cause(name)}")
    return names


def _returns(sheet: Sheet, usual: Vehicle) -> Sequence[bool]:
    if (column := sheet.column_of(fields.RETURNS)) is not None:
        return sheet.switches(column, usual.returns)
    if (column := sheet.column_of(fields.OPEN_END)) is not None:
        return [not is_open for is_open in sheet.switches(column, not usual.returns)]
    return [usual.returns] * len(sheet.rows)


def _capacities(
    sheet: Sheet, loads: Sequence[Load], usual: Vehicle, counts: list[int]
) -> tuple[Floats, list[Load]]:
    """As [row, load], and the loads, which take a capacity's unit if they name none."""
    table = np.tile(np.array(usual.capacities, float), (len(sheet.rows), 1))
    filled = [column for column in sheet.columns_of(*fields.CAPACITIES) if any(sheet.cells(column))]
    capacities = {column: load_in(sheet, column, is_limit=True) for column in filled}
    loads = list(loads)
    limits: dict[int, str] = {}
    for column, capacity in capacities.items():
        index = limited_load(capacity, loads, list(capacities.values()))
        if isinstance(index, str):
            sheet.doubts[column] = index
        elif index in limits:
            sheet.doubts[column] = f"it could limit {loads[index].header!r}, as could {limits[index]!r}"
        else:
            limits[index] = capacity.header
            amounts = in_unit_of(loads[index], capacity)
            is_blank = np.isnan(amounts)
            table[~is_blank, index] = amounts[~is_blank]
            loads[index] = loads[index]._replace(unit=loads[index].unit or capacity.unit)
            if (rows := np.flatnonzero(is_blank & np.isinf(table[:, index]) & np.array(counts, bool))).size:
                names = listed([sheet.row_names[row] for row in rows.tolist()])
                raise InputError(
                    f"the {capacity.header} of {names} is blank, though other vehicles have a limit: "
                    "write one, or 'unlimited', or remove a row that is no vehicle"
                )
    return table, loads


def _limits_and_costs(
    sheet: Sheet, clock: TimeReader, length_units: LengthUnits
) -> Iterator[tuple[str, Floats]]:
    """Each with the attribute of a `Vehicle` that it gives."""
    if (column := sheet.column_of(fields.FIXED_COST)) is not None:
        yield "fixed_cost", sheet.amounts(column).values
    if (column := sheet.column_of(fields.DISTANCE_COST)) is not None:
        costs, unit = sheet.amounts(column)
        yield "distance_cost", costs / length_units.size_of(unit, repr(sheet.header[column]))
    for column in sheet.columns_of(fields.MOST_DISTANCE):
        lengths, unit = sheet.amounts(sheet.use(column), is_limit=True)
        yield "most_distance", lengths * length_units.size_of(unit, repr(sheet.header[column]))
    for column in sheet.columns_of(fields.MOST_DURATION):
        yield "most_duration", clock.durations(sheet, sheet.use(column), is_shift=True)


def _most_in(sheet: Sheet, column: int, least: int) -> Floats:
    counts = np.minimum(sheet.amounts(column, is_limit=True).values, ANY_NUMBER)
    for row in np.flatnonzero((counts % 1 > 0) | (counts < least)).tolist():
        sheet.refuse(column, row, f"write a whole number of {least} or more")
    return counts


def _further_rules(sheet: Sheet, clock: TimeReader) -> Iterator[tuple[str, Floats]]:
    """Likewise."""
    if (column := sheet.column_of(fields.HOURLY_COST)) is not None:
        yield "duration_cost", sheet.amounts(column).values / HOUR.size
    if (column := sheet.column_of(fields.RELOAD_TIME)) is not None:
        yield "reload_time", clock.durations(sheet, column)
    if (column := sheet.column_of(fields.TRIPS)) is not None:
        yield "most_trips", _most_in(sheet, column, least=1)
    if (column := sheet.column_of(fields.MOST_STOPS)) is not None:
        yield "most_stops", _most_in(sheet, column, least=0)


def vehicles_in(
    sheet: Sheet, loads: Sequence[Load], usual: Vehicle, clock: TimeReader, length_units: LengthUnits
) -> tuple[list[Vehicle], list[Load]]:
    """Without their depots and shifts. A blank cell, or a missing column, is as in `usual`."""
    counts = counts_in(sheet)
    if not any(counts):
        raise InputError("the fleet has no vehicles")
    capacities, loads = _capacities(sheet, loads, usual, counts)
    columns: dict[str, Any] = {
        "available": counts,
        "name": _names(sheet),
        "returns": _returns(sheet, usual),
        "capacities": capacities.tolist(),
    }
    stated: dict[str, Floats] = {}
    for name, values in _limits_and_costs(sheet, clock, length_units):  # of two limits, both hold
        stated[name] = np.fmin(values, stated.get(name, np.nan))
    for name, values in (*stated.items(), *_further_rules(sheet, clock)):
        kind = int if name in ("most_trips", "most_stops") else float
        columns[name] = [getattr(usual, name) if np.isnan(value) else kind(value) for value in values]
    rows = range(len(sheet.rows))
    return [usual._replace(**{name: it[row] for name, it in columns.items()}) for row in rows], loads


def speeds_in(sheet: Sheet) -> tuple[Floats, Unit | None] | None:
    """NaN for a blank cell."""
    if (column := sheet.column_of(fields.SPEED)) is None:
        return None
    speeds, unit = sheet.amounts(column)
    return None if np.isnan(speeds).all() else (speeds, unit)
