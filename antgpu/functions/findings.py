"""What a minimization learned, as its report shows it: read from the folder, with no code of the user's."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace
from antgpu.functions.advice import advice_for
from antgpu.functions.columns import TrialColumns
from antgpu.functions.gene_plots import genes_figure, plotted_genes
from antgpu.functions.importance import importance_of
from antgpu.functions.job import CHOSEN
from antgpu.functions.log import EARLIER_RESULTS, EVALUATIONS, has_curves, read_trials
from antgpu.functions.options import SearchSettings
from antgpu.functions.storage import ARRAYS, read_space, stored_array_space
from antgpu.functions.trials import TrialRows, Trials
from antgpu.io.archive import read_archive
from antgpu.options import MOST_COUNT
from antgpu.runs.folder import RESULTS
from antgpu.runs.report.page import csv_rows
from antgpu.runs.report.pictures import Picture

MOST_SHOWN_GENES = 50
MOST_READ_TRIALS = 4000
FIRST_TRIALS = 1000  # are all read, since they are the most widely spread


class StudyFindings:
    """Each part is worked out only if the page shows it, and is left out if its file is lost."""

    def __init__(
        self, folder: Path, stored: Mapping[str, Any], summary: Mapping[str, Any], settings: SearchSettings
    ) -> None:
        self._folder = folder
        self._stored = stored
        self._summary = summary
        self.settings = settings

    @cached_property
    def _space(self) -> SearchSpace | None:
        with suppress(KeyError, OSError, ValueError):
            if "space" in self._stored:
                return read_space(self._stored["space"], takes_labels=True)
            return stored_array_space(read_archive(self._folder / ARRAYS), MOST_SHOWN_GENES)
        return None

    @cached_property
    def _columns(self) -> TrialColumns | None:
        yields = has_curves(self._folder / EVALUATIONS)
        return TrialColumns(self._space, self.settings.names, yields) if self._space else None

    @cached_property
    def results(self) -> list[dict[str, str]]:
        return csv_rows(self._folder / RESULTS)

    @cached_property
    def _best_cells(self) -> dict[str, str]:
        chosen = (row for row in self.results if row.get(CHOSEN) or len(self.results) == 1)
        return next(chosen, {})

    @cached_property
    def _best(self) -> Floats | None:
        with suppress(KeyError, ValueError):
            return self._columns.coordinates_in(self._best_cells) if self._columns else None
        return None

    @cached_property
    def _trials(self) -> TrialRows | None:
        """A compiled search that stayed on its backend has only each new best point, which would mislead."""
        if not (self._space and self._columns) or "first_budget" in self._stored:
            return None
        trials = Trials(len(self._space.scale.least), self.settings.signs)
        first = 1 + self._summary["forgotten"]
        stride = math.ceil(self._summary["nfev"] / MOST_READ_TRIALS) or 1
        read = partial(read_trials, columns=self._columns, trials=trials)
        read(self._folder / EARLIER_RESULTS, rows=range(1, MOST_READ_TRIALS * (first == 1) + 1))
        read(self._folder / EVALUATIONS, rows=range(first, first + FIRST_TRIALS))
        read(self._folder / EVALUATIONS, rows=range(first + FIRST_TRIALS, MOST_COUNT, stride))
        return trials.all()

    @cached_property
    def importance(self) -> dict[str, float]:
        if not (self._space and self._trials):
            return {}
        return importance_of(self._space, self._trials, self.settings.signs)

    @property
    def advice(self) -> list[str]:
        is_single = self.settings.objectives == 1
        return list(advice_for(self._summary, self._space, self._best if is_single else None))

    @property
    def genes(self) -> dict[str, str]:
        """Of the best point, if they are few enough to list."""
        if not self._columns or len(self._columns.genes) > MOST_SHOWN_GENES:
            return {}
        return {name: cell for name, it in self._columns.genes.items() if (cell := self._best_cells.get(it))}

    @property
    def objectives(self) -> dict[str, str]:
        """Of the point that was chosen from a front."""
        return {name: self._best_cells[name] for name in self.settings.names if name in self._best_cells}

    @property
    def against_genes(self) -> Picture | None:
        if not (self._space and self._columns and self._trials and self.settings.objectives == 1):
            return None
        if np.isfinite(self._trials.values).sum() < 2:
            return None
        table = self._columns.table(self._trials)
        best = self._space.values_at(self._best) if self._best is not None else {}
        draw = partial(
            genes_figure, self._space, self._columns, table, self.importance, best, self._summary["fun"]
        )
        return Picture(draw(), partial(draw, is_narrow=True)) if plotted_genes(self._space, {}) else None
