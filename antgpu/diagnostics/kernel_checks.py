"""Small runs of sample problems, which between them use every kernel."""

from collections.abc import Iterable

from antgpu.backends import Backend
from antgpu.backends.cubins import Cubin
from antgpu.backends.offline import OfflineCuda
from antgpu.engine.problem import Problem, hash_arrays
from antgpu.runs.command import SAMPLE_SIZE
from antgpu.runs.evolution import Evolution

OPTIONS = {"colonies": SAMPLE_SIZE, "trials": 2, "mutation": 0.05, "seed": 1}


def compile_every_kernel(problems: Iterable[Problem], capability: tuple[int, int]) -> dict[str, Cubin]:
    backend = OfflineCuda(capability)
    for problem in problems:
        Evolution.on(backend, problem, **OPTIONS)
    return backend.cubins


def kernel_results(problems: Iterable[Problem], backend: Backend) -> dict[str, str]:
    """A hash of what each kernel wrote. A fault in one spreads to those that use its results."""
    results: dict[str, str] = {}
    for problem in problems:
        evolution = Evolution.on(backend, problem, **OPTIONS)
        evolution.advance()
        created = evolution.latest.genes()
        sample = evolution.history.samples[0]
        row = evolution.history.rows[0]
        evolution.advance()
        bred = evolution.latest.genes()
        evolution.advance()
        results = {
            "create": hash_arrays(created),
            problem.kernel().name: evolution.snapshot().digest,
            "tally": hash_arrays(sample.histograms, row["mean"], row["steps"]),
            "summarise": hash_arrays(sample.leaders, row["q25"], row["median"], row["leader"]),
            "breed": hash_arrays(bred),
        } | results
    return results
