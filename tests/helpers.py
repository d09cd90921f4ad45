"""Small problems and shortcuts that several test files use."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy import float32 as f32

import antgpu
from antgpu.backends import Kernel, open_backend
from antgpu.backends.base import leaves, map_arrays
from antgpu.engine.problem import ArraySpec, Gene, Problem
from antgpu.engine.scorer import Scorer
from antgpu.kernels.batch import NO_JOB, claim_job, finish_job
from antgpu.runs.evolution import Evolution

ANTGPU = [sys.executable, "-m", "antgpu"]
QUICK = {"colonies": 60, "generations": 4, "final_trials": 20}
QUICK_FLAGS = ["--colonies", 60, "--generations", 4, "--final-trials", 20, "--backend", "cpu"]


def examples_in(page):
    """The code that a page of the docs tells its reader to save, by file name. `page` is within docs/."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
    return dict(re.findall(r"Save it as\s+`(\S+)`\.\s+```\w+\n(.*?)```", text, re.DOTALL))


def quick(problem=None, **options):
    return antgpu.evolve(
        problem or antgpu.Foraging.random(nodes=60), **{**QUICK, "backend": "cpu", **options}
    )


def graph_of(edges, directed=False):
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_weighted_edges_from(edges, weight="length")
    return graph


def genome(alpha=0, beta=0, greed=0, explore=0, deposit=0):
    return np.array([alpha, beta, greed, explore, deposit], np.float32)


def scorer_for(problem, backend="serial", **options):
    scorer = Scorer(problem, open_backend(backend), **options)
    scorer.compile()
    return scorer


def runs_of(problem, genes, runs, backend="serial"):
    return scorer_for(problem, backend).evaluate(np.tile(genes, (runs, 1)), np.arange(runs), np.uint64(7))


def start_run(problem, backend="serial", **options):
    return Evolution.on(open_backend(backend), problem, **options)


def timeless(history):
    return history[[name for name in history.dtype.names if name != "seconds"]].tolist()


def writable_copy(backend, array):
    copy = backend.empty(array.shape, array.dtype)
    backend.write(copy, array)
    return copy


def bytes_after(backend_name, kernel, threads, *arguments):
    """Every array among the arguments, as one launch leaves it."""
    with closing(open_backend(backend_name)) as backend:
        uploaded = map_arrays(lambda array: writable_copy(backend, array), arguments)
        backend.compile(kernel, *uploaded)
        backend.launch(kernel, threads, *uploaded)
        arrays = [leaf for leaf in leaves(uploaded) if not isinstance(leaf, np.generic)]
        return [backend.read(array).tobytes() for array in arrays]


def assert_matches_serial(kernel, threads, *arguments):
    on_cuda = bytes_after("cuda", kernel, threads, *arguments)
    assert on_cuda == bytes_after("serial", kernel, threads, *arguments)
    assert on_cuda != [leaf.tobytes() for leaf in leaves(arguments) if isinstance(leaf, np.ndarray)]


class Journey(NamedTuple):
    position: np.ndarray
    age: np.ndarray


def hike(thread, batch, budget, constants, scratch, outputs, state):
    before, after = state
    for _ in range(budget):
        job = claim_job(batch)
        if job == NO_JOB:
            return
        parent = batch.parents[job, 0]
        after.position[job] = before.position[parent] + batch.genes[job, 0]
        after.age[job] = before.age[parent] + 1
        finish_job(batch, job, abs(after.position[job] - f32(10)) * f32(batch.trials), 1)


class Hikers(Problem):
    """Each takes one stride from where its parent stood. No lone stride reaches the goal at 10."""

    genes = (Gene("stride", -1, 1),)
    noisy = False
    _kernel = Kernel(hike, cache=False)

    def kernel(self):
        return self._kernel

    def state(self):
        return Journey(ArraySpec(np.float32), ArraySpec(np.int32))
