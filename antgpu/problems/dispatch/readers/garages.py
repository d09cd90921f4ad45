"""Where a fleet's table says that its vehicles start and end."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from antgpu.errors import InputError
from antgpu.places import fields
from antgpu.places.fields import Field
from antgpu.places.headers import is_about
from antgpu.problems.dispatch.orders import Floats
from antgpu.problems.dispatch.readers.columns import Sheet
from antgpu.problems.dispatch.readers.depots import places_named
from antgpu.problems.tours.distances import GLOBE, PLANE
from antgpu.problems.tours.places import Places, places_at
from antgpu.problems.tours.readers.places_table import coordinate_columns

ENDS = {
    "depot": (fields.DEPOT, fields.START_LATITUDE, fields.START_LONGITUDE),
    "end_depot": (fields.END_DEPOT, fields.END_LATITUDE, fields.END_LONGITUDE),
}

Garages = dict[str, list[Hashable | None]]  # for each of the `ENDS`, an id for each row of the fleet


def _positions(fleet: Sheet, latitude: Field, longitude: Field, places: Places) -> Floats | None:
    """In the order in which the places have theirs. A row with none has NaN."""
    columns = [it for it in map(fleet.column_of, (latitude, longitude)) if it is not None]
    if not any(any(fleet.cells(column)) for column in columns):
        return None
    is_in_degrees = is_about(fleet.names[columns[0]], "latitude longitude")
    if (
        len(columns) < 2
        or places.metric != (GLOBE if is_in_degrees else PLANE)
        or places.values.shape[1] != 2
    ):
        fleet.doubts |= dict.fromkeys(columns, "a position that does not go with those of the stops")
        return None
    cells = [
        [cell.replace(",", ".") if is_in_degrees else cell for cell in fleet.cells(it)] for it in columns
    ]
    fleet = replace(fleet, delimiter=",") if is_in_degrees else fleet  # degrees have no thousands
    positions = np.column_stack(list(map(fleet.numbers, columns, cells)))
    for row in np.flatnonzero(np.isnan(positions).sum(axis=1) == 1).tolist():
        raise InputError(f"the vehicle in {fleet.row_names[row]} has only half of a position")
    return positions if is_in_degrees else positions[:, ::-1]


def with_garages(
    places: Places, fleet: Sheet, depots: Sequence[int], can_add: bool
) -> tuple[Places, Garages]:
    """A position becomes a new place, unless one of these `depots` is there.

    Args:
        can_add: Whether distances can be found to a new place.
    """
    ids = list(places.ids)
    known = {tuple(places.values[depot].tolist()): ids[depot] for depot in depots if not places.is_matrix}
    names = (
        name for number in count(1) if (name := "Depot" if number == 1 else f"Depot {number}") not in ids
    )
    added = []
    garages: Garages = {}
    for end, (_, latitude, longitude) in ENDS.items():
        if (positions := _positions(fleet, latitude, longitude, places)) is not None:
            for position in map(tuple, positions[~np.isnan(positions[:, 0])].tolist()):
                if position not in known:
                    known[position] = next(names)
                    ids.append(known[position])
                    added.append(position)
            garages[end] = [known.get(tuple(position)) for position in positions.tolist()]
    if not added:
        return places, garages
    if not can_add:
        raise InputError(
            "the matrix has no row for the fleet's positions: name each vehicle's depot in their place"
        )
    axes = coordinate_columns(places.columns)
    rows = [
        [str(position[axes.index(column)]) if column in axes else "" for column in range(len(places.columns))]
        for position in added
    ]
    values = places_at(np.vstack([places.values, added]), places.metric, ids).values
    return replace(places, ids=ids, values=values, rows=[*places.rows, *rows] if places.rows else ()), garages


def depots_of_rows(
    fleet: Sheet, end: str, garages: Garages, stops: Sheet, ids: Sequence[Hashable]
) -> list[int | None]:
    """By position, or else by name."""
    names = garages.get(end, [None] * len(fleet.rows))
    if (column := fleet.column_of(ENDS[end][0])) is not None:
        names = [
            cell or None if name is None else name
            for name, cell in zip(names, fleet.cells(column), strict=True)
        ]
    found = {name: places_named([name], stops, ids)[0] for name in dict.fromkeys(names) if name is not None}
    return [found.get(name) for name in names]
