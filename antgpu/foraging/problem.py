"""The foraging problem."""

import copy
import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Problem, Scores, hash_arrays
from antgpu.engine.race import Estimate
from antgpu.errors import InputError, Option, blaming, warn
from antgpu.foraging.findings import ROUTES, Routes
from antgpu.foraging.foragers import Foragers
from antgpu.foraging.harvest import Harvesters
from antgpu.foraging.levels import GRAPH, GRAPH_FILES, Levels
from antgpu.foraging.options import (
    ColonyRules,
    DeadEnd,
    Objective,
    OwnGraph,
    Placements,
    Point,
    Points,
    RandomGraph,
)
from antgpu.foraging.random_graph import random_network
from antgpu.foraging.routes import trace
from antgpu.foraging.sites import Level, nearest_node, settle_sites
from antgpu.foraging.unseen import try_unseen
from antgpu.io.attributes import network_from_networkx
from antgpu.io.graphs import GraphOptions, read_graph
from antgpu.io.network import Network, find_nodes
from antgpu.runs.evolvable import Behaviour, ChampionRun, Evolvable
from antgpu.text import counted, listed, printable

MOST_LISTED_FOODS = 20


def _as_list(foods: Iterable[Hashable] | None) -> list[Hashable]:
    """One food may be given on its own."""
    if foods is None:
        return []
    return list(foods) if isinstance(foods, Iterable) and not isinstance(foods, str) else [foods]


def _as_networks(graphs: Any, weight: str | None) -> list[Network]:
    networks = []
    for graph in graphs if isinstance(graphs, list | tuple) else [] if graphs is None else [graphs]:
        if isinstance(graph, Network) and weight not in (None, graph.weight):
            raise InputError("this graph's lengths were chosen when it was read: give weight to read_graph")
        networks.append(graph if isinstance(graph, Network) else network_from_networkx(graph, weight))
    return networks


def _one_graph(given: Any, reading: Mapping[str, Any]) -> Network:
    graph, *others = given if isinstance(given, list) and given else [given]
    if others:
        raise InputError("a replay walks on one graph")
    if isinstance(graph, str | PathLike):
        return read_graph(graph, **reading)
    return _as_networks(graph, reading.get("weight"))[0]


def _last_of(paths: list[str]) -> list[str]:
    if len(paths) > 1:
        warn(f"only {paths[-1]} is used: several graphs need ", Option("objective", "harvest"))
    return paths[-1:]


