"""How a search's points and results are laid out in a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.gene_values import numbers_of, stacked_values, value_of
from antgpu.engine.genes import Choice, Integer, Permutation, Real
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.space import SearchSpace
from antgpu.functions.halving import LearningCurve
from antgpu.functions.storage import label_of
from antgpu.functions.trials import TrialRows
from antgpu.functions.values import reason_for_failure
from antgpu.io.csv_writer import as_cell
from antgpu.text import printable

LONGEST_REASON = 300
CURVE_COLUMNS = ("epochs", "stopped_early", "rungs")
OWN_COLUMNS = ("evaluation", "constraints", "violation", "failure")

LoggedEvaluation = tuple[Floats, Measurement]


def labels_of(gene: Choice) -> list[str]:
    """On one line each, and all different."""
    labels = [printable(label_of(choice)) for choice in gene.choices]
    are_distinct = len(set(map(as_cell, labels))) == len(labels)
    return labels if are_distinct else [f"{label} #{index}" for index, label in enumerate(labels)]


def listed_numbers(cell: str) -> list[float]:
    return list(map(float, filter(None, cell.strip("[]").split(","))))


class TrialColumns:
    """Genes of one name share a column, which is blank where none is active. A permutation is its indexes.

    Attributes:
        genes: The header of each gene's column, by the gene's name.
        values: Those of the objectives.
    """

    def __init__(self, space: SearchSpace, objectives: Sequence[str], has_curves: bool = False) -> None:
        self._space = space
        self._has_curves = has_curves
        self._labels = {key: labels_of(gene) for key, gene in space.genes.items() if isinstance(gene, Choice)}
        own = {*OWN_COLUMNS, *CURVE_COLUMNS * has_curves}
        self.values = [printable(f"value_{name}" if name in own else name) for name in objectives]
        taken = own.union(self.values)
        self.genes = {
            name: printable(f"gene_{name}" if name in taken else name) for name in space.tree.distinct_names
        }

    # In a file

    def _cell(self, key: str, numbers: list[float]) -> Any:
        gene = self._space.genes[key]
        if isinstance(gene, Choice):
            label = self._labels[key][int(numbers[0])]
            choice = gene.choices[int(numbers[0])]
            return choice if isinstance(choice, int | float) and str(choice) == label else label
        if isinstance(gene, Permutation):
            return " ".join(str(int(number)) for number in numbers)
        return value_of(gene, numbers)

    def gene_cells(self, coordinates: Floats) -> list[Any]:
        space = self._space
        numbers = coordinates.tolist()
        cells = dict.fromkeys(self.genes)
        for key in space.active_keys(coordinates):
            cells[space.tree.names[key]] = self._cell(key, numbers[space.spans[key]])
        return list(cells.values())

    def header(self) -> list[str]:
        curves = CURVE_COLUMNS * self._has_curves
        return ["evaluation", *self.genes.values(), *self.values, "constraints", "failure", *curves]

    def row(self, number: int, coordinates: Floats, measurement: Measurement) -> list[Any]:
        objectives = len(self.values)
        if reason := reason_for_failure(measurement):
            results: list[Any] = [*[None] * objectives, None, printable(reason)[:LONGEST_REASON]]
        else:
            constraints = list(measurement[objectives:])
            results = [*measurement[:objectives], str(constraints) if constraints else None, None]
        if self._has_curves:
            curve = (
                measurement
                if isinstance(measurement, LearningCurve)
                else LearningCurve.of((), 0, [], is_stopped=False)
            )
            results += [curve.epochs, curve.is_stopped, str(curve.rungs)]
        return [number, *self.gene_cells(coordinates), *results]

    def _numbers(self, key: str, cell: str) -> Sequence[float]:
        gene = self._space.genes[key]
        if isinstance(gene, Choice):
            labels = self._labels[key]
            return [labels.index(cell if cell in labels else cell.removeprefix("'"))]
        if isinstance(gene, Permutation):
            return numbers_of(Permutation(len(gene.items)), list(map(int, cell.split())))
        return numbers_of(gene, cell)

    def coordinates_in(self, cells: Mapping[str, str]) -> Floats:
        names = self._space.tree.names
        return self._space.coordinates_by(lambda key: self._numbers(key, cells[self.genes[names[key]]]))

    def read(self, row: Sequence[str]) -> LoggedEvaluation:
        """A row that it wrote. Raises ValueError for any other."""
        cells = dict(zip(self.header(), row, strict=True))
        measurement: Measurement = (math.nan,)
        if not cells["failure"]:
            measurement = (
                *(float(cells[name]) for name in self.values),
                *listed_numbers(cells["constraints"]),
            )
        if self._has_curves:
            epochs, stopped, rungs = (cells[name] for name in CURVE_COLUMNS)
            measurement = LearningCurve.of(
                measurement, int(epochs), listed_numbers(rungs), stopped == str(True)
            )
        return self.coordinates_in(cells), measurement

    # In Python

    def _gene_column(self, name: str, coordinates: Floats, are_active: NDArray[np.bool_]) -> NDArray[Any]:
        space = self._space
        keys = space.tree.keys_of(name)
        genes = [space.genes[key] for key in keys]
        is_numeric = all(isinstance(gene, Real | Integer) for gene in genes)
        if is_numeric and keys[0] not in space.tree.conditions:
            return stacked_values(genes[0], coordinates[:, space.spans[keys[0]]])
        column = np.full(len(coordinates), math.nan if is_numeric else None)
        for key, gene in zip(keys, genes, strict=True):
            for row in np.flatnonzero(are_active[:, space.spans[key].start]):
                column[row] = value_of(gene, coordinates[row, space.spans[key]].tolist())
        return column

    def table(self, trials: TrialRows) -> NDArray[Any]:
        """A structured array, with the caller's own objects."""
        are_active = self._space.active(trials.coordinates)
        columns = {
            "evaluation": trials.numbers.astype(np.int64),
            **{
                it: self._gene_column(name, trials.coordinates, are_active) for name, it in self.genes.items()
            },
            **dict(zip(self.values, trials.values.T, strict=True)),
            "violation": trials.violations,
        }
        if self._has_curves:
            columns |= {"epochs": trials.epochs.astype(np.int64), "stopped_early": trials.stopped > 0}
        table = np.empty(len(trials.numbers), [(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            table[name] = column
        return table
