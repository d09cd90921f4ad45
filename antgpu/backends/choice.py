"""What `auto` does: it times a generation of the job on the CPU and, if that could pay, on the GPU."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from time import perf_counter
from typing import NamedTuple

from antgpu.backends import start_time
from antgpu.backends.base import Backend
from antgpu.backends.cuda import CudaBackend, first_line, require_packages
from antgpu.backends.host import HostBackend
from antgpu.backends.remembered import recall, remember
from antgpu.backends.toolkit import DeviceUnusable
from antgpu.errors import InputError

MOST_START_SHARE = 0.1  # of a time limit. A GPU does more in that time, but cannot end it sooner
RETIMING_SHARE = 0.02  # if the start costs less of a job, the GPU is timed afresh: it may have been busy
TIMING_SHARE_OF_LIMIT = 0.05  # the most of a time limit that goes on timing a backend
TIMING_SHARE_OF_JOB = 0.25  # and of the CPU's time for the whole job, on timing the GPU

Clock = Callable[[], float]


class Workload(NamedTuple):
    """A job, as far as choosing a backend goes."""

    key: str  # the same for the same kernel at about the same size
    jobs: int  # the most that can run side by side
    # The seconds of one generation, compilation aside. Past a limit it only estimates, perhaps infinity.
    time_generation: Callable[[Backend, float], float]
    generations: int | None = None  # the job has one of these two limits, or both
    seconds: float | None = None
    needed_bytes: int = 0


def working_cuda(needed_bytes: int = 0) -> Backend:
    with ExitStack() as stack:
        backend = stack.enter_context(closing(CudaBackend()))
        backend.test_itself()
        if (free := backend.free_bytes()) < needed_bytes:
            raise DeviceUnusable(
                f"the GPU has {free / 1e6:,.0f} MB free, and the run needs {needed_bytes / 1e6:,.0f}"
            )
        stack.pop_all()
    return backend


@contextmanager
def _trying_the_job() -> Iterator[None]:
    """A GPU may work and yet fail at this job, as when only the CPU's compiler knows a function."""
    try:
        yield
    except DeviceUnusable:
        raise
    except Exception as error:
        cause = error.parts[0] if isinstance(error, InputError) else first_line(error)
        raise DeviceUnusable(f"the job does not run on the GPU ({cause})") from error


def because(backend: Backend, reason: str | DeviceUnusable) -> Backend:
    is_absent = isinstance(reason, DeviceUnusable) and reason.is_absent
    backend.reason = reason.cause if is_absent else str(reason)  # type: ignore[union-attr]
    return backend


def any_gpu(cpu: HostBackend, needed_bytes: int, rehearse: Callable[[Backend], object]) -> Backend:
    """With nothing to time: a GPU that has the room, and on which `rehearse` raises nothing."""
    try:
        with ExitStack() as stack:
            cuda = stack.enter_context(closing(working_cuda(needed_bytes)))
            with _trying_the_job():
                rehearse(cuda)
            stack.pop_all()
    except DeviceUnusable as error:
        return because(cpu, error)
    return because(cuda, "a CUDA device was found")


class Chooser:
    """The GPU's timing is remembered, so that a later run need not start CUDA to find that it loses."""

    def __init__(self, cpu: HostBackend, workload: Workload, clock: Clock = perf_counter) -> None:
        self._cpu = cpu
        self._workload = workload
        self._clock = clock
        device = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._ratio_key = f"GPU over CPU {device} {cpu.describe()} {workload.key}"
        self._start_seconds = start_time.usual_start_seconds()

    def _start_cuda(self) -> Backend:
        is_cold = start_time.is_cold()
        started = self._clock()
        cuda = working_cuda(self._workload.needed_bytes)
        if is_cold:
            start_time.remember_cold_start(self._clock() - started)
        return cuda

    def _time_on_gpu(self, cuda: Backend, limit: float) -> float:
        """Even if it has been timed before, since this also shows that the job runs there."""
        cuda.longest_wait = limit
        with _trying_the_job():
            try:
                return self._workload.time_generation(cuda, limit)
            except TimeoutError:
                return math.inf
            finally:
                cuda.longest_wait = math.inf

    def _lost_before(self, whole: float) -> bool:
        """`whole` is the job's seconds on the CPU."""
        is_long = self._start_seconds < RETIMING_SHARE * whole
        ratio = None if is_long else recall(self._ratio_key)
        return ratio is not None and self._start_seconds + ratio * whole >= whole

    def _measured(self, stack: ExitStack) -> Backend:
        workload = self._workload
        time_limit = workload.seconds or math.inf
        too_short = (
            f"the job is too short to be worth the {self._start_seconds:.2g} s that CUDA takes to start"
        )
        if MOST_START_SHARE * time_limit < self._start_seconds:
            return because(self._cpu, too_short)
        timing_seconds = TIMING_SHARE_OF_LIMIT * time_limit
        on_cpu = workload.time_generation(self._cpu, timing_seconds)
        if on_cpu == math.inf:
            return because(self._cpu, "one evaluation is too long to time, and a GPU's threads are slower")
        whole = min(on_cpu * (workload.generations or math.inf), time_limit)
        if whole <= self._start_seconds:
            return because(self._cpu, too_short)
        if self._lost_before(whole):
            return because(self._cpu, "the GPU was timed on such a job before, and would not end it sooner")
        cuda = stack.enter_context(closing(self._start_cuda()))
        limit = min(on_cpu, timing_seconds, TIMING_SHARE_OF_JOB * whole)
        ratio = min(1, self._time_on_gpu(cuda, limit) / on_cpu)
        if ratio < 1 or limit == on_cpu:  # with less time than the CPU had, it has not lost
            remember(self._ratio_key, ratio)
        if ratio == 1:
            return because(self._cpu, f"a generation takes {on_cpu:.2g} s here, and the GPU showed no gain")
        stack.pop_all()
        return because(cuda, f"a generation was timed at {ratio:.2g} of the CPU's time")

    def choose(self) -> Backend:
        if self._workload.jobs <= self._cpu.threads:
            return because(self._cpu, "it has a core for every job, and a GPU's threads are slower")
        try:
            require_packages()
            with ExitStack() as stack:
                return self._measured(stack)
        except DeviceUnusable as error:
            return because(self._cpu, error)
