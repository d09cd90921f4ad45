"""Choosing by measurement: the shape of a launch, and the backend."""

import json
import math
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import genome, quick, runs_of, scorer_for, start_run
from standin.cupy import DeviceError, Module

import antgpu
from antgpu.backends import Workload, choice, open_backend, start_time, waiting
from antgpu.backends.base import LaunchShape
from antgpu.backends.host import HostBackend
from antgpu.diagnostics import timing
from antgpu.engine import timed_scoring
from antgpu.engine.scorer import Scorer

pytestmark = pytest.mark.slow

PROBLEM = antgpu.Foraging.random(nodes=60, ants=5, dead_end="backtrack")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_every_shape_gives_the_bits_of_serial(cuda):
    genes = genome(1, 1, 0.3, 0.1, 0.5)
    expected = runs_of(PROBLEM, genes, 133)
    scorer = scorer_for(PROBLEM, "cuda", probe_rows=133)
    shapes = scorer.backend.launch_shapes(133)
    assert len(set(shapes)) == 12
    for shape in shapes:
        scorer.start_afresh(shape)
        scores = scorer.evaluate(np.tile(genes, (133, 1)), np.arange(133), np.uint64(7))
        assert scores.fitness.tobytes() == expected.fitness.tobytes(), shape


def test_a_run_finds_the_quickest_shape_changes_no_bit_and_remembers(stand_in, monkeypatch):
    stand_in()
    monkeypatch.setattr(timed_scoring, "LONGEST_REPEATED_SECONDS", math.inf)
    clock = Clock()
    quickest = LaunchShape(8, 128)
    score = Scorer.score

    def timed(scorer, *arguments):
        clock.now += 1 if scorer.shape == quickest else 2
        score(scorer, *arguments)

    monkeypatch.setattr(Scorer, "score", timed)
    run = start_run(PROBLEM, "cuda", colonies=40)
    run.population.tuner = timed_scoring.ShapeTuner(run.scorer, 44, clock)
    expected = start_run(PROBLEM, colonies=40)
    for _ in range(5):
        run.advance()
        expected.advance()
    assert run.scorer.shape == quickest and run.snapshot().digest == expected.snapshot().digest
    assert start_run(PROBLEM, "cuda", colonies=40).scorer.shape == quickest
    assert start_run(PROBLEM, "cuda", colonies=400).scorer.shape != quickest


def test_bench_sweeps_the_shapes_and_gives_up_a_hopeless_one(cli, stand_in, monkeypatch):
    def time_scoring(scorer, buffers, before, limit):
        seconds = 100 if scorer.shape == (32, 128) else 1
        return timed_scoring.Timed(min(seconds, limit), min(1, limit / seconds))

    stand_in()
    monkeypatch.setattr(timing, "time_scoring", time_scoring)
    timings = json.loads(cli("bench", "--colonies", 20, "--repeats", 1, "--out", "b", "--json").stdout)
    assert [it["colonies_ms"] for it in timings["shapes"]] == [1000] * 11 + [None]
    assert "| 32 | 128 | given up |" in Path("b/bench.md").read_text("utf-8")


def test_bench_sweeps_the_shapes(cli, stand_in):
    stand_in()
    timings = json.loads(cli("bench", "--colonies", 20, "--repeats", 1, "--out", "b", "--json").stdout)
    assert len(timings["shapes"]) == 12 and timings["digests_agree"]
    assert "| lanes | block | 20 |" in Path("b/bench.md").read_text("utf-8")


@pytest.fixture
def choose(monkeypatch):
    """Gives the backend's name, and how often CUDA has been started, which takes 2 s unless it is said."""
    clock = Clock()
    memory = {}
    starts = []

    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.setattr(choice, "require_packages", lambda: None)
    for module in choice, start_time:
        monkeypatch.setattr(module, "recall", memory.get)
        monkeypatch.setattr(module, "remember", memory.__setitem__)

    def run(cpu, cuda, jobs=3000, start=2, **limits):
        def start_cuda(_):
            clock.now += start
            starts.append(clock.now)
            return SimpleNamespace(name="cuda", close=lambda: None)

        def time_generation(backend, limit):
            seconds = {"cpu": cpu, "cuda": cuda}[backend.name]
            return seconds if seconds <= limit else math.inf

        monkeypatch.setattr(choice, "working_cuda", start_cuda)
        workload = Workload("job", jobs, time_generation, **limits)
        return choice.Chooser(HostBackend("cpu", 4), workload, clock).choose().name, len(starts)

    return run


def test_a_short_job_never_starts_cuda(choose):
    assert choose(0.02, 0.001, generations=50) == ("cpu", 0)
    assert choose(0.02, 0.001, seconds=5) == ("cpu", 0)
    assert choose(9, 0.001, jobs=4, generations=50) == ("cpu", 0)


def test_a_long_job_takes_the_quicker_backend(choose):
    assert choose(1, 0.1, generations=50) == ("cuda", 1)
    assert choose(1, 0.1, seconds=60) == ("cuda", 2)


def test_a_gpu_that_lost_is_started_again_only_for_a_very_long_job(choose):
    assert choose(1, 1.5, generations=50) == ("cpu", 1)
    assert choose(1, 1.5, generations=50) == ("cpu", 1)
    assert choose(1, 0.1, generations=5000) == ("cuda", 2)


def test_a_gpu_that_wins_by_less_than_its_start_is_not_started_again(choose):
    assert choose(1, 0.9, generations=500) == ("cuda", 1)
    assert choose(1, 0.9, generations=10) == ("cpu", 1)


