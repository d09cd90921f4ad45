"""Matrix products whose sums run in one order, however many columns a device takes at once."""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint64 as u64

from ..primitives import Array, add_product, gang_size, lanes_at, set_lanes, spread
from .tables import COLUMN_TILE, ROW_TILE


class Matrix(NamedTuple):
    """A view of a flat array as rows and columns. Swapping the two steps transposes it."""

    cells: Array
    start: i64
    row_step: i64
    column_step: i64


def _at(matrix: Matrix, row: Any, column: Any) -> u64:
    return u64(matrix.start + row * matrix.row_step + column * matrix.column_step)


def multiply(product: Matrix, left: Matrix, right: Matrix, rows: Any, depth: Any, columns: Any) -> None:
    """Only `left` may be transposed. Rows and columns up to a whole tile are read and written too."""
    for column in range(0, columns, gang_size()):
        for row in range(0, rows, ROW_TILE):
            # Four sums at once hide the latency of an add, and share each fetch from `right`.
            first = second = third = fourth = spread(f32(0))
            for term in range(depth):
                shared = lanes_at(right.cells, _at(right, term, column))
                first = add_product(first, spread(left.cells[_at(left, row, term)]), shared)
                second = add_product(second, spread(left.cells[_at(left, row + 1, term)]), shared)
                third = add_product(third, spread(left.cells[_at(left, row + 2, term)]), shared)
                fourth = add_product(fourth, spread(left.cells[_at(left, row + 3, term)]), shared)
            set_lanes(product.cells, _at(product, row, column), first)
            set_lanes(product.cells, _at(product, row + 1, column), second)
            set_lanes(product.cells, _at(product, row + 2, column), third)
            set_lanes(product.cells, _at(product, row + 3, column), fourth)


def transpose(target: Matrix, source: Matrix, rows: Any, columns: Any) -> None:
    for row in range(rows):
        for column in range(columns):
            target.cells[_at(target, column, row)] = source.cells[_at(source, row, column)]


def sum_of_squares(cells: Array, spare: Array) -> f32:
    """Summed by column of a tile and then across, so that the gang's size cannot change the order."""
    for column in range(0, COLUMN_TILE, gang_size()):
        partial = spread(f32(0))
        for at in range(column, cells.size, COLUMN_TILE):
            lanes = lanes_at(cells, u64(at))
            partial = add_product(partial, lanes, lanes)
        set_lanes(spare, u64(column), partial)
    total = f32(0)
    for column in range(COLUMN_TILE):
        total += spare[column]
    return total


def fill(cells: Array, value: f32) -> None:
    for at in range(cells.size):
        cells[at] = value


def copy(target: Array, source: Array) -> None:
    for at in range(target.size):
        target[at] = source[at]
