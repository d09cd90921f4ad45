"""Scoring spread over a Dask cluster. Ranking and breeding stay in this process."""

import contextlib
import threading
import uuid
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, announce, open_backend
from antgpu.engine.problem import Problem, Scores
from antgpu.engine.scorer import PROBE_ROWS, Buffers, Scorer, join_scores, least_bytes
from antgpu.engine.shards import shards_of
from antgpu.engine.timed_scoring import rehearse
from antgpu.errors import InputError
from antgpu.options import Hardware
from antgpu.progress import Tick, part_of
from antgpu.text import counted

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120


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


def threads_by_worker(client: Any) -> dict[str, int]:
    """It waits for a first worker, for a while."""
    try:
        if not (threads := client.nthreads()):
            client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
            threads = client.nthreads()
    except TimeoutError:
        raise InputError(f"the cluster has had no workers for {WORKERLESS_SECONDS} s") from None
    return dict(threads)


def count_threads(client: Any) -> int:
    return sum(threads_by_worker(client).values())


class Placement(NamedTuple):
    """Where a worker scores, and why."""

    backend: str
    hardware: str
    reason: str


class _WorkerProblem:
    """A problem on a worker, where it is compiled and uploaded once."""

    def __init__(self, problem: Problem, backend_name: str) -> None:
        self._problem = problem
        self._backend_name = backend_name
        self._lock = threading.Lock()
        self._backend: Backend | None = None
        self._on_device: Scorer | None = None  # shared by the worker's threads, as the device is
        self._by_thread: dict[int, Scorer] = {}

    def __reduce__(self) -> tuple[type, tuple[Problem, str]]:
        return _WorkerProblem, (self._problem, self._backend_name)

    def _opened_backend(self) -> Backend:
        if not self._backend:
            self._backend = open_backend(
                self._backend_name,
                threads=1,  # Dask already runs a task on each of a worker's threads
                needed_bytes=least_bytes(self._problem, 0),
                rehearse=partial(rehearse, self._problem),
            )
            weakref.finalize(self, self._backend.close).atexit = False
        return self._backend

    def place(self) -> Placement:
        with self._lock:
            backend = self._opened_backend()
        return Placement(backend.name, backend.describe(), backend.reason)

    def _new_scorer(self, rows: int) -> Scorer:
        scorer = Scorer(self._problem, self._opened_backend(), probe_rows=max(rows, PROBE_ROWS))
        scorer.compile()
        return scorer

    def score(self, genes: NDArray[Any], ids: NDArray[Any], stream: np.uint64, trials: int) -> Scores:
        thread = threading.get_ident()
        with self._lock:
            scorer = self._on_device or self._by_thread.get(thread) or self._new_scorer(len(ids))
            if scorer.backend.name == "cuda":
                self._on_device = scorer
                return scorer.evaluate(genes, ids, stream, trials)
            self._by_thread[thread] = scorer
        return scorer.evaluate(genes, ids, stream, trials)


def _place_here(problem: _WorkerProblem) -> tuple[str, Placement]:
    """With the worker's own address, since a task may go to another than it was meant for."""
    from distributed import get_worker

    return get_worker().address, problem.place()


class ClusterScorer(Scorer):
    """Shards each batch over the workers. Ids carry the random numbers, so the split changes nothing."""

    def __init__(
        self, problem: Problem, backend: Backend, rows: int, client: Any, hardware: Hardware
    ) -> None:
        if problem.state():
            raise InputError("a problem that keeps state across generations cannot run on a cluster")
        super().__init__(problem, backend, rows)
        self._client = client
        self._placements: dict[str, Placement] = {}  # by the worker's address
        # A task, not scattered data: the scheduler can make it again if every holder dies.
        self._on_workers = client.submit(
            _WorkerProblem, problem, hardware.backend, key=f"antgpu-problem-{uuid.uuid4().hex}"
        )

    def describe(self) -> tuple[str, str]:
        return "cluster", f"Dask, {len(self._client.nthreads())} workers"

    def compile(self) -> None:
        """The workers compile, when they get their first shard."""

    def close(self) -> None:
        """The workers then drop the problem, and free its memory."""
        self._on_workers.release()

    def _submit(self, workers: list[str] | None, *task: Any) -> Any:
        """Another worker may take it, or it would wait forever for one that has died."""
        return self._client.submit(*task, workers=workers, allow_other_workers=bool(workers), pure=False)

    def _meet_new_workers(self, threads: Mapping[str, int], tick: Tick | None) -> None:
        strangers = [address for address in threads if address not in self._placements]
        if not strangers:
            return
        asked = [self._submit([address], _place_here, self._on_workers) for address in strangers]
        answers = self._gather(asked, part_of(tick, 0, 0))
        new = {address: placement for address, placement in answers if address not in self._placements}
        for placement, count in Counter(new.values()).items():
            announce(placement.backend, placement.hardware, placement.reason, counted(count, "worker"))
        self._placements |= new

    def score(
        self, buffers: Buffers, before: Any = (), tick: Tick | None = None, is_rewound: bool = False
    ) -> None:
        batch = buffers.batch
        jobs = int(buffers.batch.jobs)
        genes = self.backend.read(batch.genes, jobs)
        ids = self.backend.read(batch.ids, jobs)
        threads = threads_by_worker(self._client)
        self._meet_new_workers(threads, tick)
        gpu_workers = {address for address, it in self._placements.items() if it.backend == "cuda"}
        trials = int(batch.trials)
        shards = [
            self._submit(
                workers, _WorkerProblem.score, self._on_workers, genes[rows], ids[rows], batch.stream, trials
            )
            for rows, workers in shards_of(jobs, threads, gpu_workers)
        ]
        scores = join_scores(self._gather(shards, tick))
        targets = batch.fitness, batch.work, *buffers.outputs
        for target, rows in zip(targets, (scores.fitness, scores.work, *scores.outputs), strict=True):
            self.backend.write(target, rows)

    def _gather(self, shards: list[Any], tick: Tick | None) -> list[Any]:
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
            for shard in shards:
                if shard.status == "error":
                    shard.result()  # the first one's error, as in a local run
            return list(self._client.gather(shards))
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(f"the cluster lost the work ({type(error).__name__})") from error
