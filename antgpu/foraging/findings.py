"""The champion's routes, as a table and a map."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antgpu.foraging.routes import Route, Trace, routes_of
from antgpu.foraging.sites import Level
from antgpu.foraging.unseen import TestLevelScores
from antgpu.io.csv_writer import write_table
from antgpu.runs.evolvable import Findings
from antgpu.text import command_line

if TYPE_CHECKING:
    from antgpu.foraging.route_map import RouteMap

ROUTES = "routes.csv"
STEP = " > "  # between the nodes of a path


def _columns(route: Route) -> Mapping[str, Any]:
    return {
        "food": str(route.food),
        "found": bool(route.path),
        "steps": len(route.path) - 1 if route.path else None,
        "length": route.length,
        "shortest_steps": len(route.shortest_path) - 1 if route.shortest_path else None,
        "shortest_length": route.shortest_length,
        "path": STEP.join(map(str, route.path)),
        "shortest_path": STEP.join(map(str, route.shortest_path)),
    }


class Routes(Findings):
    def __init__(self, level: Level, trace: Trace, tests: Sequence[TestLevelScores]) -> None:
        self._level = level
        self._trace = trace
        self._tests = tests
        self.routes = routes_of(level, trace)

    def remarks(self) -> list[str]:
        return [test.in_words() for test in self._tests]

    def advice(self, folder: Path) -> str:
        return f"Watch the ants with: {command_line('replay', folder)}"

    def route_map(self) -> "RouteMap":
        from antgpu.foraging.route_map import RouteMap

        return RouteMap(self._level, self._trace)

    def summary(self) -> dict[str, Any]:
        network, sites = self._level
        return {
            "nodes": len(network.nodes),
            "arcs": len(network.head),
            "nest": str(network.nodes[sites.nest]),
            "foods": [str(route.food) for route in self.routes],
        } | ({"unseen": list(map(asdict, self._tests))} if self._tests else {})

    def write(self, folder: Path, figure_format: str) -> None:
        from antgpu.plotting.style import save_figure

        write_table(folder / ROUTES, list(map(_columns, self.routes)))
        save_figure(self.route_map().figure(), folder / "routes", figure_format)
