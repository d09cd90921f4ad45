"""The foraging problem."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import ChampionRun, Gene, Problem, Scores, hash_arrays, spec
from antgpu.errors import InputError, Option, blaming, warn
from antgpu.io.attributes import network_from_networkx
from antgpu.io.files import replacing
from antgpu.io.graphml_writer import write_graphml
from antgpu.io.graphs import Reading, read_graph
from antgpu.io.network import Network, find_nodes
from antgpu.kernels.foraging.colony import forage
from antgpu.kernels.foraging.tables import COLONY, ColonyOutputs, ColonyScratch, World
from antgpu.problems.foraging.findings import ROUTES, Routes
from antgpu.problems.foraging.options import DeadEnd, Objective, OwnGraph, Point, Points, RandomGraph, Rules
from antgpu.problems.foraging.random_graph import random_network
from antgpu.problems.foraging.sites import nearest_node, settle_sites
from antgpu.problems.foraging.world import lay_out_world
from antgpu.text import listed, printable

FORAGE = Kernel(forage, gangs=True)
GRAPH = "graph.graphml"
MOST_LISTED_FOODS = 20


def _as_list(foods: Iterable[Hashable] | None) -> list[Hashable]:
    """One food may be given on its own."""
    if foods is None:
        return []
    return list(foods) if isinstance(foods, Iterable) and not isinstance(foods, str) else [foods]


class Foraging(Problem):
    """Colonies of ants that look for food on a graph. See docs/model.md.

    Args:
        graph: A networkx graph of any kind, or what `read_graph` makes of a file or a DataFrame.
        nest: The node where ants start. Default: the one whose `role` is `nest`, or one drawn at random.
        foods: The nodes where they stop. Default: those whose `role` is `food`, or drawn at random.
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
    route_log_size = 0  # room to trace a run's routes

    name = "foraging"
    option_groups = (Rules, RandomGraph, OwnGraph, Points, Reading)
    rule_names = tuple(Rules.model_fields)
    own_files = (GRAPH, ROUTES, "routes.png")
    report_section = Path(__file__).with_name("routes.html")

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
        chance = RandomGraph.parse({"food_count": food_count, "graph_seed": graph_seed})
        points = Points.parse({"nest_at": nest_at, "food_at": None if food_at is None else list(food_at)})
        if isinstance(graph, Network) and weight not in (None, graph.weight):
            raise InputError("this graph's lengths were chosen when it was read: give weight to read_graph")
        self.network = network = graph if isinstance(graph, Network) else network_from_networkx(graph, weight)
        nests = find_nodes(network.nodes, [] if nest is None else [nest], "nest", network.aliases)
        nests += [nearest_node(network, points.nest_at)] if points.nest_at else []
        named_foods = _as_list(foods)
        if foods is not None and not (named_foods or points.food_at):
            raise InputError("foods is empty: name some, or leave it out to have them drawn")
        found = find_nodes(network.nodes, named_foods, "food", network.aliases) + [
            nearest_node(network, at) for at in points.food_at
        ]
        self.places = settle_sites(network, nests, found, chance.food_count, chance.graph_seed)
        self._random_graph: RandomGraph | None = None  # set for a random graph, which it describes in full
        self._world = lay_out_world(network, self.places)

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
        chance = RandomGraph.parse({"nodes": nodes, "food_count": food_count, "graph_seed": graph_seed})
        rules = Rules.parse({"ants": ants, "objective": objective, "dead_end": dead_end})
        network = random_network(chance.nodes, chance.graph_seed)
        problem = cls(
            network, food_count=chance.food_count, graph_seed=chance.graph_seed, **rules.model_dump()
        )
        problem._random_graph = chance
        return problem

    @property
    def nest(self) -> Hashable:
        return self.network.nodes[self.places.nest]

    @property
    def foods(self) -> list[Hashable]:
        return [self.network.nodes[food] for food in self.places.foods]

    def __repr__(self) -> str:
        return f"<Foraging on {len(self.network.nodes):,} nodes with {len(self.foods):,} foods>"

    def kernel(self) -> Kernel:
        return FORAGE

    def constants(self) -> World:
        return self._world._replace(
            ants=np.uint32(self.rules.ants),
            missed_food_penalty=np.float32(self.rules.objective == "coverage"),
            backtrack=np.uint32(self.rules.dead_end == "backtrack"),
        )

    def scratch(self) -> ColonyScratch:
        nodes = len(self.network.nodes)
        arcs = self._world.head.size
        return ColonyScratch(
            colonies=spec(COLONY),
            pheromone=spec(np.float32, arcs),
            marked=spec(np.uint32, arcs),
            stamps=spec(np.uint32, nodes),
            path=spec(np.uint32, nodes + 1),
        )

    def outputs(self) -> ColonyOutputs:
        is_traced = self.route_log_size > 0
        return ColonyOutputs(
            deliveries=spec(np.int64),
            foods_found=spec(np.int64),
            pheromone=spec(np.float32, self._world.head.size if is_traced else 0),
            best_distance=spec(np.float32, len(self.network.nodes) if is_traced else 0),
            route_log=spec(np.uint32, self.route_log_size),
            route_log_size=spec(np.int64, 1 if is_traced else 0),
        )

    def introduction(self) -> list[str]:
        network = self.network
        arcs = len(network.head)
        edges = f"{arcs:,} one-way arcs" if network.directed else f"{arcs // 2:,} edges"
        lengths = f", lengths from {network.weight!r}" if network.weight else ""
        return [
            f"Graph: {len(network.nodes):,} nodes, {edges}{lengths}",
            f"Nest: {printable(self.nest)}. Foods: {listed(self.foods, MOST_LISTED_FOODS)}",
        ]

    def review_first_generation(self, sample: Scores) -> None:
        starved = float(np.mean(sample.outputs.deliveries == 0))
        if starved > 0.5 and self.rules.dead_end == "stop":
            warn(f"{starved:.0%} of the colonies delivered no food: try ", Option("dead_end", "backtrack"))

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

    def findings(self, champion: ChampionRun) -> Routes:
        return Routes(self, champion)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        own = OwnGraph.picked_from(options)
        chance = RandomGraph.among(options)
        rules = Rules.among(options)
        sites = {"nest": own.nest, "foods": own.food or None, **Points.among(options)}
        if own.graph:
            if "nodes" in options:
                raise InputError(
                    Option("nodes"), " makes a random graph, so it cannot go with ", Option("graph")
                )
            network = read_graph(own.graph, **Reading.among(options))
            with blaming(Path(own.graph)):
                return cls(network, **sites, **rules, **chance)
        for name in Reading.among(options).keys() - {"encoding"}:
            raise InputError(Option(name), " is about a graph file, but there is no ", Option("graph"))
        if not any(sites.values()):
            return cls.random(**chance, **rules)
        drawn = RandomGraph.parse(chance)
        network = random_network(drawn.nodes, drawn.graph_seed)
        rules.setdefault("dead_end", "stop")
        return cls(network, **sites, **rules, food_count=drawn.food_count, graph_seed=drawn.graph_seed)

    @classmethod
    def from_folder(cls, folder: Path, options: Mapping[str, Any]) -> Self:
        problem = cls(read_graph(folder / GRAPH), **Rules.among(options))
        if "graph" not in options:
            problem._random_graph = RandomGraph.picked_from(options)
        return problem

    @classmethod
    def samples(cls) -> Iterator[Problem]:
        yield cls.random(nodes=80, ants=20, objective="coverage", dead_end="backtrack")

    def options(self) -> dict[str, Any]:
        graph = self._random_graph.model_dump() if self._random_graph else {"graph": GRAPH}
        return self.rules.model_dump() | graph

    def write_inputs(self, folder: Path) -> None:
        roles = dict.fromkeys(self.places.foods, "food") | {self.places.nest: "nest"}
        with replacing(folder / GRAPH) as file:
            write_graphml(file, self.network, roles)

    def replace(self, **options: Any) -> Self:
        changed = copy.copy(self)
        changed.rules = Rules.parse(self.rules.model_dump() | options)
        return changed

    def identity(self) -> str:
        """In the model's terms, not the kernel's, so that it outlasts a change of layout."""
        network = self.network
        rules = self.rules
        numbers = [len(network.nodes), self.places.nest, *sorted(self.places.foods), rules.ants]
        numbers += [rules.objective == "coverage", rules.dead_end == "backtrack"]
        return hash_arrays(network.tail, network.head, network.length, np.array(numbers, np.int64))
