"""The options of a run that do not depend on its problem."""

import math
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from antgpu.engine.validation import Options

Rate = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Runs = Annotated[int, Field(ge=1, le=10**6)]
Size = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[tuple[Size, ...], Field(min_length=1, max_length=8)]
Episodes = Annotated[int, Field(ge=1, le=10_000)]
BackendName = Literal["auto", "cuda", "cpu", "serial"]

DEFAULT_GENERATIONS, MOST_GENERATIONS = 50, 10**9


def share_of(rate: float, count: int) -> int:
    """`rate * count` rounded half up, with the rate read as the decimal that was typed."""
    return math.floor(Fraction(repr(rate)) * count + Fraction(1, 2))


class Settings(Options):
    colonies: Count = 3000
    generations: Count | None = None
    trials: Runs = 1
    final_trials: Annotated[Runs, Field(ge=2)] = 3000
    elitism: Rate = 0.1
    discard: Annotated[float, Field(ge=0, lt=1)] = 0.4
    crossover: Rate = 0.7
    mutation: Rate = 0.008
    seed: Seed = 0
    patience: Count | None = None
    time: Annotated[float, Field(gt=0)] | None = None
    record: Literal["summary", "all"] = "summary"
    figure_format: Literal["png", "pdf", "svg"] = "png"

    @model_validator(mode="after")
    def _elites_are_not_discarded(self) -> Self:
        if Fraction(repr(self.elitism)) + Fraction(repr(self.discard)) > 1:
            raise ValueError(f"elitism + discard must be at most 1, not {self.elitism} + {self.discard}")
        return self

    @property
    def most_generations(self) -> int | None:
        """A time limit alone leaves the generations open."""
        return self.generations or (None if self.time else DEFAULT_GENERATIONS)

    @property
    def elites(self) -> int:
        return share_of(self.elitism, self.colonies)

    @property
    def parents(self) -> int:
        return max(1, self.elites, self.colonies - share_of(self.discard, self.colonies))


class Hardware(Options):
    """Where a run happens, which never changes its result."""

    backend: BackendName = "auto"
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
