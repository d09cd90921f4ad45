"""Running the colonies until the time or the generations are used up.

A population evolves until its tours agree. Then a new one starts, as large as there is time for,
and in the end crosses with the best tour so far. One that is running out of time sheds its worse
half, which hastens agreement.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.engine.population import Snapshot
from antgpu.engine.run import Run
from antgpu.engine.scorer import LAUNCH_SECONDS, row_bytes
from antgpu.engine.settings import Settings
from antgpu.kernels.tours.colony import POLISH_CITIES, Memory
from antgpu.problems.tours.colonies import Parts, TourColonies
from antgpu.problems.tours.encoding import Encoding

FEWEST_COLONIES, MOST_COLONIES, USUAL_COLONIES = 2, 300, 32
MOST_STATE_BYTES = 200e6
SHED_AT = (0.75, 0.85, 0.92, 0.96)  # shares of the time
PATIENCE = 60  # generations without a shorter best tour


class OutOfTime(Exception):
    pass


class Progress(NamedTuple):
    """In encoded lengths."""

    generation: int
    seconds: float
    colonies: int
    best: int  # so far
    mean: float


@dataclass
class Search:
    """Holds the best tour so far at every moment, so that it can be interrupted."""

    encoding: Encoding
    backend: Backend
    seed: int
    time: float | None
    generations: int | None
    started: float
    watch: Callable[[float, Progress], None]
    history: list[Progress] = field(default_factory=list)
    order: NDArray[Any] | None = None
    length: float = math.inf

    @property
    def seconds(self) -> float:
        return perf_counter() - self.started

    @property
    def used(self) -> float:
        return max(self.seconds / (self.time or math.inf), len(self.history) / (self.generations or math.inf))

    @property
    def launch_seconds(self) -> float:
        return min(LAUNCH_SECONDS, (self.time or math.inf) / 100)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        stopped = perf_counter()
        yield
        self.started += perf_counter() - stopped

    def check_time(self, _: float = 0) -> None:
        if self.history and self.time and self.seconds >= self.time:
            raise OutOfTime

    def note(self, lengths: NDArray[np.int64]) -> None:
        best = min(int(lengths.min()), self.history[-1].best if self.history else 2**63)
        self.history.append(
            Progress(len(self.history) + 1, self.seconds, len(lengths), best, float(lengths.mean()))
        )
        self.watch(min(1, self.used), self.history[-1])

    def offer(self, order: NDArray[Any], length: int) -> None:
        if length < self.length:
            self.order, self.length = order, length


def _order_of(links: NDArray[np.int32]) -> NDArray[np.intp]:
    following, order = links[:, 1].tolist(), [0]
    for _ in range(len(links) - 1):
        order.append(following[order[-1]])
    return np.array(order)


def start_colonies(search: Search, colonies: int, parts: Parts, saved: Any = None) -> Run:
    problem = TourColonies(search.encoding, colonies, parts)
    rates = {"mutation": 0.05} if parts.evolution else {"mutation": 1, "elitism": 0}
    # Each population of a search has a seed of its own.
    entropy = np.random.SeedSequence([search.seed, len(search.history)]).generate_state(1, np.uint64)
    settings = Settings.parse({"colonies": colonies, "seed": int(entropy[0]) >> 1, **rates})
    run = Run.on(search.backend, problem, settings, saved)
    run.scorer.launch_seconds = search.launch_seconds
    return run


def _regrouped(search: Search, run: Run, colonies: int, parts: Parts) -> Run:
    """The best `colonies` of the population, the last of which takes the best tour of earlier ones."""
    genes, fitness, state = run.snapshot()
    kept = np.argsort(Memory(*state).length, kind="stable")[:colonies]
    memory = Memory(*(array[kept] for array in state))
    if search.order is not None:
        memory.links[-1, search.order] = np.column_stack(
            [np.roll(search.order, 1), np.roll(search.order, -1)]
        )
        memory.length[-1] = search.length
    snapshot = Snapshot(genes[kept], fitness[kept], memory)
    return start_colonies(search, colonies, parts, (replace(run.chronicle, samples=()), snapshot))


def _keep_best(search: Search, run: Run) -> None:
    if run.chronicle.generation:
        memory = Memory(*run.snapshot().state)
        best = int(memory.length.argmin())
        search.offer(_order_of(memory.links[best]), int(memory.length[best]))


def _is_behind(search: Search, run: Run) -> bool:
    """Whether the generations that agreement usually takes would not fit, even at thrice the present pace."""
    to_go = 20 + search.encoding.size / 35 - run.chronicle.generation
    pace = float(run.chronicle.history["seconds"][-1])
    return search.time is not None and pace * to_go > 3 * (search.time - search.seconds)


def _evolve_population(search: Search, colonies: int, parts: Parts) -> None:
    """Return once the tours agree, unless there is no time for another population: then the ants carry on."""
    began, run, record, idle = search.seconds, start_colonies(search, colonies, parts), math.inf, 0
    youth = 1 + math.ceil(search.encoding.size / POLISH_CITIES)
    is_apart = search.order is not None  # from an earlier best, which it should cross with before it ends
    sheds = [share for share in SHED_AT if share > search.used and search.time]
    try:
        while search.used < 1 or not search.history:
            run.advance(search.check_time)
            lengths = run.population.scores(run.chronicle.generation, colonies).outputs.length
            search.note(lengths)
            record, idle = (lengths.min(), 0) if lengths.min() < record else (record, idle + 1)
            if run.chronicle.generation <= youth or search.used >= 1:
                continue
            agreed = idle >= PATIENCE or (idle >= 5 and np.median(lengths) == record)
            needed = (search.seconds - began) * min(1, USUAL_COLONIES / colonies)
            due = any(share <= search.used for share in sheds)
            sheds = [share for share in sheds if share > search.used]
            if len(lengths) > FEWEST_COLONIES and (due or _is_behind(search, run)):
                run = _regrouped(search, run, max(FEWEST_COLONIES, len(lengths) // 2), parts)
            elif agreed and is_apart:
                run, idle, is_apart = _regrouped(search, run, len(lengths), parts), 0, False
            elif agreed and search.seconds + needed < (search.time or math.inf):
                return
    finally:
        _keep_best(search, run)


def run_colonies(search: Search, parts: Parts) -> None:
    """With no time limit, populations' sizes depend on the problem alone, so results are reproducible."""
    with search.clock_stopped():
        start_colonies(search, FEWEST_COLONIES, parts)  # compiles
    most = min(MOST_COLONIES, int(MOST_STATE_BYTES / row_bytes(TourColonies(search.encoding, 0, parts))))
    # A first guess at the seconds that a population takes to agree, per colony; later ones are measured.
    cost = 1.2e-6 * search.encoding.size**1.4 / min(search.backend.most_workers(), 16)
    colonies = USUAL_COLONIES // 2
    while search.used < 1 or not search.history:
        began = search.seconds
        colonies = int(0.8 * (search.time - began) / cost) if search.time else 2 * colonies
        colonies = max(FEWEST_COLONIES, min(most, colonies))
        _evolve_population(search, colonies, parts)
        cost = (search.seconds - began) / colonies
