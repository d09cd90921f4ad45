"""Scoring spread over a Dask cluster. Ranking and breeding stay in this process."""

import contextlib
import threading
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, open_backend
from antgpu.engine.problem import Problem, Scores
from antgpu.engine.scorer import PROBE_ROWS, Buffers, Scorer, join_scores, least_bytes
from antgpu.errors import InputError
from antgpu.options import Hardware
from antgpu.progress import Tick

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120
SHARDS_PER_THREAD = 2  # so that a slow or lost worker holds up only a part of its share
SMALLEST_SHARD = 16


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client for an address, closed afterwards; or the caller's own client, left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'a scheduler needs Dask: in a clone of antgpu, run pip install ".[cluster]"'
        ) from None
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client


def count_threads(client: Any) -> int:
    """It waits for a first worker, for a while."""
    try:
        if not (threads := client.nthreads()):
            client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
            threads = client.nthreads()
    except TimeoutError:
        raise InputError(f"the cluster has had no workers for {WORKERLESS_SECONDS} s") from None
    return int(sum(threads.values()))


class _WorkerProblem:
    """A problem on a worker, where it is compiled and uploaded once."""

    def __init__(self, problem: Problem, backend_name: str) -> None:
        self._problem = problem
        self._backend_name = backend_name
        self._lock = threading.Lock()
        self._on_device: Scorer | None = None  # shared by the worker's threads, as the device is
        self._by_thread: dict[int, Scorer] = {}

    def __reduce__(self) -> tuple[type, tuple[Problem, str]]:
        return _WorkerProblem, (self._problem, self._backend_name)

    def _open(self, rows: int) -> Scorer:
        # Dask already runs a task on each of a worker's threads.
        backend = open_backend(self._backend_name, threads=1, needed_bytes=least_bytes(self._problem, 0))
        self._backend_name = backend.name
        scorer = Scorer(self._problem, backend, probe_rows=max(rows, PROBE_ROWS))
        scorer.compile()
        return scorer

    def score(self, genes: NDArray[Any], ids: NDArray[Any], stream: np.uint64, trials: int) -> Scores:
        thread = threading.get_ident()
        with self._lock:
            scorer = self._on_device or self._by_thread.get(thread) or self._open(len(ids))
            if scorer.backend.name == "cuda":
                self._on_device = scorer
                return scorer.evaluate(genes, ids, stream, trials)
            self._by_thread[thread] = scorer
        return scorer.evaluate(genes, ids, stream, trials)


class ClusterScorer(Scorer):
    """Shards each batch over the workers. Ids carry the random numbers, so the split changes nothing."""

    def __init__(
        self, problem: Problem, backend: Backend, rows: int, client: Any, hardware: Hardware
    ) -> None:
        if problem.state():
            raise InputError("a problem that keeps state across generations cannot run on a cluster")
        super().__init__(problem, backend, rows)
        self._client = client
        # A task, not scattered data: the scheduler can make it again if every holder dies.
        self._on_workers = client.submit(
            _WorkerProblem, problem, hardware.backend, key=f"antgpu-problem-{uuid.uuid4().hex}"
        )

    def describe(self) -> tuple[str, str]:
        return "cluster", f"Dask, {len(self._client.nthreads())} workers"

    def compile(self) -> None:
        """The workers compile, when they get their first shard."""

    def score(
        self, buffers: Buffers, before: Any = (), tick: Tick | None = None, is_rewound: bool = False
    ) -> None:
        batch = buffers.batch
        jobs = int(buffers.batch.jobs)
        genes = self.backend.read(batch.genes, jobs)
        ids = self.backend.read(batch.ids, jobs)
        count = max(1, min(SHARDS_PER_THREAD * count_threads(self._client), jobs // SMALLEST_SHARD))
        shards = [
            self._client.submit(
                _WorkerProblem.score, self._on_workers, *shard, batch.stream, int(batch.trials), pure=False
            )
            for shard in zip(np.array_split(genes, count), np.array_split(ids, count), strict=True)
        ]
        scores = join_scores(self._gather(shards, tick))
        targets = batch.fitness, batch.work, *buffers.outputs
        for target, rows in zip(targets, (scores.fitness, scores.work, *scores.outputs), strict=True):
            self.backend.write(target, rows)

    def _gather(self, shards: list[Any], tick: Tick | None) -> list[Scores]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker, wait

        try:
            while not all(shard.done() for shard in shards):
                try:
                    with self._client.as_current():  # `wait` knows no other way to find its client
                        wait(shards, timeout=0.5)
                except TimeoutError:
                    count_threads(self._client)
                    if tick:
                        tick(sum(shard.done() for shard in shards) / len(shards))
            if tick:
                tick(1)
            return list(self._client.gather(shards))
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(f"the cluster lost the work ({type(error).__name__})") from error
