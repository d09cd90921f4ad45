"""The Optimizer contract. See docs/extending.md."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.population import Generation
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.options import Options


class Space(NamedTuple):
    """All that an optimizer knows of what it searches."""

    low: NDArray[np.float32]  # by gene
    high: NDArray[np.float32]
    size: int  # of the population
    seed: int
    backend: Backend
    ranges: DeviceArray  # `low` and `high` as columns, for a kernel


class Optimizer(ABC):
    """Proposes each generation, and learns from its scores.

    The same seed must give the same proposals on every backend, and after a resume. So `ask` changes
    nothing in the optimizer, and takes its random numbers from `key` or `rng`.
    """

    option_group: ClassVar[type[Options]] = Options

    def __init__(self, space: Space, options: Any) -> None:
        self.space = space
        self.options = options

    @abstractmethod
    def ask(self, generation: Generation) -> None:
        """Fill the generation with genes that lie in the space."""

    @abstractmethod
    def tell(self, generation: Generation) -> None:
        """Learn from the generation, now that it is scored."""

    def state(self) -> State:
        """All that it has learnt, apart from the last generation itself."""
        return State()

    def restore(self, state: State, last: Generation) -> None:  # noqa: B027
        """Become as it was after it had been told of `last`."""

    def compile(self, example: Generation) -> None:  # noqa: B027
        """Get any kernels ready."""

    def key(self, generation: Generation) -> np.uint64:
        return stream(self.space.seed, Purpose.BREEDING, generation.number)

    def rng(self, generation: Generation) -> np.random.Generator:
        return np.random.default_rng(self.key(generation))
