"""Scoring on a real Dask cluster, bound to loopback."""

import os
import re
import signal
import socket
import threading
from importlib.util import find_spec

import numpy as np
import pytest
from conftest import missing
from helpers import Hikers, quick, timeless

import antgpu
from antgpu.engine import cluster as sharding
from antgpu.engine.shards import shards_of

pytestmark = pytest.mark.slow

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client():
    if not find_spec("distributed"):
        missing("needs the cluster extra")
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


def outcome(result):
    return result.digest, result.champion, timeless(result.history), result.routes


def test_a_cluster_gives_the_local_maps(client):
    colonies = {"algorithm": "map-elites", "colonies": 80, "generations": 3, "final_trials": 8}
    points = {"measures": [(0, 1)], "cells": 6, "evaluations": 100}
    here, there = (
        (
            antgpu.evolve(
                antgpu.Foraging.random(nodes=40), **colonies, scheduler=it
            ).archive.measures.tolist(),
            antgpu.illuminate(lambda x: (x[1], x[0]), [(0, 1)] * 2, **points, scheduler=it).x.tolist(),
        )
        for it in (None, client)
    )
    assert here == there


def test_a_cluster_matches_a_local_run_and_gets_the_problem_once(client, monkeypatch):
    submitted, submit = [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda *task, **options: submitted.append(task) or submit(*task, **options)
    )
    result = quick(scheduler=client, colonies=201)
    assert result.backend == "cluster" and outcome(result) == outcome(quick(colonies=201))
    assert len(submitted) > 10
    assert sum(isinstance(part, antgpu.Foraging) for task in submitted for part in task) == 1


def test_an_address_and_a_custom_closure_work(client):
    centre = 0.3
    problem = antgpu.Custom(
        lambda genes, data: abs(genes.x - centre) * data.scale, {"x": (0, 1)}, data={"scale": 2}
    )
    assert outcome(quick(problem, scheduler=client.scheduler.address)) == outcome(quick(problem))


def test_a_worker_may_die_midway(client):
    doomed = next(iter(client.run(os.getpid).values()))

    def kill_in_generation_2(row):
        if row["generation"] == 2:
            os.kill(doomed, signal.SIGKILL)

    assert outcome(quick(scheduler=client, colonies=500, callback=kill_in_generation_2)) == outcome(
        quick(colonies=500)
    )
    assert doomed not in client.run(os.getpid).values()


@pytest.fixture
def gpu_worker(client, stand_in):
    """A client of one worker with four threads. It is in this process, so it has the stand-in."""
    from distributed import Client, LocalCluster

    device = stand_in()
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=4, processes=False, protocol="tcp", **LOOPBACK
        ) as cluster,
        Client(cluster, set_as_default=False) as own_client,
    ):
        yield own_client, device


def test_a_worker_with_a_gpu_gets_each_batch_whole_and_then_frees_its_memory(gpu_worker, notes, monkeypatch):
    client, device = gpu_worker
    sizes, evaluate = [], sharding.Scorer.evaluate

    def counting(scorer, genes, *rest, **named):
        if scorer.backend.name == "cuda":
            sizes.append(len(genes))
        return evaluate(scorer, genes, *rest, **named)

    monkeypatch.setattr(sharding.Scorer, "evaluate", counting)
    is_freed = threading.Event()
    monkeypatch.setattr("antgpu.backends.device.Device.empty_pool", lambda _: is_freed.set())
    options = {"colonies": 200, "generations": 2}
    assert outcome(quick(scheduler=client, backend="auto", **options)) == outcome(quick(**options))
    assert sizes[:2] == [204, 204] and device.launches
    assert is_freed.wait(30) and not device.live_bytes
    assert [line for line in notes if line.startswith("1 worker")] == [
        "1 worker: cuda (Stand-in, sm_90), chosen because a CUDA device was found"
    ]


def test_a_worker_stays_on_its_cpu_with_what_its_gpu_cannot_compile(gpu_worker, notes):
    client, _ = gpu_worker
    problem = antgpu.Custom(lambda genes: np.abs(genes.x), {"x": (-1, 1)})
    assert outcome(quick(problem, scheduler=client, backend="auto")) == outcome(quick(problem))
    assert re.search("1 worker: cpu .*does not run on the GPU", "\n".join(notes))
    with pytest.raises(antgpu.InputError, match="for CUDA"):
        quick(problem, scheduler=client, backend="cuda")


def test_a_workers_exception_names_the_point_that_a_local_run_does(gpu_worker, monkeypatch):
    def fitness(genes):
        if genes.x > 0.5:
            raise ValueError("too far")
        return genes.x

    messages = set()
    for scheduler in None, gpu_worker[0]:
        with pytest.raises(antgpu.InputError, match="too far") as raised:
            quick(antgpu.Custom(fitness, {"x": (-1, 1)}), scheduler=scheduler, colonies=200)
        messages.add(str(raised.value).partition(" raises ")[2])
    assert len(messages) == 1


@pytest.mark.parametrize("jobs", [1, 17, 100, 3001])
@pytest.mark.parametrize("gpus", ["", "a", "ab", "abc"])
def test_shards_cover_a_batch_once_with_at_most_one_for_each_gpu(jobs, gpus):
    shards = shards_of(jobs, {"a": 16, "b": 1, "c": 8}, set(gpus))
    assert [row for shard in shards for row in range(jobs)[shard.rows]] == list(range(jobs))
    assert all(shard.rows.start < shard.rows.stop for shard in shards)
    for gpu in gpus:
        assert sum(gpu in shard.workers for shard in shards) <= 1


def test_a_gpu_keeps_the_share_of_its_threads():
    shards = shards_of(2000, {"cpu": 4, "gpu": 16}, {"gpu"})
    sizes = [(shard.workers, shard.rows.stop - shard.rows.start) for shard in shards]
    assert sizes == [(["gpu"], 1600)] + [(["cpu"], 50)] * 8


def test_state_is_refused(client):
    with pytest.raises(antgpu.InputError, match="keeps state"):
        quick(Hikers(), scheduler=client)


def test_an_absent_scheduler_is_named(client, monkeypatch):
    monkeypatch.setattr(sharding, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(antgpu.InputError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        quick(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
