"""Choosing by measurement: the shape of a launch, and the backend."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import genome, runs_of, scorer_for, start_run

import antgpu
from antgpu.backends import Workload, choice, open_backend
from antgpu.backends.base import LaunchShape
from antgpu.backends.host import HostBackend
from antgpu.engine import timed_scoring
from antgpu.engine.scorer import Scorer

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


def test_bench_sweeps_the_shapes(cli, stand_in):
    stand_in()
    timings = json.loads(cli("bench", "--colonies", 20, "--repeats", 1, "--out", "b", "--json").stdout)
    assert len(timings["shapes"]) == 12 and timings["digests_agree"]
    assert "| lanes | block | 20 |" in Path("b/bench.md").read_text("utf-8")


@pytest.fixture
def choose(monkeypatch):
    """Gives the backend's name, and how often CUDA has been started, which takes 2 s."""
    clock = Clock()
    memory = {}
    starts = []

    def start(_):
        clock.now += 2
        starts.append(clock.now)
        return SimpleNamespace(name="cuda", close=lambda: None)

    monkeypatch.setattr(choice, "require_packages", lambda: None)
    monkeypatch.setattr(choice, "working_cuda", start)
    monkeypatch.setattr(choice, "recall", memory.get)
    monkeypatch.setattr(choice, "remember", memory.__setitem__)

    def run(cpu, cuda, jobs=3000, **limit):
        seconds = {"cpu": cpu, "cuda": cuda}
        workload = Workload("job", jobs, lambda backend, _: seconds[backend.name], **limit)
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


def test_the_host_has_one_shape():
    assert len(open_backend("cpu").launch_shapes(3000)) == 1
