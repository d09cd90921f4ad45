"""Scoring on a real Dask cluster, bound to loopback."""

import os
import signal
import socket
from importlib.util import find_spec

import pytest
from conftest import missing
from helpers import Hikers, quick, timeless

import antgpu
from antgpu.engine import cluster as sharding


@pytest.fixture(scope="module")
def client():
    if not find_spec("distributed"):
        missing("needs the cluster extra")
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def outcome(result):
    return result.digest, result.champion, timeless(result.history), result.routes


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


def test_state_is_refused(client):
    with pytest.raises(antgpu.InputError, match="keeps state"):
        quick(Hikers(), scheduler=client)


def test_an_absent_scheduler_is_named(client, monkeypatch):
    monkeypatch.setattr(sharding, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(antgpu.InputError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        quick(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
