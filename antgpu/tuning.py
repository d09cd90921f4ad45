"""Evolving a classic ant algorithm's parameters on some instances, and testing them on others."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, open_backend
from antgpu.engine.population import population_rows
from antgpu.engine.race import Verdict, judge, last_leader, mean_and_interval, repeat_runs
from antgpu.engine.run import Run
from antgpu.engine.scorer import Scorer
from antgpu.engine.settings import Hardware, Settings
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.formats.files import replacing
from antgpu.formats.run_folder import HISTORY, OUR_FILES, RESULTS, provenance, write_summary
from antgpu.formats.scenario import scenario_text
from antgpu.formats.tables import write_rows, write_table
from antgpu.problems.tours.classic import CANDIDATES, Budget, ClassicColonies, Parameters, genome_for
from antgpu.problems.tours.encoding import Encoding, encode
from antgpu.problems.tours.places import Ends, Places
from antgpu.progress import Tick, part_of
from antgpu.reporting.watcher import Watcher

PARAMETERS_FILE = "params.toml"
TUNING_FILES = (*OUR_FILES, PARAMETERS_FILE)
# Each score is thousands of tours, so the population is small and leans on mutation.
SETTINGS = {"colonies": 64, "generations": 18, "mutation": 0.08, "discard": 0.6, "final_trials": 16}
REFERENCE_RUNS, TEST_RUNS = 4, 100


@dataclass(frozen=True)
class Lengths:
    """The mean, over runs, of each run's best tour."""

    length: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Tuning:
    parameters: Parameters
    verdict: Verdict
    history: NDArray[Any]
    tests: list[tuple[str, dict[str, Lengths]]]  # each test file, then all together
    backend: str
    seconds: float

    @property
    def was_interrupted(self) -> bool:
        return not self.tests

    def _test_summary(self) -> dict[str, Any]:
        *files, (_, overall) = [
            (name, {key: asdict(it) for key, it in pair.items()}) for name, pair in self.tests
        ]
        return overall | {"runs": TEST_RUNS, "files": [{"name": name, **pair} for name, pair in files]}

    def summary(self) -> dict[str, Any]:
        return {
            "parameters": self.parameters.model_dump(),
            "test": None if self.was_interrupted else self._test_summary(),
            "stopped_by": "interrupt" if self.was_interrupted else "generations",
            "backend": self.backend,
            "generations": len(self.history),
            "seconds": {"total": self.seconds},
            **provenance(),
        }


def _encoded(places: Places) -> Encoding:
    if len(places.ids) < 4:
        raise InputError(f"{places.name} has {len(places.ids)} places, too few to tune on")
    return encode(places, Ends(), CANDIDATES)


def best_lengths(
    encoding: Encoding,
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


def _test(
    tests: Sequence[tuple[str, Encoding]],
    backend: Backend,
    contenders: dict[str, Parameters],
    seed: int,
    tick: Tick,
) -> list[tuple[str, dict[str, Lengths]]]:
    runs: dict[str, list[NDArray[Any]]] = {name: [] for name in contenders}
    jobs = [(index, name) for index in range(len(tests)) for name in contenders]
    for done, (index, name) in enumerate(jobs):
        encoding, key = tests[index][1], stream(seed, Purpose.FINAL, 1 + index)
        lengths = best_lengths(
            encoding,
            backend,
            contenders[name],
            TEST_RUNS,
            key,
            part_of(tick, done / len(jobs), 1 / len(jobs)),
        )
        runs[name].append(encoding.true_length(lengths))
    for lengths_by_file in runs.values():
        lengths_by_file.append(np.mean(lengths_by_file, axis=0))
    return [
        (title, {name: Lengths(*mean_and_interval(runs[name][index])) for name in contenders})
        for index, title in enumerate([*(title for title, _ in tests), "mean"])
    ]


def _evolve(run: Run, generations: int, watcher: Watcher) -> None:
    for done in range(generations):
        run.advance(part_of(partial(watcher.advance, "Evolving"), done / generations, 1 / generations))


def tune(
    training: Sequence[Places],
    testing: Sequence[Places],
    budget: Budget,
    settings: Settings,
    hardware: Hardware,
    watcher: Watcher,
) -> Tuning:
    """A colony's fitness is its mean share above what default Ant Colony System reaches on each instance.

    An interrupt ends the work with the best parameters so far, untested.
    """
    started, default = perf_counter(), Parameters.parse(budget.model_dump())
    encodings, tests = list(map(_encoded, training)), [(places.name, _encoded(places)) for places in testing]
    ClassicColonies(
        [*encodings, *(encoding for _, encoding in tests)], [], budget
    )  # refuses what cannot be tested
    with closing(open_backend(hardware.backend, hardware.threads, jobs=settings.colonies)) as backend:
        watcher.using(backend.name, backend.describe(), backend.reason)
        key = stream(settings.seed, Purpose.SCORING)
        references = [
            int(best_lengths(each, backend, default, REFERENCE_RUNS, key).mean()) for each in encodings
        ]
        problem = ClassicColonies(encodings, references, budget)
        run = Run(Scorer(problem, backend, population_rows(problem, settings)), settings)
        verdict = None
        results = []
        try:
            _evolve(run, settings.generations or 1, watcher)
            verdict = judge(run, partial(watcher.advance, "Racing"), partial(watcher.advance, "Measuring"))
            contenders = {"champion": Parameters.of(verdict.champion.genes, budget), "default": default}
            results = _test(tests, backend, contenders, settings.seed, partial(watcher.advance, "Testing"))
        except KeyboardInterrupt:
            if not run.chronicle.generation:
                raise
    verdict = verdict or last_leader(run)
    champion = Parameters.of(verdict.champion.genes, budget)
    return Tuning(champion, verdict, run.chronicle.history, results, backend.name, perf_counter() - started)


def write_tuning(folder: Path, tuning: Tuning, figure_format: str) -> None:
    from antgpu.reporting.convergence import draw_convergence
    from antgpu.reporting.style import new_figure, save_figure

    with replacing(folder / PARAMETERS_FILE) as file:
        file.write(
            "# Run with: antgpu solve FILE --params "
            f"{PARAMETERS_FILE}\n{scenario_text(tuning.parameters.model_dump())}"
        )
    with replacing(folder / HISTORY) as file:
        write_rows(file, [tuning.history.dtype.names or (), *tuning.history])
    rows = [
        {
            "file": title,
            "name": name,
            "length": it.length,
            "interval_low": it.interval[0],
            "interval_high": it.interval[1],
        }
        for title, pair in tuning.tests[:-1]
        for name, it in pair.items()
    ]
    if rows:
        write_table(folder / RESULTS, rows)
    figure = new_figure(7.2, 4.4)
    ax = draw_convergence(
        figure.subplots(), tuning.history, tuning.verdict.champion, tuning.verdict.baselines, noisy=True
    )
    ax.set_ylabel("Share above default Ant Colony System")
    save_figure(figure, folder / "convergence", figure_format)
    write_summary(folder, tuning.summary())
