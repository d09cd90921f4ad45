"""Evolving a classic ant algorithm's parameters on some instances, and testing them on others."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu import progress
from antgpu.backends import Backend
from antgpu.engine.population import population_rows
from antgpu.engine.race import Verdict, interval_columns, mean_and_interval, repeat_runs
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.errors import InputError
from antgpu.io.csv_writer import write_table
from antgpu.places.places import Ends, Places
from antgpu.places.storage import fingerprint, write_places
from antgpu.progress import Tick, part_of
from antgpu.routing.tours.classic import (
    CANDIDATES,
    ClassicColonies,
    Parameters,
    TourBudget,
    check_local_search,
    genome_for,
    write_parameters,
)
from antgpu.routing.tours.encoding import FEWEST_CITIES, TourEncoding, encode
from antgpu.routing.tuning.result import TEST_RUNS, InstanceResult, MeanLength, Tuning
from antgpu.runs.evolution import Evolution, Settings
from antgpu.runs.evolution_job import EvolutionJob
from antgpu.runs.folder import RESULTS
from antgpu.runs.job import INTERRUPT
from antgpu.runs.placement import BackendFor

PARAMETERS = "params.toml"
REFERENCE_RUNS = 4


def instance_file(number: int | str) -> str:
    return f"instance-{number}.npz"


def _encoded(places: Places, budget: TourBudget) -> TourEncoding:
    if len(places.ids) < FEWEST_CITIES:
        raise InputError(f"{places.name} has {len(places.ids)} places, too few to tune on")
    encoding = encode(places, Ends(), CANDIDATES)
    check_local_search([encoding], budget)
    return encoding


def best_lengths(
    encoding: TourEncoding,
    backend: Backend,
    parameters: Parameters,
    runs: int,
    key: np.uint64,
    tick: Tick | None = None,
) -> NDArray[np.int64]:
    """Encoded lengths of independent runs."""
    scorer = Scorer(ClassicColonies([encoding], [0], parameters), backend, probe_rows=runs)
    scorer.compile()
    return np.asarray(repeat_runs(scorer, genome_for(parameters)[None], runs, key, tick).outputs.length)


def _instance_result(name: str, lengths: NDArray[Any]) -> InstanceResult:
    """`lengths` has a row for the champion's runs, and one for the default's."""
    champion, default = (MeanLength(*mean_and_interval(runs)) for runs in lengths)
    return InstanceResult(name, champion, default)


class TuningJob(EvolutionJob):
    """A colony's fitness is its mean share above what default Ant Colony System reaches on each instance."""

    def __init__(
        self,
        training: Sequence[Places],
        testing: Sequence[Places],
        options: Mapping[str, Any],
        backend_for: BackendFor,
    ) -> None:
        self._budget = TourBudget.picked_from(options)
        self._default = Parameters.parse(self._budget.model_dump())
        self._instances = [*training, *testing]
        self._tests = [(places.name, _encoded(places, self._budget)) for places in testing]
        encodings = [_encoded(places, self._budget) for places in training]
        settings = Settings.picked_from(options)
        unscaled = ClassicColonies(encodings, [1] * len(encodings), self._budget)
        rows = population_rows(unscaled, settings.colonies)
        limits = options["generations"], options["time"]
        backend = backend_for(scoring_workload(unscaled, rows, *limits, settings.trials))
        key = stream(settings.seed, Purpose.SCORING)
        references = [
            int(best_lengths(it, backend, self._default, REFERENCE_RUNS, key).mean()) for it in encodings
        ]
        problem = ClassicColonies(encodings, references, self._budget)
        evolution = Evolution(Scorer(problem, backend, rows), options)
        files = [instance_file(number) for number in range(1, len(self._instances) + 1)]
        super().__init__(
            evolution, {**options, "files": files[: len(training)], "test": files[len(training) :]}
        )

    def identity(self) -> str:
        return " ".join(map(fingerprint, self._instances))

    def write_inputs(self, folder: Path) -> None:
        for number, places in enumerate(self._instances, 1):
            write_places(folder / instance_file(number), places)

    def _test(self, champion: Parameters) -> NDArray[Any]:
        """True lengths, as [instance, contender, run]."""
        lengths = np.empty((len(self._tests), 2, TEST_RUNS))
        share = 1 / (2 * len(self._tests))
        for index, (_, encoding) in enumerate(self._tests):
            key = stream(self.evolution.settings.seed, Purpose.FINAL, 1 + index)
            for side, parameters in enumerate((champion, self._default)):
                tick = part_of(partial(progress.advance, "Testing"), (2 * index + side) * share, share)
                encoded = best_lengths(
                    encoding, self.evolution.scorer.backend, parameters, TEST_RUNS, key, tick
                )
                lengths[index, side] = encoding.true_length(encoded)
        return lengths

    def _tuning(self, verdict: Verdict, stopped_by: str, folder: Path | None, started: float) -> Tuning:
        champion = Parameters.of(verdict.champion.genes, self._budget)
        tests = []
        overall = None
        if stopped_by != INTERRUPT:
            lengths = self._test(champion)
            tests = [_instance_result(name, own) for (name, _), own in zip(self._tests, lengths, strict=True)]
            overall = _instance_result("mean", lengths.mean(axis=0))
        return Tuning(
            parameters=champion.model_dump(),
            tests=tests,
            overall=overall,
            backend=self.evolution.scorer.backend.name,
            stopped_by=stopped_by,
            seconds={"total": self.evolution.history.clock.seconds + perf_counter() - started},
            folder=folder,
            history=self.evolution.history.rows.copy(),
            _verdict=verdict,
        )

    def finish(self, stopped_by: str, folder: Path | None) -> Tuning:
        started = perf_counter()
        return self._tuning(self.evolution.choose_champion(), stopped_by, folder, started)

    def best_so_far(self, folder: Path | None) -> Tuning | None:
        if not self.evolution.history.generation:
            return None
        return self._tuning(self.evolution.last_leader(), INTERRUPT, folder, perf_counter())

    def write_results(self, folder: Path, result: Tuning) -> None:
        super().write_results(folder, result)
        write_parameters(folder / PARAMETERS, Parameters.parse(result.parameters))
        rows = [
            {"file": tested.name, "name": name, "length": it.length, **interval_columns(it.interval)}
            for tested in result.tests
            for name, it in tested.contenders().items()
        ]
        write_table(folder / RESULTS, rows)
