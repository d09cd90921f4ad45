"""One way in for every kind of file that `solve` and `tune` read."""

from pathlib import Path

import numpy as np

from antgpu.errors import InputError, blaming
from antgpu.formats.delimited import read_table
from antgpu.formats.files import check_input, read_text
from antgpu.formats.graphs import read_graph
from antgpu.formats.matrix_csv import find_grid, read_matrix_table
from antgpu.formats.places_csv import Columns, names_coordinates, read_places_table
from antgpu.formats.tsplib import OTHER_KINDS, read_tsplib
from antgpu.problems.tours.places import PLANE, Places, places_at, places_in_matrix, places_on_network

REFUSED = {".vrp": "CVRP", ".sop": "SOP", ".hcp": "HCP", ".tour": "TOUR"}


def _from_table(text: str, wanted: Columns, name: str) -> Places:
    table = read_table(text)
    grid = None if wanted.lat or wanted.lon else find_grid(table)
    if grid and not grid.labels_match:
        # A few places can make a square by chance.
        if names_coordinates(table, wanted):
            grid = grid if grid.is_hollow and len(grid.rows) > 3 and not grid.margin else None
        elif not grid.is_hollow and (
            len(grid.rows) == 2 or [row.cell(0) for row in grid.rows] in (["0", "1", "2"], ["1", "2", "3"])
        ):
            grid = None
    if grid:
        return read_matrix_table(grid, table.delimiter, wanted.decimal, name)
    return read_places_table(table, wanted, name)


def _from_array(path: Path) -> Places:
    try:
        array = np.atleast_2d(np.load(path, allow_pickle=False))
    except (ValueError, EOFError):
        raise InputError("this is not a whole NumPy array of numbers") from None
    numbers, is_square = range(1, len(array) + 1), array.shape == (len(array),) * 2
    if is_square and (len(array) > 3 or not array.diagonal().any()):
        return places_in_matrix(array, numbers, name=path.stem)
    return places_at(array, PLANE, numbers, name=path.stem)


def read_places(path: Path, wanted: Columns) -> Places:
    suffix = path.suffix.lower()
    network = (
        read_graph(path, weight=wanted.weight, encoding=wanted.encoding)
        if suffix in (".graphml", ".gr")
        else None
    )
    with blaming(path):
        if suffix in REFUSED:
            raise InputError(
                f"a {suffix} file is {OTHER_KINDS[REFUSED[suffix]]}: only TSP and ATSP can be solved"
            )
        check_input(path)
        if wanted.weight and not network:
            raise InputError("--weight is for a .graphml file")
        if suffix in (".csv", ".tsv", ".txt"):
            return _from_table(read_text(path, wanted.encoding), wanted, path.stem)
        if wanted.id or wanted.lat or wanted.lon:
            raise InputError("--id, --lat and --lon name the columns of a CSV file")
        if network:
            return places_on_network(network, name=path.stem)
        if suffix == ".npy":
            return _from_array(path)
        if suffix in (".tsp", ".atsp"):
            return read_tsplib(read_text(path, wanted.encoding), path.stem)
        raise InputError(
            f"cannot read {suffix or 'such'} files: give .tsp, .atsp, .csv, .npy, .graphml or .gr"
        )