def test_starts_in_a_process_that_has_loaded_cuda_are_not_remembered(choose, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", object())
    for _ in range(5):
        assert choose(1, 0.1, start=0.002, generations=50)[0] == "cuda"
    assert choose(0.02, 0.001, generations=50) == ("cpu", 5)


def test_the_remembered_start_moves_both_ways_but_not_for_one_odd_start(choose):
    remembered = []
    for start in 0.002, 40, 2, 2, 0.002, 2, 8, 8:
        choose(1, 0.1, start=start, generations=500)
        remembered.append(start_time.usual_start_seconds())
    assert remembered == pytest.approx([3, 3, 2, 2, 2, 2, 2, 8])


def test_timing_takes_only_a_part_of_the_job(choose):
    assert choose(50, 1, seconds=60) == ("cpu", 0)  # even the CPU's sample is given up
    assert choose(20, 15, generations=1) == ("cpu", 1)
    assert choose(20, 15, generations=5) == ("cuda", 2)  # being cut short was no defeat


@pytest.fixture
def device(stand_in, monkeypatch):
    """A stand-in on which `auto` tries even the shortest job."""
    monkeypatch.setattr(start_time, "usual_start_seconds", lambda: 0)
    return stand_in()


def minimized(function, **options):
    options = {"population": 200, "evaluations": 1000, "threads": 2} | options
    return antgpu.minimize(function, [(-1, 1)], compiled=True, **options)


def evolved(function, **options):
    problem = antgpu.Custom(function, {"x": (-1, 1)})
    return quick(problem, **{"backend": "auto", "threads": 2} | options)


def only_for_the_cpu(x):
    return np.abs(x[0])


def bowl(x):
    return x[0] * x[0]


@pytest.mark.parametrize("run", [minimized, evolved])
def test_auto_keeps_on_the_cpu_what_only_the_cpu_compiles(device, notes, monkeypatch, run):
    monkeypatch.setattr(choice, "recall", lambda key: 0.01)  # a like job has won on the GPU before
    monkeypatch.setattr(choice, "RETIMING_SHARE", 0)
    assert run(only_for_the_cpu).backend == "cpu"
    assert re.search(r"Backend: cpu .* does not run on the GPU .*numpy\.absolute\)", "\n".join(notes))
    assert device.peak_bytes and not device.held_bytes
    with pytest.raises(antgpu.InputError, match="for CUDA"):
        run(only_for_the_cpu, backend="cuda")


def after_the_self_test(monkeypatch, device, action):
    launch = Module._launch

    def instead(*arguments):
        if device.launches:
            action()
        launch(*arguments)

    monkeypatch.setattr(Module, "_launch", instead)


def test_auto_stays_on_the_cpu_if_a_timing_launch_fails(device, notes, monkeypatch):
    def fail():
        raise DeviceError("CUDA_ERROR_LAUNCH_TIMEOUT: the launch timed out")

    after_the_self_test(monkeypatch, device, fail)
    assert quick(backend="auto", threads=2).digest == quick().digest
    assert re.search("Backend: cpu .*LAUNCH_TIMEOUT", "\n".join(notes))
    assert not device.held_bytes
    with pytest.raises(DeviceError):
        quick(backend="cuda")


def test_auto_does_not_wait_for_a_launch_that_cannot_pause(device, monkeypatch):
    may_end, is_freed = threading.Event(), threading.Event()

    def synchronize(_):
        if threading.current_thread() is not threading.main_thread():
            may_end.wait(60)

    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.01)
    monkeypatch.setattr("antgpu.backends.device.Device.synchronize", synchronize)
    monkeypatch.setattr("antgpu.backends.device.Device.empty_pool", lambda _: is_freed.set())
    assert minimized(bowl).backend == "cpu"
    assert not is_freed.is_set() and device.live_bytes  # the launch still uses that memory
    may_end.set()
    assert is_freed.wait(60) and not device.live_bytes


def test_a_slow_function_is_timed_on_a_sample(device, monkeypatch):
    scored = []
    time_scoring = timed_scoring.time_scoring

    def counting(scorer, buffers, *others):
        scored.append((scorer.backend.name, int(buffers.batch.jobs)))
        return time_scoring(scorer, buffers, *others)

    monkeypatch.setattr(timed_scoring, "time_scoring", counting)
    monkeypatch.setattr(timed_scoring, "SAMPLE_SECONDS", 0)
    monkeypatch.setattr("antgpu.backends.cuda.CudaBackend.most_workers", lambda *_: 64)
    assert minimized(bowl, evaluations=200).nfev == 200
    assert set(scored) == {("cpu", 2), ("cuda", 64)}


def test_timing_a_kernel_that_pauses_ends_at_its_limit(stand_in, monkeypatch):
    monkeypatch.setattr(PROBLEM, "first_budget", 1)
    device = stand_in()
    workload = timed_scoring.scoring_workload(PROBLEM, rows=40, generations=1, seconds=None)
    assert workload.time_generation(open_backend("cuda"), 0) == math.inf
    assert len(device.launches) == 1


@pytest.mark.parametrize(("search", "sample"), [("solve", "islands"), ("dispatch", "bakery")])
def test_auto_never_gives_a_search_to_a_gpu(cli, device, search, sample):
    done = cli(search, sample, "--generations", 2, "--threads", 1)
    assert re.search("Backend: cpu .*because a GPU is slower", done.stderr) and not device.counts


def test_the_host_has_one_shape():
    assert len(open_backend("cpu").launch_shapes(3000)) == 1
