"""The options of a foraging problem."""

from typing import Annotated, Literal

from pydantic import Field

from antgpu.engine.settings import Seed
from antgpu.engine.validation import Options
from antgpu.problems.network import MOST_NODES

Objective = Literal["steps", "coverage"]
DeadEnd = Literal["stop", "backtrack"]


class Rules(Options):
    ants: Annotated[int, Field(ge=1, le=10**6)] = 50
    objective: Objective = "steps"
    dead_end: DeadEnd = "backtrack"


class Lottery(Options):
    """What is left to chance in the graph."""

    nodes: Annotated[int, Field(ge=2, le=MOST_NODES)] = 200
    food_count: Annotated[int, Field(ge=1)] | None = None
    graph_seed: Seed = 0


class Points(Options):
    nest_at: tuple[float, float] | None = None
    food_at: list[tuple[float, float]] = Field(default_factory=list)
