"""The options of a foraging problem."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from antgpu.errors import InputError, Option, warn
from antgpu.io.graphs import GraphOptions
from antgpu.io.network import MOST_NODES
from antgpu.options import Help, OneOrMore, Options, Seed, Text

Objective = Literal["steps", "coverage", "harvest"]
DeadEnd = Literal["stop", "backtrack"]
Point = tuple[float, float]

DEFAULT_FOOD_COUNT = 5
MOST_ANTS = 10**6
_FOODS = ("food", "food_at", "food_count")
_ABOUT_THE_GRAPH = ("graph_name", "floor", "nest", "nest_at", "food", "food_at", *GraphOptions.model_fields)


def _point(text: str) -> Point:
    try:
        first, second = map(float, text.strip("() ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"a point is X,Y, or LATITUDE,LONGITUDE on a map, not {text!r}") from None
    return first, second


def _points(texts: list[str]) -> list[Point]:
    return list(map(_point, texts))


class ColonyRules(Options):
    ants: Annotated[int, Field(ge=1, le=MOST_ANTS), Help("Ants in each colony.")] = 50
    objective: Annotated[
        Objective,
        Help("Few steps for each delivery, many foods found, or a short walk to bring all the food home."),
    ] = "steps"
    dead_end: Annotated[
        DeadEnd,
        Help("What a stuck ant does.", default="stop on the random graph, and backtrack on any other"),
    ] = "backtrack"
    food_units: Annotated[int, Field(ge=1, le=MOST_ANTS), Help("What each food holds, under harvest.")] = 10

    def _unused(self) -> set[str]:
        """A harvest sends as many ants as there are units, and they always backtrack."""
        return {"ants", "dead_end"} if self.objective == "harvest" else {"food_units"}

    def in_force(self) -> dict[str, Any]:
        return self.model_dump(exclude=self._unused())

    def warn_of_unused(self) -> None:
        for name in sorted(self._unused() & self.model_fields_set):
            warn(Option(name), f" has no effect under the {self.objective} objective")


class Placements(Options):
    placements: Annotated[
        int,
        Field(ge=1, le=1000),
        Help("Under harvest: placements of the nest and foods to evolve on, in each graph."),
    ] = 1


class RandomGraph(Options):
    """What is left to chance."""

    nodes: Annotated[
        int,
        Field(ge=2, le=MOST_NODES),
        Help("Nodes of the random graph.", replaces=("graph", *_ABOUT_THE_GRAPH)),
    ] = 200
    food_count: Annotated[
        Annotated[int, Field(ge=1)] | None,
        Help("Foods to place at random.", default=str(DEFAULT_FOOD_COUNT), replaces=_FOODS),
    ] = None
    graph_seed: Annotated[
        Seed, Help("The seed of the random graph, and of where the nest and the foods fall.")
    ] = 0


class Points(Options):
    nest_at: Annotated[
        Point | None,
        Help(
            "The nest is the node nearest to X,Y, or on a street map LAT,LON.",
            "POINT",
            from_text=_point,
            replaces=("nest",),
        ),
    ] = None
    food_at: Annotated[
        list[Point],
        Help("A food is the node nearest to this point.", "POINT", from_text=_points, replaces=_FOODS),
    ] = Field(default_factory=list)


class OwnGraph(Options):
    """A user's graph, and the nodes that are named on it."""

    aliases: ClassVar[Mapping[str, str]] = {"foods": "food"}

    graph: Annotated[
        list[Text],
        OneOrMore,
        Help(
            "An edge list (CSV or a workbook), GraphML, DIMACS .gr, a game's .map, or a tile layer as CSV. "
            "Harvest takes several.",
            "FILE",
            is_path=True,
            replaces=("nodes", "food_count", *_ABOUT_THE_GRAPH),
        ),
    ] = Field(default_factory=list)
    test: Annotated[
        list[Text],
        OneOrMore,
        Help("Under harvest: a graph that only the champion sees.", "FILE", is_path=True),
    ] = Field(default_factory=list)
    graph_name: Annotated[
        Text | None, Help("What a replay calls the graph.", default="as its file", is_flag=False)
    ] = None
    nest: Annotated[Text | None, Help("The node where the ants start.", "ID", replaces=("nest_at",))] = None
    food: Annotated[list[Text], OneOrMore, Help("A node with food.", "ID", replaces=_FOODS)] = Field(
        default_factory=list
    )
