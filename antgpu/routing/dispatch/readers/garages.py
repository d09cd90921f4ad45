"""Where vehicles start and end, if a table gives that by a name or a position."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from antgpu.errors import InputError
from antgpu.places import fields
from antgpu.places.distances import GLOBE, PLANE
from antgpu.places.fields import Field
from antgpu.places.headers import is_about
from antgpu.places.places import Places, places_at
from antgpu.places.readers.places_table import UNNAMED_DEPOT, coordinate_columns
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.depots import places_named

ENDS = {
    "depot": (fields.DEPOT, fields.START_LATITUDE, fields.START_LONGITUDE),
    "end_depot": (fields.END_DEPOT, fields.END_LATITUDE, fields.END_LONGITUDE),
}
OF_THE_STOPS = "stops"  # as a key of `Garages`: the depot that columns of the stops give

Garages = dict[str, list[Hashable | None]]  # for each of the `ENDS`, an id for each row of the fleet


def _positions(sheet: Sheet, latitude: Field, longitude: Field, places: Places) -> Floats | None:
    """In the order in which the places have theirs. A row with none has NaN."""
    columns = [it for it in map(sheet.column_of, (latitude, longitude)) if it is not None]
    if not any(any(sheet.cells(column)) for column in columns):
        return None
    is_in_degrees = is_about(sheet.names[columns[0]], "latitude longitude")
    metric = GLOBE if is_in_degrees else PLANE
    if len(columns) < 2 or places.metric != metric or places.values.shape[1] != 2:
        sheet.doubts |= dict.fromkeys(columns, "a position that does not go with those of the stops")
        return None
    cells = list(map(sheet.cells, columns))
    if is_in_degrees:  # which have no thousands
        cells = [[cell.replace(",", ".") for cell in column] for column in cells]
        sheet = replace(sheet, delimiter=",")
    positions = np.column_stack(list(map(sheet.numbers, columns, cells)))
    for row in np.flatnonzero(np.isnan(positions).sum(axis=1) == 1).tolist():
        raise InputError(f"the depot of {sheet.row_names[row]} has only half of a position")
    return positions if is_in_degrees else positions[:, ::-1]


def _with_positions(
    places: Places, positions: Floats, depots: Sequence[int], can_add: bool
) -> tuple[Places, list[Hashable | None]]:
    """Each becomes a new place, unless one of these `depots` is there. With the id for each."""
    ids = list(places.ids)
    known = {tuple(places.values[depot].tolist()): ids[depot] for depot in depots}
    numbered = (f"{UNNAMED_DEPOT} {number}" for number in count(2))
    names = (name for name in chain([UNNAMED_DEPOT], numbered) if name not in ids)
    wanted = dict.fromkeys(map(tuple, positions[~np.isnan(positions[:, 0])].tolist()))
    if added := [position for position in wanted if position not in known]:
        if not can_add:
            raise InputError("the distances have no row for the depot's position: give the depot by its id")
        known |= zip(added, names, strict=False)
        ids += [known[position] for position in added]
        axes = coordinate_columns(places.columns)
        cells = [dict(zip(axes, map(str, position), strict=False)) for position in added]
        rows = [[own.get(column, "") for column in range(len(places.columns))] for own in cells]
        values = places_at(np.vstack([places.values, added]), places.metric, ids).values
        places = replace(places, ids=ids, values=values, rows=[*places.rows, *rows] if places.rows else ())
    return places, [known.get(tuple(position)) for position in positions.tolist()]


def with_garages(
    places: Places, stops: Sheet, fleet: Sheet | None, depots: Sequence[int], can_add: bool
) -> tuple[Places, Garages]:
    """With the depots that are given by their positions.

    Args:
        depots: The places that may be those depots.
        can_add: Whether distances can be found to a new place.
    """
    sources = {OF_THE_STOPS: (stops, fields.DEPOT_LATITUDE, fields.DEPOT_LONGITUDE)}
    sources |= {end: (fleet, latitude, longitude) for end, (_, latitude, longitude) in ENDS.items() if fleet}
    garages: Garages = {}
    first_added = len(places.ids)
    for key, (sheet, latitude, longitude) in sources.items():
        if (positions := _positions(sheet, latitude, longitude, places)) is not None:
            known = [*depots, *range(first_added, len(places.ids))]
            places, garages[key] = _with_positions(places, positions, known, can_add)
    if len(set(garages.get(OF_THE_STOPS, ())) - {None}) > 1:
        stops.doubts[stops.columns_of(fields.DEPOT_LATITUDE)[0]] = "it ties stops to different depots"
    return places, garages


def depots_of_rows(
    fleet: Sheet, end: str, garages: Garages, stops: Sheet, ids: Sequence[Hashable]
) -> list[int | None]:
    """By position, or else by name."""
    names = garages.get(end, [None] * len(fleet.rows))
    if (column := fleet.column_of(ENDS[end][0])) is not None:
        pairs = zip(names, fleet.cells(column), strict=True)
        names = [(cell or None) if name is None else name for name, cell in pairs]
    found = {name: places_named([name], stops, ids)[0] for name in dict.fromkeys(names) if name is not None}
    return [found.get(name) for name in names]
