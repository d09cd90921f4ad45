"""The levels of a run: those it evolves on, those that test its champion, and their files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from antgpu.engine.problem import hash_arrays
from antgpu.errors import blaming
from antgpu.foraging.land import shortest_distances
from antgpu.foraging.random_sites import draw_sites
from antgpu.foraging.sites import Level, Sites, settle_sites
from antgpu.io.files import replacing
from antgpu.io.graphml_writer import write_graphml
from antgpu.io.grid_map import write_grid_map
from antgpu.io.network import Network
from antgpu.text import printable

GRAPH = "graph.graphml"
MAP = "graph.map"
FURTHER_GRAPHS = "graphs"  # a folder
GRAPH_FILES = (GRAPH, MAP, FURTHER_GRAPHS)


def _write(path: Path, network: Network, roles: Mapping[int, str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        if network.grid is None:
            write_graphml(file, network, roles)
        else:
            write_grid_map(file, network.grid)


def _shape_of(network: Network) -> str:
    return hash_arrays(network.tail, network.head, network.length)


def _own_file(number: int, network: Network) -> str:
    """In a folder of its own, so that it can keep its name."""
    stem = re.sub(r"[^\w -]", "_", network.name)
    return f"{FURTHER_GRAPHS}/{number}/{stem}{'.graphml' if network.grid is None else '.map'}"


@dataclass(frozen=True)
class Levels:
    """A graph's first placement is what was named or marked, if anything was. The others are drawn."""

    first: Level
    others: Sequence[Network]
    tests: Sequence[Network]
    placements: int
    graph_seed: int

    @property
    def are_several(self) -> bool:
        return bool(self.others or self.tests or self.placements > 1)

    def _placed(self, network: Network, number: int) -> Level:
        with blaming(network.name):
            level = self._drawn(network, number)
            shortest_distances(level)  # which refuses a level that cannot be scored
        return level

    def _drawn(self, network: Network, number: int) -> Level:
        food_count = len(self.first.sites.foods)
        if number:
            nest, foods = draw_sites(network, None, food_count, self.graph_seed + number, foods_block=False)
            return Level(network, Sites(nest, tuple(foods)))
        count = None if "food" in network.roles.values() else food_count
        return Level(network, settle_sites(network, [], [], count, self.graph_seed, foods_block=False))

    @cached_property
    def for_evolving(self) -> list[Level]:
        networks = self.first.network, *self.others
        pairs = [(network, number) for network in networks for number in range(self.placements)]
        return [self.first, *(self._placed(*pair) for pair in pairs[1:])]

    @cached_property
    def unseen(self) -> list[Level]:
        """A new placement on each graph that was evolved on, and each test graph."""
        if not self.are_several:
            return []
        known = [self._placed(network, self.placements) for network in (self.first.network, *self.others)]
        seen = {_shape_of(level.network) for level in known}
        return known + [
            self._placed(it, self.placements + 1 if _shape_of(it) in seen else 0) for it in self.tests
        ]

    def _further_files(self) -> Iterator[tuple[str, Network]]:
        for number, network in enumerate([*self.others, *self.tests], 2):
            yield _own_file(number, network), network

    def _first_file(self) -> str:
        network = self.first.network
        if self.are_several and network.name != Network.name:
            return _own_file(1, network)
        return GRAPH if network.grid is None else MAP

    def options(self) -> dict[str, Any]:
        """Those that make the same levels from the files that `write` leaves."""
        network, sites = self.first
        options: dict[str, Any] = {"graph": self._first_file()}
        if network.name != Path(options["graph"]).stem:
            options["graph_name"] = printable(network.name)
        if network.grid is not None:  # a map has no place for roles
            foods = [network.nodes[food] for food in sites.foods]
            options |= {"nest": network.nodes[sites.nest], "food": foods}
        if self.are_several:
            paths = [path for path, _ in self._further_files()]
            options |= {
                "graph": [options["graph"], *paths[: len(self.others)]],
                "test": paths[len(self.others) :],
                "placements": self.placements,
                "graph_seed": self.graph_seed,
            }
        return options

    def write(self, folder: Path) -> None:
        network, sites = self.first
        roles = dict.fromkeys(sites.foods, "food") | {sites.nest: "nest"}
        _write(folder / self._first_file(), network, roles)
        for path, further in self._further_files():
            _write(folder / path, further, further.roles)
