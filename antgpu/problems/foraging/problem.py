"""The foraging problem."""

import copy
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.engine.problem import ArraySpec, Gene, Problem, Scores, hash_arrays
from antgpu.errors import InputError, InputWarning
from antgpu.kernels.foraging.colony import forage
from antgpu.kernels.foraging.tables import COLONY, Outputs, Scratch, World
from antgpu.kernels.primitives import MOST_LANE_ROWS
from antgpu.problems.attributes import network_from_networkx
from antgpu.problems.foraging.options import DeadEnd, Lottery, Objective, Points, Rules
from antgpu.problems.foraging.places import Point, nearest_node, settle_places
from antgpu.problems.foraging.random_graph import random_network
from antgpu.problems.network import Network, find_nodes

FORAGE = Kernel(forage, gangs=True)
SHORTEST, LONGEST = 0.001, 1000.0


def _relative_lengths(lengths: NDArray[np.float64]) -> NDArray[np.float64]:
    positive = lengths[lengths > 0]
    with np.errstate(over="ignore"):
        return lengths / np.median(positive) if positive.size else np.ones_like(lengths)


class Foraging(Problem):
    """Colonies of ants that look for food on a graph. See docs/model.md.

    Args:
        graph: A networkx graph of any kind, or what `read_graph` makes of a file or a DataFrame.
        nest: The node where ants start. Default: the one whose `role` is `nest`, or one drawn by lot.
        foods: The nodes where they stop. Default: those whose `role` is `food`, or drawn by lot.
        ants: Ants per colony.
        objective: `steps` (per delivery), or `coverage` (foods found, then steps).
        dead_end: Whether a stuck ant will `backtrack` or `stop`.
        weight: The edge attribute of a networkx graph that holds lengths.
        nest_at: A point whose nearest node is the nest: (x, y), or (latitude, longitude) on a map.
        food_at: Points whose nearest nodes are foods.
        food_count: How many foods to draw. Default: 5.
        graph_seed: The seed of the draw.
    """

    genes = (
        Gene("alpha", 0, 4),
        Gene("beta", -4, 4),
        Gene("greed", 0, 1),
        Gene("explore", 0, 1),
        Gene("deposit", 0, 1),
    )
    steps_are = "ant steps"
    first_budget = 200_000

    def __init__(
        self,
        graph: Any,
        nest: Hashable | None = None,
        foods: Iterable[Hashable] | None = None,
        *,
        ants: int = 50,
        objective: Objective = "steps",
        dead_end: DeadEnd = "backtrack",
        weight: str | None = None,
        nest_at: Point | None = None,
        food_at: Iterable[Point] | None = None,
        food_count: int | None = None,
        graph_seed: int = 0,
    ) -> None:
        self.rules = Rules.parse({"ants": ants, "objective": objective, "dead_end": dead_end})
        lottery = Lottery.parse({"food_count": food_count, "graph_seed": graph_seed})
        points = Points.parse({"nest_at": nest_at, "food_at": None if food_at is None else list(food_at)})
        if isinstance(graph, Network) and weight not in (None, graph.weight):
            raise InputError("this graph's lengths were chosen when it was read: give weight to read_graph")
        self.network = network = graph if isinstance(graph, Network) else network_from_networkx(graph, weight)
        nests = find_nodes(network.nodes, [] if nest is None else [nest], "nest", network.aliases)
        nests += [nearest_node(network, points.nest_at)] if points.nest_at else []
        named_foods = (
            []
            if foods is None
            else list(foods)
            if isinstance(foods, Iterable) and not isinstance(foods, str)
            else [foods]
        )
        if foods is not None and not (named_foods or points.food_at):
            raise InputError("foods is empty: name some, or leave it out to have them drawn")
        found = find_nodes(network.nodes, named_foods, "food", network.aliases) + [
            nearest_node(network, at) for at in points.food_at
        ]
        self.places = settle_places(network, nests, found, lottery.food_count, lottery.graph_seed)
        self.lottery: Lottery | None = None  # set for a random graph, which it describes in full
        self._graph_arrays = self._lay_out_graph()

    @classmethod
    def random(
        cls,
        nodes: int = 200,
        food_count: int = 5,
        graph_seed: int = 0,
        *,
        ants: int = 50,
        objective: Objective = "steps",
        dead_end: DeadEnd = "stop",
    ) -> Self:
        """The paper's setting: uniformly placed nodes with at least 3 edges each."""
        lottery = Lottery.parse({"nodes": nodes, "food_count": food_count, "graph_seed": graph_seed})
        rules = Rules.parse({"ants": ants, "objective": objective, "dead_end": dead_end})
        network = random_network(lottery.nodes, lottery.graph_seed)
        problem = cls(
            network, food_count=lottery.food_count, graph_seed=lottery.graph_seed, **rules.model_dump()
        )
        problem.lottery = lottery
        return problem

    @property
    def nest(self) -> Hashable:
        return self.network.nodes[self.places.nest]

    @property
    def foods(self) -> list[Hashable]:
        return [self.network.nodes[food] for food in self.places.foods]

    def __repr__(self) -> str:
        return f"<Foraging on {len(self.network.nodes):,} nodes with {len(self.foods):,} foods>"

    def _lay_out_graph(self) -> tuple[NDArray[Any], ...]:
        network = self.network
        relative = _relative_lengths(network.length)
        length = relative.clip(SHORTEST, LONGEST)
        if (clamped := float(np.mean(length != relative))) > 0.01:
            message = f"{clamped:.0%} of the lengths are clamped to within 1000 times the median for the ants"
            warnings.warn(message, InputWarning, stacklevel=3)
        is_food = np.zeros(len(network.nodes), np.uint8)
        is_food[list(self.places.foods)] = 1

        def per_arc(values: NDArray[Any], dtype: type, filler: float) -> NDArray[Any]:
            return np.pad(values.astype(dtype), (1, MOST_LANE_ROWS), constant_values=filler)

        return (
            (network.first_arc + 1).astype(np.uint32),
            is_food,
            per_arc(network.head, np.uint32, self.places.nest),
            per_arc(length, np.float32, 1),
            per_arc(np.log2(length), np.float32, 0),
            per_arc(relative.clip(max=1e30), np.float32, 0),
        )

    def kernel(self) -> Kernel:
        return FORAGE

    def constants(self) -> World:
        return World._make(
            (
                *self._graph_arrays,
                np.uint32(len(self.places.foods)),
                np.uint32(self.rules.ants),
                np.float32(self.rules.objective == "coverage"),
                np.uint32(self.rules.dead_end == "backtrack"),
            )
        )

    def scratch(self) -> tuple:
        nodes, arcs = len(self.network.nodes), self.constants().head.size
        tables = (np.float32, arcs), (np.uint32, arcs), (np.uint32, nodes), (np.uint32, nodes + 1)
        return Scratch._make([ArraySpec(COLONY), *(ArraySpec(dtype, (size,)) for dtype, size in tables)])

    def outputs(self, log_size: int = 0) -> tuple:
        """With a `log_size`, there is room to trace the run."""
        nodes, arcs, one = (len(self.network.nodes), self.constants().head.size, 1) if log_size else (0, 0, 0)
        trace = (np.float32, arcs), (np.float32, nodes), (np.uint32, log_size), (np.int64, one)
        counts = ArraySpec(np.int64), ArraySpec(np.int64)
        return Outputs._make([*counts, *(ArraySpec(dtype, (size,)) for dtype, size in trace)])

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        zeros = {gene.name: 0.0 for gene in self.genes}
        return {
            "blind": zeros | {"explore": 1.0},
            "textbook": zeros | {"alpha": 1.0, "beta": 2.0, "deposit": 0.5},
        }

    def measures(self, scores: Scores) -> dict[str, float]:
        deliveries = int(scores.outputs.deliveries.sum())
        return {
            "foods_found": float(scores.outputs.foods_found.mean()),
            "deliveries": deliveries / len(scores.work),
            "steps_per_delivery": int(scores.work.sum()) / deliveries if deliveries else np.inf,
        }

    def warning(self, sample: Scores) -> str | None:
        starved = float(np.mean(sample.outputs.deliveries == 0))
        if starved > 0.5 and self.rules.dead_end == "stop":
            return f"{starved:.0%} of the colonies delivered no food: try --dead-end backtrack"
        return None

    def replace(self, **options: Any) -> Self:
        changed = copy.copy(self)
        changed.rules = Rules.parse(self.rules.model_dump() | options)
        return changed

    def identity(self) -> str:
        """In the model's terms, not the kernel's, so that it outlasts a change of layout."""
        network, rules = self.network, self.rules
        numbers = [len(network.nodes), self.places.nest, *sorted(self.places.foods), rules.ants]
        numbers += [rules.objective == "coverage", rules.dead_end == "backtrack"]
        return hash_arrays(network.tail, network.head, network.length, np.array(numbers, np.int64))
