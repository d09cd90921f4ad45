"""Small runs that between them use every kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from antgpu.backends import Backend
from antgpu.backends.cubins import Cubin
from antgpu.backends.offline import OfflineCuda
from antgpu.engine.problem import Problem, hash_arrays
from antgpu.engine.run import Run
from antgpu.engine.settings import Settings
from antgpu.kernels import portable
from antgpu.problems.custom import Custom
from antgpu.problems.foraging import Foraging

SETTINGS = Settings(colonies=301, trials=2, mutation=0.05, seed=1)


def _every_function(genes: Any, data: Any, scratch: Any, rng: Any) -> Any:
    for index in range(data.angles.size):
        scratch.waves[index] = portable.sin(genes.x * data.angles[index]) * portable.cos(genes.y)
    wave = scratch.waves[portable.integer(rng, data.angles.size)]
    return portable.log(portable.exp(wave) + portable.uniform(rng)) + portable.normal(rng)


def _problems() -> Iterator[Problem]:
    yield Foraging.random(nodes=80, ants=20, objective="coverage", dead_end="backtrack")
    angles = np.arange(8, dtype=np.float32)
    yield Custom(_every_function, {"x": (-3, 3), "y": (0, 9)}, data={"angles": angles}, scratch={"waves": 8})


def compile_every_kernel(capability: tuple[int, int]) -> dict[str, Cubin]:
    backend = OfflineCuda(capability)
    for problem in _problems():
        Run.on(backend, problem, SETTINGS)
    return backend.cubins


def kernel_results(backend: Backend) -> dict[str, str]:
    """A hash of what each kernel wrote, in the order of use: a difference spreads to those after it."""
    results: dict[str, str] = {}
    for problem in _problems():
        run = Run.on(backend, problem, SETTINGS)
        run.advance()
        first, sample, row = run.snapshot(), run.chronicle.samples[0], run.chronicle.history[0]
        run.advance()
        results = {
            "create": hash_arrays(first.genes),
            problem.kernel().name: hash_arrays(first.fitness),
            "tally": hash_arrays(sample.histograms, row["mean"], row["steps"]),
            "summarise": hash_arrays(sample.leaders, row["q25"], row["median"], row["leader"]),
            "breed": run.snapshot().digest,
        } | results
    return results
