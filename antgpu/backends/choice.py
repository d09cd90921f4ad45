"""What `auto` does: it times a generation of the job on the CPU and, if that could pay, on the GPU."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from time import perf_counter
from typing import NamedTuple

from antgpu.backends.base import Backend
from antgpu.backends.cuda import CudaBackend, require_packages
from antgpu.backends.host import HostBackend
from antgpu.backends.remembered import recall, remember
from antgpu.backends.toolkit import DeviceUnusable

GUESSED_START_SECONDS = 3.0  # for CUDA, until it has been timed on this machine
MOST_START_SHARE = 0.1  # of a time limit. A GPU does more in that time, but cannot end it sooner
RETIMING_SHARE = 0.02  # if the start costs less of a job, the GPU is timed afresh: it may have been busy

Clock = Callable[[], float]


class Workload(NamedTuple):
    """A job, as far as choosing a backend goes."""

    key: str  # the same for the same kernel at about the same size
    jobs: int  # the most that can run side by side
    # The seconds of one generation, compilation aside. Once past a limit it may give up, with infinity.
    time_generation: Callable[[Backend, float], float]
    generations: int | None = None  # the job has one of these two limits, or both
    seconds: float | None = None
    needed_bytes: int = 0


NO_WORK = Workload(key="", jobs=0, time_generation=lambda backend, limit: 0.0)


def working_cuda(needed_bytes: int = 0) -> Backend:
    backend = CudaBackend()
    backend.test_itself()
    if (free := backend.free_bytes()) < needed_bytes:
        raise DeviceUnusable(
            f"the GPU has {free / 1e6:,.0f} MB free, and the run needs {needed_bytes / 1e6:,.0f}"
        )
    return backend


def because(backend: Backend, reason: str | DeviceUnusable) -> Backend:
    is_absent = isinstance(reason, DeviceUnusable) and reason.is_absent
    backend.reason = reason.cause if is_absent else str(reason)  # type: ignore[union-attr]
    return backend


class Chooser:
    """The GPU's timing is remembered, so that a later run need not start CUDA to find that it loses."""

    def __init__(self, cpu: HostBackend, workload: Workload, clock: Clock = perf_counter) -> None:
        self._cpu = cpu
        self._workload = workload
        self._clock = clock
        device = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._start_key = f"start of CUDA {device}"
        self._ratio_key = f"GPU over CPU {device} {cpu.describe()} {workload.key}"
        self._start_seconds = recall(self._start_key) or GUESSED_START_SECONDS

    def _start_cuda(self) -> Backend:
        """The estimate can only fall: a first start also compiles, and must not keep later jobs away."""
        started = self._clock()
        cuda = working_cuda(self._workload.needed_bytes)
        remember(self._start_key, min(self._clock() - started, self._start_seconds))
        return cuda

    def _measured(self, stack: ExitStack) -> Backend:
        workload = self._workload
        too_short = (
            f"the job is too short to be worth the {self._start_seconds:.2g} s that CUDA takes to start"
        )
        if MOST_START_SHARE * (workload.seconds or math.inf) < self._start_seconds:
            return because(self._cpu, too_short)
        on_cpu = workload.time_generation(self._cpu, math.inf)
        whole = min(on_cpu * (workload.generations or math.inf), workload.seconds or math.inf)
        if whole <= self._start_seconds:
            return because(self._cpu, too_short)
        is_long = self._start_seconds < RETIMING_SHARE * whole
        ratio = None if is_long else recall(self._ratio_key)
        if ratio is not None and self._start_seconds + ratio * whole >= whole:
            return because(self._cpu, "the GPU was timed on such a job before, and would not end it sooner")
        cuda = stack.enter_context(closing(self._start_cuda()))
        if ratio is None:
            ratio = min(1, workload.time_generation(cuda, on_cpu) / on_cpu)
            remember(self._ratio_key, ratio)
        if ratio == 1:
            return because(self._cpu, f"a generation takes {on_cpu:.2g} s here, and longer on the GPU")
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
