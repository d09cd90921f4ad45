"""What a report tells its reader to do next."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from antgpu.engine.gene_values import value_of
from antgpu.engine.genes import Integer, Real
from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace
from antgpu.text import listed

AT_A_BOUND = 1e-3  # of a gene's range
FEWEST_LEVELS = 3  # with fewer, every value is a bound
BY_CONVERGENCE = {
    "improving": "The search was still improving. Resume it with more evaluations.",
    "never improved": (
        "The search never improved on its first points. Check that the genes do change the value, that "
        "the direction is right, and that their ranges suit them."
    ),
    "converged": "The search has converged. Going on helps only if a better minimum lies elsewhere.",
}


def _genes_at_bounds(space: SearchSpace, coordinates: Floats) -> Iterator[str]:
    (point,) = space.encode(coordinates[None])
    axis_of = {column: axis for axis, column in enumerate(space.scale.columns.tolist())}
    for key in space.active_keys(coordinates):
        gene = space.genes[key]
        column = space.spans[key].start
        if not isinstance(gene, Real | Integer) or column not in axis_of:
            continue
        axis = axis_of[column]
        if 0 < space.cube.levels[axis] < FEWEST_LEVELS:
            continue
        ends = {"lower": (space.scale.least, space.cube.lower), "upper": (space.scale.most, space.cube.upper)}
        for side, (bounds, edges) in ends.items():
            is_near = coordinates[column] == bounds[column] or abs(point[axis] - edges[axis]) <= AT_A_BOUND
            if is_near and np.isfinite(bounds[column]):
                yield f"{space.tree.names[key]} ({side}, {value_of(gene, [float(bounds[column])]):g})"


def advice_for(summary: Mapping[str, Any], space: SearchSpace | None, best: Floats | None) -> Iterator[str]:
    if not summary["feasible"] and summary["violation"]:
        yield (
            "No point was feasible. Check that the constraints can all hold inside the bounds, or give a "
            "feasible point as x0."
        )
    if summary["usable"] and space and best is not None and (genes := list(_genes_at_bounds(space, best))):
        yield f"At a bound: {listed(genes)}. Widen that range if you can: a better point may lie beyond."
    if summary["convergence"] in BY_CONVERGENCE and (
        summary["usable"] or summary["convergence"] == "improving"
    ):
        yield BY_CONVERGENCE[summary["convergence"]]
