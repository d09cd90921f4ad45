"""The strategies of `minimize`, as optimizers for `evolve`. Each generation goes by way of the host."""

from typing import Any, ClassVar

import numpy as np

from antgpu.backends.host import HostBackend
from antgpu.engine.measurements import Measurements
from antgpu.engine.population import Generation
from antgpu.engine.space import real_cube
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.optimizers.base import Optimizer, Space
from antgpu.optimizers.portfolio import started
from antgpu.optimizers.resident import FEWEST_MEMBERS
from antgpu.optimizers.strategy import Proposal, Stage, Strategy, Task
from antgpu.options import MOST_COUNT

FIRST_SPREAD = 0.3  # wide, since a first generation of thousands can afford to cover the space


class StrategyOptimizer(Optimizer):
    """It proposes when it is told, so that asking changes nothing. A strategy that is done starts afresh."""

    strategy_name: ClassVar[str]

    def __init__(self, space: Space, options: Any) -> None:
        super().__init__(space, options)
        if space.size < FEWEST_MEMBERS:
            raise InputError(f"{self.strategy_name} needs ", Option("colonies", FEWEST_MEMBERS), " or more")
        self._task = Task(real_cube(len(space.low)), HostBackend("serial", 1), space.seed)
        self._strategy = self._start(0)
        self._proposal = self._propose()

    def _start(self, number: int) -> Strategy:
        centre = [0.5] * self._task.axes
        return started(
            self._task, Stage(self.strategy_name, MOST_COUNT, self.space.size, centre, FIRST_SPREAD, number)
        )

    def _propose(self) -> Proposal:
        if self._strategy.is_done:
            self._strategy = self._start(self._strategy.stage.number + 1)
        proposal = self._strategy.ask()
        assert proposal is not None  # none of these ever waits
        return proposal

    def ask(self, generation: Generation) -> None:
        low = self.space.low.astype(np.float64)
        generation.set_genes(
            (low + self._proposal.points * (self.space.high - low)).clip(low, self.space.high)
        )

    def tell(self, generation: Generation) -> None:
        self._strategy.tell(
            self._proposal, Measurements.of(generation.fitness().astype(np.float64)[:, None], 1)
        )
        self._proposal = self._propose()

    def state(self) -> State:
        own = State({"number": self._strategy.stage.number}, self._proposal._asdict())
        return own | self._strategy.state().named("strategy")

    def restore(self, state: State, last: Generation) -> None:
        self._strategy = self._start(state.values["number"])
        self._strategy.restore(state.part("strategy"))
        self._proposal = Proposal(state.arrays["points"], state.arrays["notes"])


class ColonyCmaes(StrategyOptimizer):
    strategy_name = "cmaes"


class ColonyDifferentialEvolution(StrategyOptimizer):
    strategy_name = "de"


class ColonyNsga2(StrategyOptimizer):
    strategy_name = "nsga2"
