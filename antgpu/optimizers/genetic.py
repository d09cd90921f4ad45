"""The paper's genetic algorithm. Its work is done by kernels, so the population stays on its device."""

import math
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray
from antgpu.engine.generation import Generation, Space
from antgpu.engine.space import clipped, is_open
from antgpu.io.archive import State
from antgpu.kernels import evolution
from antgpu.kernels.batch import Batch
from antgpu.optimizers.base import Optimizer
from antgpu.options import Help, Options, Rate

CREATE = Kernel(evolution.create)
BREED = Kernel(evolution.breed)


def _as_typed(rate: float) -> Fraction:
    """0.35 is a little less as a float, and would then round the wrong way."""
    return Fraction(repr(rate))


def share_of(rate: float, count: int) -> int:
    """`rate * count`, rounded half up."""
    return math.floor(_as_typed(rate) * count + Fraction(1, 2))


class Rates(Options):
    elitism: Annotated[Rate, Help("The share of the best that is kept unchanged.", "RATE")] = 0.1
    discard: Annotated[float, Field(ge=0, lt=1), Help("The share of the worst with no children.", "RATE")] = (
        0.4
    )
    crossover: Annotated[Rate, Help("The chance that two parents are crossed, not cloned.", "RATE")] = 0.7
    mutation: Annotated[Rate, Help("The chance that a child's gene is drawn afresh.", "RATE")] = 0.008

    @model_validator(mode="after")
    def _elites_are_not_discarded(self) -> Self:
        if _as_typed(self.elitism) + _as_typed(self.discard) > 1:
            raise ValueError(f"elitism + discard must be at most 1, not {self.elitism} + {self.discard}")
        return self

    def elites(self, size: int) -> int:
        return share_of(self.elitism, size)

    def parents(self, size: int) -> int:
        return max(1, self.elites(size), size - share_of(self.discard, size))


def _breeding(ranges: DeviceArray, size: int, rates: Rates) -> evolution.Breeding:
    return evolution.Breeding(
        ranges=ranges,
        size=np.uint32(size),
        elites=np.uint32(rates.elites(size)),
        parents=np.uint32(rates.parents(size)),
        crossover=np.float32(rates.crossover),
        mutation=np.float32(rates.mutation),
    )


def compile_breeding(backend: Backend, ranges: DeviceArray, batch: Batch) -> None:
    breeding = _breeding(ranges, 1, Rates())
    key = np.uint64(0)
    order = batch.ids  # any array of the order's type
    backend.compile(CREATE, breeding, key, batch)
    backend.compile(BREED, breeding, key, order, batch.genes, batch)


class GeneticAlgorithm(Optimizer):
    """It remembers nothing but the last generation."""

    title = "the paper's genetic algorithm"
    option_group = Rates

    def __init__(self, space: Space, options: Rates) -> None:
        super().__init__(space, options)
        self._parents: Generation | None = None
        self._breeding = _breeding(space.backend.upload(space.ranges), self.size, options)

    def compile(self, example: Generation) -> None:
        compile_breeding(self.space.backend, self._breeding.ranges, example.batch)

    def _follow_the_best(self, parents: Generation) -> None:
        """A mutation draws from a range, so along an open axis that range has to move."""
        cube = self.space.cube
        best = parents.genes()[parents.fitness().argmin()]
        lower = np.minimum(clipped(cube, best - 0.5), cube.upper - 1)
        ranges = self.space.backend.upload(np.column_stack([lower, lower + 1]))
        self._breeding = self._breeding._replace(ranges=ranges)

    def ask(self, generation: Generation) -> None:
        if self._parents and is_open(self.space.cube):
            self._follow_the_best(self._parents)
        launch = self.space.backend.launch
        key = self.key(generation)
        rows = generation.batch.genes.shape[0]
        if generation.number == 1 or self._parents is None:
            launch(CREATE, rows, self._breeding, key, generation.batch)
        else:
            ranked = self._parents.order, self._parents.batch.genes
            launch(BREED, rows, self._breeding, key, *ranked, generation.batch)

    def tell(self, generation: Generation) -> None:
        self._parents = generation

    def restore(self, state: State, last: Generation | None) -> None:
        self._parents = last