def _without(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


class Foraging(Evolvable):
    """Colonies of ants that look for food on a graph. See docs/reference/model.md.

    Args:
        graph: A networkx graph of any kind, or what `read_graph` makes of a file or a DataFrame.
            For `harvest` it may be a list, and the nest and foods that are named are then the first graph's.
        nest: The node where ants start. Default: the one whose `role` is `nest`, or one drawn at random.
        foods: The nodes where they stop. Default: those whose `role` is `food`, or drawn at random.
        ants: Ants per colony.
        objective: `steps` (per delivery), `coverage` (foods found, then steps), or `harvest` (the distance
            walked to bring all the food home; see docs/guides/harvest.md).
        dead_end: Whether a stuck ant will `backtrack` or `stop`.
        weight: The edge attribute of a networkx graph that holds lengths.
        nest_at: A point whose nearest node is the nest: (x, y), or (latitude, longitude) on a map.
        food_at: Points whose nearest nodes are foods.
        food_count: How many foods to draw. Default: 5.
        graph_seed: The seed of the draw.
        food_units: For `harvest`, how much each food holds.
        placements: For `harvest`, how many placements of the nest and foods to evolve on in each graph.
        test: For `harvest`, a graph or a list of them that only the champion sees.
    """

    genes: tuple[Gene, ...] = Foragers.genes
    steps_are = "ant steps"
    first_budget = Foragers.first_budget

    name = "foraging"
    option_groups = (ColonyRules, RandomGraph, OwnGraph, Points, Placements, GraphOptions)
    rule_names = tuple(ColonyRules.model_fields)
    own_files = (*GRAPH_FILES, ROUTES, "routes.png")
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
        food_units: int = 10,
        placements: int = 1,
        test: Any = None,
    ) -> None:
        rules = ColonyRules.parse(
            {"ants": ants, "objective": objective, "dead_end": dead_end, "food_units": food_units}
        )
        chance = RandomGraph.parse({"food_count": food_count, "graph_seed": graph_seed})
        points = Points.parse({"nest_at": nest_at, "food_at": None if food_at is None else list(food_at)})
        networks = _as_networks(graph, weight)
        if not networks:
            raise InputError("the list of graphs is empty")
        self.network = network = networks[0]
        nests = find_nodes(network.nodes, [] if nest is None else [nest], "nest", network.aliases)
        nests += [nearest_node(network, points.nest_at)] if points.nest_at else []
        named_foods = _as_list(foods)
        if foods is not None and not (named_foods or points.food_at):
            raise InputError("foods is empty: name some, or leave it out to have them drawn")
        found = find_nodes(network.nodes, named_foods, "food", network.aliases) + [
            nearest_node(network, at) for at in points.food_at
        ]
        self.places = settle_sites(
            network, nests, found, chance.food_count, chance.graph_seed, foods_block=objective != "harvest"
        )
        self._levels = Levels(
            first=Level(network, self.places),
            others=networks[1:],
            tests=_as_networks(test, weight),
            placements=Placements.parse({"placements": placements}).placements,
            graph_seed=chance.graph_seed,
        )
        self._random_graph: RandomGraph | None = None  # set for a random graph, which it describes in full
        self._follow(rules)

    def _follow(self, rules: ColonyRules) -> None:
        self.rules = rules
        self._unseen: list[Level] = []
        self.colony: Foragers | Harvesters
        if rules.objective == "harvest":
            self.colony = Harvesters(self._levels.for_evolving, rules.food_units)
            self._unseen = self._levels.unseen  # placed now, so that a fault in one costs no run
        elif self._levels.are_several:
            raise InputError("several graphs, placements and tests need ", Option("objective", "harvest"))
        else:
            self.colony = Foragers(self._levels.first, rules)
        self.genes = self.colony.genes
        self.first_race_runs = self.colony.first_race_runs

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
        food_units: int = 10,
        placements: int = 1,
    ) -> Self:
        """The paper's setting: uniformly placed nodes with at least 3 edges each."""
        chance = RandomGraph.parse({"nodes": nodes, "food_count": food_count, "graph_seed": graph_seed})
        rules = ColonyRules.parse(
            {"ants": ants, "objective": objective, "dead_end": dead_end, "food_units": food_units}
        )
        network = random_network(chance.nodes, chance.graph_seed)
        problem = cls(
            network,
            food_count=chance.food_count,
            graph_seed=chance.graph_seed,
            placements=placements,
            **rules.model_dump(),
        )
        problem._random_graph = chance
        return problem

    @property
    def nest(self) -> Hashable:
        return self.network.nodes[self.places.nest]

    @property
    def foods(self) -> list[Hashable]:
        return [self.network.nodes[food] for food in self.places.foods]

    @property
    def title(self) -> str:
        """Of its first graph."""
        network = self.network
        size = "{} by {} cells".format(*network.grid.shape[::-1]) if network.grid is not None else ""
        size = size or counted(len(network.nodes), "node")
        return f"a graph of {size}" if network.name == Network.name else f"{printable(network.name)}, {size}"

    def __repr__(self) -> str:
        return f"<Foraging on {len(self.network.nodes):,} nodes with {len(self.foods):,} foods>"

    # The objective's colony does the scoring.

    def kernel(self) -> Kernel:
        return self.colony.kernel()

    def constants(self) -> Any:
        return self.colony.constants()

    def scratch(self) -> tuple:
        return self.colony.scratch()

    def outputs(self) -> tuple:
        return self.colony.outputs()

    def behaviours(self) -> list[Behaviour]:
        return self.colony.behaviours()

    def watched(self) -> Self:
        watched = copy.copy(self)
        watched.colony = copy.copy(self.colony)
        watched.colony.is_watched = True
        return watched

    def usual_options(self) -> dict[str, Any]:
        return self.colony.usual_options()

    def review_first_generation(self, sample: Scores) -> None:
        self.colony.review_first_generation(sample)

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return self.colony.baselines()

    def measures(self, scores: Scores) -> dict[str, float]:
        return self.colony.measures(scores)

    def explanation(self, champion: Estimate, baselines: Mapping[str, Estimate]) -> list[str]:
        return self.colony.explanation(champion, baselines)

    def introduction(self) -> list[str]:
        network = self.network
        arcs = len(network.head)
        edges = f"{arcs:,} one-way arcs" if network.directed else f"{arcs // 2:,} edges"
        lengths = f", lengths from {network.weight!r}" if network.weight else ""
        foods = self.foods if network.grid is None else [f"({food})" for food in self.foods]
        lines = [
            f"Graph: {len(network.nodes):,} nodes, {edges}{lengths}",
            f"Nest: {printable(self.nest)}. Foods: {listed(foods, MOST_LISTED_FOODS)}",
        ]
        if (count := len(self._levels.for_evolving)) > 1:
            lines.append(f"That is the first of {count} levels, on all of which each colony is scored")
        return lines

    def findings(self, champion: ChampionRun) -> Routes:
        level = self._levels.first
        food_units = self.rules.food_units
        tests = [try_unseen(unseen, food_units, champion) for unseen in self._unseen]
        return Routes(level, trace(self.colony, level, food_units, champion), tests)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        own = OwnGraph.picked_from(options)
        chance = RandomGraph.among(options)
        rules = ColonyRules.among(options)
        ColonyRules.parse(rules).warn_of_unused()
        sites = {"nest": own.nest, "foods": own.food or None, **Points.among(options)}
        reading = GraphOptions.among(options)
        levels = {"test": [read_graph(path, **reading) for path in own.test], **Placements.among(options)}
        if own.graph:
            if "nodes" in options:
                raise InputError(
                    Option("nodes"), " makes a random graph, so it cannot go with ", Option("graph")
                )
            paths = own.graph if rules.get("objective") == "harvest" else _last_of(own.graph)
            networks = [read_graph(path, **reading) for path in paths]
            networks[0] = dataclasses.replace(networks[0], name=own.graph_name or networks[0].name)
            with blaming(", ".join(str(Path(path)) for path in paths)):
                return cls(networks, **sites, **rules, **chance, **levels)
        for name in () if own.test else reading.keys() - {"encoding"}:
            raise InputError(Option(name), " is about a graph file, but there is no ", Option("graph"))
        if not (any(sites.values()) or own.test):
            return cls.random(**chance, **rules, **Placements.among(options))
        drawn = RandomGraph.parse(chance)
        network = random_network(drawn.nodes, drawn.graph_seed)
        rules.setdefault("dead_end", "stop")
        return cls(
            network, **sites, **rules, **levels, food_count=drawn.food_count, graph_seed=drawn.graph_seed
        )

    @classmethod
    def from_folder(cls, folder: Path, options: Mapping[str, Any]) -> Self:
        """`options` are those of its scenario, which names the files in the folder."""
        problem = cls.from_options({"graph": folder / GRAPH} | _without(options, "nodes", "food_count"))
        if "graph" not in options:
            problem._random_graph = RandomGraph.picked_from(options)  # noqa: SLF001
        return problem

    @classmethod
    def samples(cls) -> Iterator[Problem]:
        yield cls.random(nodes=80, ants=20, objective="coverage", dead_end="backtrack")
        yield cls.random(nodes=40, food_count=3, objective="harvest", food_units=3, placements=2)

    def options(self) -> dict[str, Any]:
        stored = self._levels.options()
        if self._random_graph:
            stored = _without(stored, "graph") | self._random_graph.model_dump()
        return self.rules.in_force() | stored

    def write_inputs(self, folder: Path) -> None:
        self._levels.write(folder)

    def replace(self, **options: Any) -> Self:
        changed = copy.copy(self)
        if options:
            changed._follow(ColonyRules.parse(self.rules.model_dump() | options))  # noqa: SLF001
        return changed

    def moved(self, changes: Mapping[str, Any]) -> "Foraging":
        """Its first level alone, with any other graph, sites or rules that these options give."""
        ColonyRules.parse({"objective": self.rules.objective, **ColonyRules.among(changes)}).warn_of_unused()
        rules = self.rules.in_force() | ColonyRules.among(changes)
        chance = RandomGraph.among(changes)
        are_foods_named = "food" in changes or "food_at" in changes
        network = self.network
        if "graph" in changes:
            network = _one_graph(changes["graph"], GraphOptions.among(changes))
            if self.rules.objective != "harvest" and self._random_graph:
                rules["dead_end"] = changes.get("dead_end", "backtrack")  # as on any graph of the user's
        else:
            for name in GraphOptions.among(changes):
                raise InputError(Option(name), " is about a graph file, but there is no ", Option("graph"))
            roles = dict.fromkeys(self.places.foods, "food") | {self.places.nest: "nest"}
            network = dataclasses.replace(network, roles=roles)
        drawn_afresh = {"graph_seed": ("nest", "food"), "food_count": ("food",)}
        dropped = {role for name in chance for role in drawn_afresh[name]}
        network = dataclasses.replace(
            network, roles={node: it for node, it in network.roles.items() if it not in dropped}
        )
        if not (are_foods_named or "food" in network.roles.values()):
            chance.setdefault("food_count", len(self.foods))
        return Foraging(
            network, changes.get("nest"), changes.get("food"), **Points.among(changes), **rules, **chance
        )

    def identity(self) -> str:
        """In the model's terms, not the kernel's, so that it outlasts a change of layout."""
        rules = self.rules
        arrays: list[Any] = []
        for network, sites in self._levels.for_evolving:
            numbers = [len(network.nodes), sites.nest, *sorted(sites.foods)]
            arrays += network.tail, network.head, network.length
            if rules.objective == "harvest":
                numbers.append(rules.food_units)
                arrays += [] if network.xy is None else [network.xy]
            else:
                numbers += [rules.ants, rules.objective == "coverage", rules.dead_end == "backtrack"]
            arrays.append(np.array(numbers, np.int64))
        return hash_arrays(*arrays)
