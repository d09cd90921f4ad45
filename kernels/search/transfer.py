"""Between an optimizer's points, which are float64 in the unit cube, and a batch of any float type."""

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32

from ..batch import Batch
from ..primitives import Array


def scale_points(row: u32, points: Array, size: i64, ranges: Array, leader: Array, batch: Batch) -> None:
    """Rows past `size` are copies of the `leader`, or of the first row if it is NaN."""
    source = i64(row) if row < size else i64(0)
    for gene in range(points.shape[1]):
        low = f64(ranges[gene, 0])
        high = f64(ranges[gene, 1])
        if row >= size and leader[gene] == leader[gene]:
            batch.genes[row, gene] = leader[gene]
        else:
            batch.genes[row, gene] = min(high, max(low, low + points[source, gene] * (high - low)))
    batch.ids[row] = row
    batch.parents[row, 0] = i64(row) % size
    batch.parents[row, 1] = i64(row) % size


def copy_costs(row: u32, fitness: Array, costs: Array) -> None:
    costs[row] = fitness[row]


def copy_extremes(thread: u32, costs: Array, order: Array, size: i64, extremes: Array) -> None:
    extremes[0] = costs[order[0]]
    extremes[1] = costs[order[size - 1]]
