"""The champion's routes, as a table and a map."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antgpu.foraging.routes import Route, routes_of, trace
from antgpu.foraging.sites import Level
from antgpu.foraging.unseen import try_unseen
from antgpu.io.csv_writer import write_table
from antgpu.runs.evolvable import ChampionRun, Findings
from antgpu.text import command_line

if TYPE_CHECKING:
    from antgpu.foraging.problem import Foraging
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
    def __init__(self, problem: "Foraging", champion: ChampionRun, unseen: Sequence[Level]) -> None:
        self._problem = problem
        self._trace = trace(problem, champion)
        self.routes = routes_of(problem, self._trace)
        self._tests = [try_unseen(level, problem.rules.food_units, champion) for level in unseen]

    def remarks(self) -> list[str]:
        return [test.in_words() for test in self._tests]

    def advice(self, folder: Path) -> str:
        return f"Watch the ants with: {command_line('replay', folder)}"

    def route_map(self) -> "RouteMap":
        from antgpu.foraging.route_map import RouteMap

        return RouteMap(Level(self._problem.network, self._problem.places), self._trace)

    def summary(self) -> dict[str, Any]:
        return {
            "nodes": len(self._problem.network.nodes),
            "arcs": len(self._problem.network.head),
            "nest": str(self._problem.nest),
            "foods": [str(route.food) for route in self.routes],
        } | ({"unseen": list(map(asdict, self._tests))} if self._tests else {})

    def write(self, folder: Path, figure_format: str) -> None:
        from antgpu.plotting.style import save_figure

        write_table(folder / ROUTES, list(map(_columns, self.routes)))
        save_figure(self.route_map().figure(), folder / "routes", figure_format)
