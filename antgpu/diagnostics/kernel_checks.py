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
from antgpu.problems.cartpole import CartPole
from antgpu.problems.custom import Custom
from antgpu.problems.foraging import Foraging
from antgpu.problems.tours.classic import Budget, ClassicColonies
from antgpu.problems.tours.colonies import Parts, TourColonies
from antgpu.problems.tours.distances import GLOBE
from antgpu.problems.tours.encoding import encode
from antgpu.problems.tours.places import Ends, places_at

SETTINGS = Settings(colonies=35, trials=2, mutation=0.05, seed=1)


def _every_function(genes: Any, data: Any, scratch: Any, rng: Any) -> Any:
    for index in range(data.angles.size):
        scratch.waves[index] = portable.sin(genes.x * data.angles[index]) * portable.cos(genes.y)
    wave = scratch.waves[portable.integer(rng, data.angles.size)]
    return portable.log(portable.exp(wave) + portable.uniform(rng)) + portable.normal(rng)


def _problems() -> Iterator[Problem]:
    yield Foraging.random(nodes=80, ants=20, objective="coverage", dead_end="backtrack")
    angles = np.arange(8, dtype=np.float32)
    yield Custom(_every_function, {"x": (-3, 3), "y": (0, 9)}, data={"angles": angles}, scratch={"waves": 8})
    places = places_at(np.random.default_rng(0).uniform(-60, 60, (40, 2)), GLOBE)
    encoding = encode(places, Ends(is_open=True), width=8)
    yield TourColonies(encoding, SETTINGS.colonies, Parts())
    yield ClassicColonies([encoding], [10**11], Budget(tours=45, local_search="2opt"))
    brief = {"steps": 320, "eval_interval": 160, "episode_steps": 24, "target_score": 20, "replay_size": 100}
    yield CartPole(algorithm="ddqn", hidden=(16,), batch_size=5, eval_episodes=2, confirm_episodes=3, **brief)


def compile_every_kernel(capability: tuple[int, int]) -> dict[str, Cubin]:
    backend = OfflineCuda(capability)
    for problem in _problems():
        Run.on(backend, problem, SETTINGS)
    return backend.cubins


def kernel_results(backend: Backend) -> dict[str, str]:
    """A hash of what each kernel wrote. A fault in one spreads to those that use its results."""
    results: dict[str, str] = {}
    for problem in _problems():
        run = Run.on(backend, problem, SETTINGS)
        run.advance()
        first, sample, row = run.snapshot(), run.chronicle.samples[0], run.chronicle.history[0]
        run.advance()
        bred = run.snapshot().genes
        run.advance()
        results = {
            "create": hash_arrays(first.genes),
            problem.kernel().name: run.snapshot().digest,
            "tally": hash_arrays(sample.histograms, row["mean"], row["steps"]),
            "summarise": hash_arrays(sample.leaders, row["q25"], row["median"], row["leader"]),
            "breed": hash_arrays(bred),
        } | results
    return results
