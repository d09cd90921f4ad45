"""The files that a finished run adds to its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antgpu.engine.race import Estimate
from antgpu.engine.settings import Settings
from antgpu.formats.files import replacing
from antgpu.formats.run_folder import CHAMPION, RESULTS, ROUTES, write_summary
from antgpu.formats.scenario import scenario_text
from antgpu.formats.tables import write_table
from antgpu.problems.cartpole import CartPole
from antgpu.problems.foraging import Foraging
from antgpu.problems.foraging.routes import Route
from antgpu.reporting.result import Result


def estimate_columns(estimate: Estimate) -> dict[str, Any]:
    low, high = estimate.interval
    columns = {"fitness": estimate.fitness, "interval_low": low, "interval_high": high, "runs": estimate.runs}
    columns |= estimate.measures
    return columns | {
        f"gene_{name}" if name in (*columns, "name") else name: x for name, x in estimate.genes.items()
    }


def _route_columns(route: Route) -> Mapping[str, Any]:
    return {
        "food": str(route.food),
        "found": bool(route.path),
        "steps": len(route.path) - 1 if route.path else None,
        "length": route.length,
        "shortest_steps": len(route.shortest_path) - 1 if route.shortest_path else None,
        "shortest_length": route.shortest_length,
        "path": " > ".join(map(str, route.path)),
        "shortest_path": " > ".join(map(str, route.shortest_path)),
    }


def write_outputs(folder: Path, result: Result, settings: Settings) -> None:
    from antgpu.reporting.route_map import RouteMap
    from antgpu.reporting.style import new_figure, save_figure

    estimates = [("champion", result.champion), *result.baselines.items()]
    write_table(
        folder / RESULTS, [{"name": name} | estimate_columns(estimate) for name, estimate in estimates]
    )
    figure = new_figure(7.2, 4.4)
    result.plot_convergence(figure.subplots())
    save_figure(figure, folder / "convergence", settings.figure_format)
    if isinstance(result.problem, Foraging) and result._trace:
        write_table(folder / ROUTES, list(map(_route_columns, result.routes)))
        save_figure(
            RouteMap(result.problem, result._trace).figure(), folder / "routes", settings.figure_format
        )
    if isinstance(result.problem, CartPole):
        with replacing(folder / CHAMPION) as file:
            file.write(scenario_text(result.problem.training_options(result.champion.genes)))
    write_summary(folder, result.summary())
