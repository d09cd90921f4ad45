"""The Optimizer contract, for `evolve`, `minimize` and ask and tell. See docs/guides/extending.md."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from antgpu.backends.base import DeviceArray, Kernel
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.rng import derive
from antgpu.options import Options

LEAST_USUAL_SIZE = 8


class Optimizer(ABC):
    """Proposes each generation, and learns from its scores. Only `ask` and `tell` must be written.

    The same seed and the same calls must give the same proposals, on every backend and after `restore`.

    Attributes:
        size: The most individuals that it proposes at once.
        evaluations: How many it may plan on. Under a time limit its caller revises this.
        is_done: Whether it has nothing more to find. Its caller then starts another.
        has_given_up: Whether that is since it will not get to its stage's `cost_to_beat`.
    """

    title: ClassVar[str] = ""  # what people are told, in place of its name
    option_group: ClassVar[type[Options]] = Options
    saved: ClassVar[tuple[str, ...]] = ()  # the attributes that change: arrays, or what JSON can hold
    has_population: ClassVar[bool] = True  # one that has none is only a stage of `auto`
    ranks_fronts: ClassVar[bool] = False  # whether it takes several objectives
    needs_cells: ClassVar[bool] = False  # whether it fills a map of behaviours
    # If not, its caller puts the stage's elites into its first generation.
    heeds_start: ClassVar[bool] = False
    # Whether it may be asked again before it is told, and be told of some rows of any earlier generation.
    is_asynchronous: bool = False

    def __init__(self, space: Space, options: Any) -> None:
        self.space = space
        self.options = options
        self.size = space.stage.population or self.usual_size(space)
        self.evaluations = space.stage.evaluations
        self.is_done = False
        self.has_given_up = False

    @staticmethod
    def usual_size(space: Space) -> int:
        return max(LEAST_USUAL_SIZE, round(math.sqrt(space.stage.evaluations / space.axes)))

    @abstractmethod
    def ask(self, generation: Generation) -> None:
        """Fill the generation with individuals that lie in the space."""

    @abstractmethod
    def tell(self, generation: Generation) -> None:
        """Learn from the generation, now that it is scored."""

    def compile(self, example: Generation) -> None:  # noqa: B027
        """Get any kernels ready, so that compiling is not timed as a generation."""

    def review(self) -> None:  # noqa: B027
        """Set `is_done`, after a `tell`. A caller that never restarts it saves the cost of this."""

    def overhear(self, points: Floats, costs: Floats) -> None:  # noqa: B027
        """Learn from points that others proposed, if it can. Each has a row of costs, NaN if pending."""

    def favourites(self) -> Floats:
        """Points that it believes in more than in any one noisy measurement."""
        return np.empty((0, self.space.axes))

    def launch(self, kernel: Kernel, threads: int, *arguments: Any) -> None:
        """On several cores, if the population is large enough for that to pay."""
        self.space.backend.run(kernel, threads, *arguments, heavy=self.space.is_heavy(self.size))

    # Random numbers

    def key(self, generation: Generation) -> np.uint64:
        """For a kernel. It depends only on the seed, the stage and the generation's number."""
        return self.key_of(generation.number)

    def key_of(self, number: int) -> np.uint64:
        key = stream(self.space.seed, Purpose.BREEDING, number)
        with np.errstate(over="ignore"):
            return derive(key, self.space.stage.number) if self.space.stage.number else key

    def rng(self, generation: Generation) -> np.random.Generator:
        return np.random.default_rng(self.key(generation))

    @cached_property
    def generator(self) -> np.random.Generator:
        """One that runs on through the stage, and that `state` keeps."""
        return np.random.default_rng(stream(self.space.seed, Purpose.BREEDING, self.space.stage.number))

    # What a checkpoint keeps

    def lasting_arrays(self) -> list[DeviceArray]:
        """Those that its kernels change in place."""
        return []

    def state(self) -> State:
        """All that it has learnt, apart from the last generation itself."""
        read = self.space.backend.read
        arrays = [it.copy() if isinstance(it, np.ndarray) else read(it) for it in self.lasting_arrays()]
        return self.host_state() | State({}, {f"lasting_{index}": it for index, it in enumerate(arrays)})

    def restore(self, state: State, last: Generation | None) -> None:
        """Become as it was. `last` is the generation that it was last told of, unless it is asynchronous."""
        self.restore_host_state(state)
        for index, array in enumerate(self.lasting_arrays()):
            if isinstance(array, np.ndarray):
                array[:] = state.arrays[f"lasting_{index}"]
            else:
                self.space.backend.write(array, state.arrays[f"lasting_{index}"])

    def host_state(self) -> State:
        own = State.of_attributes(self, ("is_done", *self.saved))
        return own | State({"rng": self.generator.bit_generator.state})

    def restore_host_state(self, state: State) -> None:
        if state.values:
            state.set_attributes(self, ("is_done", *self.saved))
            self.generator.bit_generator.state = state.values["rng"]
