"""Small runs of samples, which between them use every kernel."""

from collections.abc import Iterable

from antgpu.backends import Backend
from antgpu.backends.cubins import Cubin
from antgpu.backends.offline import OfflineCuda
from antgpu.engine.problem import Problem, hash_arrays
from antgpu.runs.command import SAMPLE_SIZE, KernelSample
from antgpu.runs.evolution import Evolution

Sample = Problem | KernelSample

OPTIONS = {"colonies": SAMPLE_SIZE, "trials": 2, "mutation": 0.05, "seed": 1}


def compile_every_kernel(samples: Iterable[Sample], capability: tuple[int, int]) -> dict[str, Cubin]:
    backend = OfflineCuda(capability)
    for sample in samples:
        if isinstance(sample, KernelSample):
            sample.compile(backend)
        else:
            Evolution.on(backend, sample, **OPTIONS)
    return backend.cubins


def _evolution_results(problem: Problem, backend: Backend) -> dict[str, str]:
    evolution = Evolution.on(backend, problem, **OPTIONS)
    evolution.advance()
    created = evolution.latest.genes()
    sample = evolution.history.samples[0]
    row = evolution.history.rows[0]
    evolution.advance()
    bred = evolution.latest.genes()
    evolution.advance()
    return {
        "create": hash_arrays(created),
        problem.kernel().name: evolution.snapshot().digest,
        "tally": hash_arrays(sample.histograms, row["mean"], row["steps"]),
        "summarise": hash_arrays(sample.leaders, row["q25"], row["median"], row["leader"]),
        "breed": hash_arrays(bred),
    }


def kernel_results(samples: Iterable[Sample], backend: Backend) -> dict[str, str]:
    """A hash of what each kernel wrote. A fault in one spreads to those that use its results."""
    results: dict[str, str] = {}
    for sample in samples:
        if isinstance(sample, KernelSample):
            results[sample.name] = hash_arrays(*sample.run(backend))
        else:
            results = _evolution_results(sample, backend) | results
    return results
