"""`antgpu suggest`: the next experiments, from a study and a table of results. It keeps no state."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from antgpu.engine.genes import Real
from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, blaming, warn
from antgpu.float_errors import own_float_errors
from antgpu.functions.admission import Admission
from antgpu.functions.columns import TrialColumns
from antgpu.functions.definition import as_kept_constraints, studys_start
from antgpu.functions.experiments import ResultsTable, earlier_results, table_in
from antgpu.functions.incumbent import Progress
from antgpu.functions.optimizer import MOST_BY_HAND
from antgpu.functions.options import SearchSettings, Study, TableReading
from antgpu.functions.result import UNFINISHED, Ending, Minimum, minimum_of
from antgpu.functions.search import Search
from antgpu.functions.storage import read_space
from antgpu.functions.values import has_failed
from antgpu.io.tabular.numbers import Decimal, number_cell
from antgpu.options import Help, Options, Seed

MOST_SUGGESTIONS = 100
WIDEST_EVEN_RANGE = 1e6  # times a value
SHOWN_DIGITS = 4  # of a gene's range, or of its value on a log scale


class Suggesting(Options):
    count: Annotated[int, Field(ge=1, le=MOST_SUGGESTIONS), Help("How many experiments to suggest.")] = 1
    seed: Seed = 0


class Layout(NamedTuple):
    """Of the table that the rows are for."""

    header: list[str]
    gene_columns: Mapping[str, int | None]
    delimiter: str = ","
    decimal: Decimal = "point"


class Suggestions(NamedTuple):
    points: list[dict[str, Any]]
    rows: list[list[Any]]  # with the header first, if the table is new
    delimiter: str
    results: int
    failed: int
    pending: int
    best: Minimum


def _size_of(gene: Real, value: float) -> float:
    """Its range, unless that says little of its value."""
    is_even = not gene.log and gene.high - gene.low < WIDEST_EVEN_RANGE * (abs(value) or 1)
    return gene.high - gene.low if is_even else abs(value) or 1


def _tidied(space: SearchSpace, coordinates: Floats) -> Floats:
    """With no more digits than anybody could set."""
    tidy = coordinates.copy()
    for key, gene in space.genes.items():
        if isinstance(gene, Real) and not gene.step and gene.low < gene.high:
            at = space.spans[key].start
            decimals = SHOWN_DIGITS - 1 - math.floor(math.log10(_size_of(gene, tidy[at])))
            tidy[at] = min(gene.high, max(gene.low, round(float(tidy[at]), decimals)))
    return tidy + 0.0


def _next_coordinates(search: Search, count: int) -> Iterator[Floats]:
    region = search.admission.region
    while count and (candidates := search.ask(count)):
        count -= len(candidates)
        for candidate in candidates:
            tidy = _tidied(search.space, candidate.coordinates)
            yield tidy if region is None or region.contains(tidy) else candidate.coordinates
    if count:
        cause = "that meets the constraints" if region else "of the space"
        warn(f"no further point {cause} was found that is not in the table")


def _row(layout: Layout, columns: TrialColumns, coordinates: Floats) -> list[Any]:
    row: list[Any] = [None] * len(layout.header)
    for name, cell in zip(columns.genes, columns.gene_cells(coordinates), strict=True):
        if (column := layout.gene_columns[name]) is None:
            raise InputError(f"the table needs a column for the gene {name!r}")
        row[column] = number_cell(cell, layout.decimal) if isinstance(cell, float) else cell
    return row


def _is_new(path: Path) -> bool:
    if not path.exists():
        warn(f"{path} does not exist, so these rows begin a new table")
    return not path.exists() or not path.stat().st_size


@own_float_errors()
def suggest(options: Mapping[str, Any], path: Path) -> Suggestions:
    study = Study.picked_from(options)
    space, x0 = studys_start(study, read_space(study.space))
    settings = SearchSettings.picked_from(options)
    columns = TrialColumns(space, settings.names)
    layout = Layout(
        [*columns.genes.values(), *columns.values], {it: at for at, it in enumerate(columns.genes)}
    )
    known = [earlier_results(study.earlier, space, settings, options)] if study.earlier else []
    if not (is_new := _is_new(path)):
        with blaming(path):
            table = table_in(path, space, options)
            results = ResultsTable(table, space, settings, TableReading.picked_from(options).decimal)
            known.append(results.experiments())
        delimiter = "\t" if table.sheet else table.delimiter  # which a spreadsheet takes as it is pasted
        layout = Layout(results.header, results.gene_columns, delimiter, results.decimal_mark())
    told = sum(len(part.measurements) for part in known)
    failed = sum(has_failed(it) for part in known for it in part.measurements)
    pending = known[-1].pending if not is_new else np.empty((0, len(space.scale.least)))
    # Each new row gives other random numbers, or the first points would be the same again.
    seed = np.random.SeedSequence([settings.seed, told + len(pending)]).generate_state(1)[0]
    admission = Admission(space, None if told or len(pending) else x0, MOST_BY_HAND + told + len(pending))
    if objective := as_kept_constraints(study, space, settings):
        admission.keep_to(objective.constraints.linear, objective.curved_values)
    search = Search(
        admission,
        settings.model_copy(update={"seed": int(seed), "noisy": False}),
        MOST_BY_HAND,
        Progress(settings.objectives),
    )
    for part in known:
        search.learn(part.coordinates, [it[: settings.objectives] for it in part.measurements])
    search.expect(pending)
    best = minimum_of(space, settings, search.incumbent(), search.progress, Ending(UNFINISHED, "serial"))
    chosen = list(_next_coordinates(search, Suggesting.picked_from(options).count))
    with blaming(path):
        rows = [*[layout.header] * is_new, *(_row(layout, columns, it) for it in chosen)]
    return Suggestions(
        list(map(space.values_at, chosen)), rows, layout.delimiter, told, failed, len(pending), best
    )
