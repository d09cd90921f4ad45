"""`evolve` with map-elites: the cells to fill, and the map that it ends with."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.cells import CellCounts, Range, cell_count, cells_for, located
from antgpu.engine.measurements import Floats
from antgpu.engine.problem import gene_ranges
from antgpu.engine.race import Estimate, genome_of, mean_and_interval, named_genes, repeat_runs
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.kernels.elites.tables import Cells
from antgpu.optimizers.map_elites import RUNS_BY_RUNG, MapElites
from antgpu.options import Help, OneOrMore, Options, suggestion
from antgpu.progress import advance
from antgpu.runs.elite_map import EliteMap, cell_text, layout_of, map_summary, write_map
from antgpu.runs.evolution import Evolution
from antgpu.runs.evolvable import Behaviour, Evolvable
from antgpu.text import counted

MAP_ELITES = "map-elites"
COLONY_SIDES = {1: 24, 2: 16, 3: 8}  # by the number of measures
COLONY_CENTROIDS = 256
SMALL_POPULATION = 1000  # below which a map has fewer cells
SMALL_MAP_SHARE = 0.625  # of each side
SURVEYED_GENOMES = 64
SURVEY_RUNS = 2
HEADROOM = 1.25  # over the most that the survey saw
ROUND_NUMBERS = (1, 1.2, 1.6, 2, 2.4, 3.2, 4, 4.8, 6.4, 8, 10)
FEWEST_ELITE_RUNS = 16
ELITES_SHARE = 0.25  # of the search's runs, which placing the elites may take again, as may measuring them
CANDIDATES_PER_CELL = 2  # since some move to a neighbour once they are run again
RACED_ELITES = 64
PLACING = 1  # beside the champion's 0, in the final stream
MEASURING = 2


class MeasureOptions(Options):
    measure: Annotated[
        list[str] | None,
        OneOrMore,
        Help(
            "For map-elites, an axis of the map: ground_covered, trail_following, steps_per_ant, "
            "foods_found or deliveries.",
            "NAME",
            default="the first two",
        ),
    ] = None
    cells: Annotated[
        CellCounts | None,
        Help("The map's cells along each measure, like 16,12.", "N,N", default="up to 16", flag_type=str),
    ] = None
    ranges: Annotated[
        list[Range] | None, Help("Of the measures, each as (low, high).", default="surveyed", is_flag=False)
    ] = None

    def _columns(self, offered: list[Behaviour]) -> list[int]:
        names = [it.name for it in offered]
        if not names:
            raise InputError("only colonies of ants have measures: for a function of yours, use `illuminate`")
        wanted = [name.strip().lower().replace("-", "_") for name in self.measure or ()] or names[:2]
        for name in wanted:
            if name not in names:
                known = f"{', '.join(names)}{suggestion(name, names)}"
                raise InputError(f"{name!r} is no measure under this objective, which has {known}")
            if wanted.count(name) > 1:
                raise InputError(f"the measure {name} is given twice")
        return list(map(names.index, wanted))

    def check_against(self, problem: Evolvable) -> None:
        count = len(self._columns(problem.behaviours()))
        cell_count(self.cells or [1], count)
        if self.ranges and (len(self.ranges) != count or any(low >= high for low, high in self.ranges)):
            raise InputError(
                Option("ranges"), f" needs {counted(count, 'pair')} of a low and a higher number"
            )

    def settled(self, scorer: Scorer, offered: list[Behaviour], population: int) -> Self:
        columns = self._columns(offered)
        usual = COLONY_SIDES.get(len(columns), COLONY_CENTROIDS)
        side = usual if population >= SMALL_POPULATION else round(SMALL_MAP_SHARE * usual)
        ranges = self.ranges or list(map(_surveyed_ranges(scorer, offered).__getitem__, columns))
        names = [offered[column].name for column in columns]
        return self.model_copy(update={"measure": names, "cells": self.cells or [side], "ranges": ranges})

    def as_cells(self, offered: list[Behaviour]) -> Cells:
        """Once they are settled."""
        return cells_for(self.ranges or (), self.cells or (), self._columns(offered))


def _rounded_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(round(it * power, 12) for it in ROUND_NUMBERS if it * power >= value)


def _surveyed_ranges(scorer: Scorer, offered: list[Behaviour]) -> list[Range]:
    """From 0 to beyond what random genomes do. The survey has its own seed, so every run has the same map."""
    low, high = gene_ranges(scorer.problem.genes).T
    shares = np.random.default_rng(0).random((SURVEYED_GENOMES, len(low)))
    baselines = [genome_of(scorer.problem, genes) for genes in scorer.problem.baselines().values()]
    genomes = np.vstack([low + shares * (high - low), *baselines]).astype(np.float32)
    runs = _runs_of(scorer, genomes, SURVEY_RUNS, stream(0, Purpose.PLANNING), "Surveying")
    reaches = (_rounded_up(HEADROOM * most or 1) for most in runs.behaviour.max(axis=0).tolist())
    return [(0.0, float(min(it.most, reach))) for it, reach in zip(offered, reaches, strict=True)]


class _Runs(NamedTuple):
    fitness: Floats  # [genome, run]
    behaviour: Floats  # [genome, measure]: the means


def _runs_of(scorer: Scorer, genomes: NDArray[Any], runs: int, key: np.uint64, stage: str) -> _Runs:
    scores = repeat_runs(scorer, genomes, runs, key, partial(advance, stage))
    behaviour = scores.outputs.behaviour.reshape(len(genomes), runs, -1)
    return _Runs(
        scores.fitness.reshape(-1, runs).astype(np.float64), behaviour.mean(axis=1, dtype=np.float64)
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ColonyMap(EliteMap):
    """Its figures are means of fresh runs, which played no part in choosing or placing the elites.

    Attributes:
        intervals: An approximate 95% interval for each `fun`.
        behaviour: Every measure that the problem offers, by name, for each elite.
        runs: How many runs are behind each, but for the champion's `fun`.
        champions_cell: None if the champion is outside the ranges.
        steadiness: The share of the elites whose fresh means lie in their own cell, or next to it.
        outside: How many of the search's colonies had a measure outside its range.
    """

    intervals: Floats = field(repr=False)
    behaviour: dict[str, Floats] = field(repr=False)
    runs: int
    champions_cell: tuple[int, ...] | None
    steadiness: float
    outside: int

    def sentences(self) -> list[str]:
        if not len(self):
            return ["The map is empty, since no elite lies within its ranges."]
        cells = counted(math.prod(self.shape), "cell")
        lines = [
            f"The map of {' and '.join(self.names)} has {len(self):,} of its {cells} filled. "
            f"On {self.runs:,} fresh runs each, {self.steadiness:.0%} stayed in their cell or next to it."
        ]
        if self.champions_cell:
            lines.append(f"The champion is in cell {cell_text(self.champions_cell)}.")
        if self.outside:
            lines.append(f"{counted(self.outside, 'run')} of the search lay outside the measures' ranges.")
        return lines

    def summary(self) -> dict[str, Any]:
        names = "runs", "champions_cell", "steadiness", "outside"
        return map_summary(self) | {name: getattr(self, name) for name in names}

    def write(self, folder: Path, gene_names: list[str], figure_format: str) -> None:
        others = {name: it for name, it in self.behaviour.items() if name not in self.names}
        figures = np.column_stack([self.intervals, *others.values()]).tolist()
        rows = ([*own, *genes.values()] for own, genes in zip(figures, self.x, strict=True))
        write_map(folder, self, ["interval_low", "interval_high", *others, *gene_names], rows, figure_format)


def _steadiness(cells: Cells, placed: Floats, fresh: Floats) -> float:
    """Among centroids, a neighbour is as far away as it would be in a grid of as many cells."""
    sides = (
        np.full(len(cells.low), cells.total ** (1 / len(cells.low))) if len(cells.centroids) else cells.sides
    )
    before, after = (
        np.floor((it - cells.low) / (cells.high - cells.low) * sides).clip(0, sides - 1)
        for it in (placed, fresh)
    )
    return float(np.mean((np.abs(before - after) <= 1).all(axis=1))) if len(placed) else 0.0


def _highest_entries(cells: NDArray[np.int64]) -> list[int]:
    """The rows of each cell's last few, of entries that come rung by rung."""
    by_cell = defaultdict(list)
    for row, cell in enumerate(cells.tolist()):
        by_cell[cell].append(row)
    return [row for rows in by_cell.values() for row in rows[-CANDIDATES_PER_CELL:]]


