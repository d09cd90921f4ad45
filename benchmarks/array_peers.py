"""evosax's and EvoX's algorithms, as the benchmark of arrays runs them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmarks.array_tasks import EVALUATIONS, POPULATION, Task

STRATEGIES = ("CR_FM_NES", "Sep_CMA_ES", "SNES", "PGPE", "Open_ES", "ARS")
WITH_ADAM = ("PGPE", "Open_ES", "ARS")
LEARNING_RATE = 0.3  # of Adam, as a share of the step size


class Evosax:
    """One strategy, compiled by JAX."""

    def __init__(self, name: str, x0: Tensor, step: float, seed: int = 0) -> None:
        import jax
        import optax
        from evosax import algorithms

        start = jax.numpy.from_dlpack(x0)
        settings: dict[str, Any] = (
            {"optimizer": optax.adam(LEARNING_RATE * step)} if name in WITH_ADAM else {}
        )
        if name == "Open_ES":
            settings["std_schedule"] = optax.constant_schedule(step)
        strategy = getattr(algorithms, name)(population_size=POPULATION, solution=start, **settings)
        parameters = strategy.default_params
        if name != "Open_ES":
            parameters = parameters.replace(std_init=step)
        self._jax = jax
        self._key = jax.random.key(seed)
        self.state = strategy.init(self._key, start, parameters)
        self._ask = jax.jit(lambda key, state: strategy.ask(key, state, parameters))
        self._tell = jax.jit(lambda *told: strategy.tell(*told, parameters)[0])

    def generation(self, loss: Callable[[Tensor], Tensor]) -> float:
        """Return its best value."""
        jax = self._jax
        self._key, key = jax.random.split(self._key)
        points, state = self._ask(key, self.state)
        values = loss(torch.from_dlpack(points)).nan_to_num(torch.inf)
        self.state = jax.block_until_ready(self._tell(key, points, jax.numpy.from_dlpack(values), state))
        return float(values.min())


def evosax_result(name: str, task: Task, step: float, seed: int) -> float:
    """The better of its best sample and its last mean."""
    strategy = Evosax(name, task.x0, step, seed)
    best = min(strategy.generation(task.loss) for _ in range(EVALUATIONS // POPULATION))
    return min(best, float(task.loss(torch.from_dlpack(strategy.state.mean)[None]).nan_to_num(torch.inf)))


def evox_workflow(algorithm: Any, loss: Callable[[Tensor], Tensor], device: str) -> Any:
    from evox.core import Problem
    from evox.workflows import StdWorkflow

    class Scored(Problem):
        def evaluate(self, points: Tensor) -> Tensor:
            return loss(points)

    workflow = StdWorkflow(algorithm, Scored(), device=torch.device(device))
    workflow.init_step()
    return workflow