class MapMaker:
    """Chooses each cell's elite among the archive's entries, which have more or less luck in them."""

    def __init__(self, evolution: Evolution, optimizer: MapElites, offered: list[Behaviour]) -> None:
        self._evolution = evolution
        self._scorer = evolution.scorer
        self._offered = offered
        self._outside = optimizer.outsiders
        self._cells = optimizer.current_cells()
        elites = optimizer.elites()
        low, high = gene_ranges(evolution.problem.genes, np.float64).T
        rungs, cells = np.divmod(elites.slots, self._cells.total)
        rows = _highest_entries(cells)
        self._genomes = (low + elites.points[rows] * (high - low)).clip(low, high).astype(np.float32)
        settings = evolution.settings
        search_runs = settings.colonies * settings.trials * len(evolution.history)
        affordable = ELITES_SHARE * search_runs / max(1, len(rows))
        self._runs = min(settings.final_trials, int(np.clip(affordable, FEWEST_ELITE_RUNS, RUNS_BY_RUNG[-1])))
        self._fitness = elites.costs[rows]
        self._measures = elites.measures[rows]
        is_unsure = np.take(RUNS_BY_RUNG, rungs[rows]) * settings.trials < self._runs
        again = self._runs_of(self._genomes[is_unsure], PLACING)
        self._fitness[is_unsure] = again.fitness.mean(axis=1)
        self._measures[is_unsure] = again.behaviour[:, self._cells.columns]

    def _runs_of(self, genomes: NDArray[Any], purpose: int) -> _Runs:
        if not len(genomes):
            return _Runs(np.empty((0, self._runs)), np.empty((0, len(self._offered))))
        key = stream(self._evolution.settings.seed, Purpose.FINAL, purpose)
        return _runs_of(
            self._scorer, genomes, self._runs, key, "Placing" if purpose == PLACING else "Measuring the map"
        )

    def best_genomes(self) -> NDArray[np.float32]:
        """For the champion's race."""
        return self._genomes[np.argsort(self._fitness, kind="stable")[:RACED_ELITES]]

    def with_champion(self, champion: Estimate) -> ColonyMap:
        """Each is placed by its mean behaviour, and the fittest keeps a cell. The champion keeps its own."""
        problem = self._evolution.problem
        columns = self._cells.columns
        winner = genome_of(problem, champion.genes)[None]
        genomes = np.vstack([winner, self._genomes])
        placed = np.vstack([self._runs_of(winner, PLACING).behaviour[:, columns], self._measures])
        best_first = np.argsort([-np.inf, *self._fitness], kind="stable")
        filled, first = np.unique(located(self._cells, placed)[best_first], return_index=True)
        kept = best_first[first[filled >= 0]]
        fresh = self._runs_of(genomes[kept], MEASURING)
        estimates = [
            mean_and_interval(fitness) if row else (champion.fitness, champion.interval)
            for row, fitness in zip(kept, fresh.fitness, strict=True)
        ]
        points = [named_genes(problem, genome) for genome in genomes[kept]]
        layout = layout_of(self._cells, filled[filled >= 0])
        return ColonyMap(
            x=points,
            fun=np.array([mean for mean, _ in estimates]),
            measures=fresh.behaviour[:, columns],
            names=[self._offered[column].name for column in columns],
            **layout,
            value_name="fitness",
            point_at=points.__getitem__,
            intervals=np.reshape([interval for _, interval in estimates], (-1, 2)),
            behaviour={it.name: column for it, column in zip(self._offered, fresh.behaviour.T, strict=True)},
            runs=self._runs,
            champions_cell=next(map(tuple, layout["cells"][kept == 0].tolist()), None),
            steadiness=_steadiness(self._cells, placed[kept], fresh.behaviour[:, columns]),
            outside=self._outside,
        )
