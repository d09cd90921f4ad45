"""`antgpu evolve` and `antgpu resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antgpu.cli import agents
from antgpu.cli import options as shared
from antgpu.cli.options import option
from antgpu.errors import InputError

if TYPE_CHECKING:
    from antgpu.conductor import Conductor
    from antgpu.reporting.result import Result


def _point(text: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.strip("() ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"a point is X,Y, or LATITUDE,LONGITUDE on a map, not {text!r}") from None
    return first, second


def _conduct(
    options: dict[str, Any], folder: Path, as_json: bool, job: Callable[["Conductor"], "Result"]
) -> None:
    from antgpu.cli.terminal import Display, offering_resume, print_result
    from antgpu.conductor import Conductor
    from antgpu.engine.settings import Hardware
    from antgpu.formats.run_folder import json_text

    hardware = Hardware.picked_from(options)
    with offering_resume(folder), Display() as display:
        result = job(Conductor(hardware, options.get("scheduler"), watcher=display))
    if as_json:
        print(json_text(result.summary()))
    else:
        print_result(result)


def evolve(
    scenario: Annotated[
        str,
        typer.Argument(
            help="A TOML file, or table1, figure2, riverside or cartpole. Flags override it.",
            metavar="[SCENARIO]",
        ),
    ] = "table1",
    colonies: Annotated[int | None, option("The size of the population. Default: 3000.", "N")] = None,
    ants: Annotated[int | None, option("Ants per colony. Default: 50.", "N")] = None,
    generations: Annotated[int | None, option("Default: 50, or no limit with --time.", "N")] = None,
    trials: Annotated[int | None, option("Runs averaged for each score. Default: 1.", "N")] = None,
    final_trials: Annotated[
        int | None, option("Fresh runs behind each reported fitness. Default: 3000.", "N")
    ] = None,
    objective: Annotated[
        str | None, option("Steps per delivery (default), or foods found first.", "steps|coverage")
    ] = None,
    dead_end: Annotated[
        str | None, option("Default: stop, but backtrack with --graph.", "stop|backtrack")
    ] = None,
    elitism: Annotated[
        float | None, option("Share of the best kept unchanged. Default: 0.1.", "RATE")
    ] = None,
    discard: Annotated[
        float | None, option("Share of the worst with no children. Default: 0.4.", "RATE")
    ] = None,
    crossover: Annotated[float | None, option("Chance that a pair is crossed. Default: 0.7.", "RATE")] = None,
    mutation: Annotated[
        float | None, option("Chance that a gene is redrawn. Default: 0.008.", "RATE")
    ] = None,
    patience: shared.Patience = None,
    time: Annotated[
        float | None, option("Stop evolving after this long; the race follows.", "SECONDS")
    ] = None,
    record: Annotated[
        str | None, option("all: keep every colony of every generation.", "summary|all")
    ] = None,
    nodes: Annotated[int | None, option("Of the random graph. Default: 200.", "N")] = None,
    food_count: Annotated[int | None, option("Foods to draw by lot. Default: 5.", "N")] = None,
    graph_seed: Annotated[int | None, option("Of the random graph and the lots. Default: 0.", "N")] = None,
    graph: Annotated[
        str | None, option("An edge list (CSV or workbook), GraphML or DIMACS .gr file.", "FILE")
    ] = None,
    nest: Annotated[str | None, option("The nest's node.", "ID")] = None,
    food: Annotated[list[str] | None, option("A food's node. Repeats.", "ID")] = None,
    nest_at: Annotated[
        str | None, option("The nest is nearest to X,Y, or on a map LAT,LON.", "POINT")
    ] = None,
    food_at: Annotated[list[str] | None, option("A food is nearest to this point. Repeats.", "POINT")] = None,
    weight: Annotated[str | None, option("The column or attribute that holds lengths.", "COLUMN")] = None,
    directed: Annotated[bool, option("A CSV file's edges are one-way.", None, "--directed")] = False,
    source: shared.Source = None,
    target: shared.Target = None,
    sheet: shared.Sheet = None,
    algorithm: Annotated[str | None, option("For cartpole. Default: dqn.", "dqn|ddqn")] = None,
    hidden: shared.Hidden = None,
    steps: Annotated[int | None, option("The most that an agent trains for. Default: 10000.", "N")] = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    seed: shared.Seed = None,
    backend: shared.Backend = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Evolve colonies on a graph, or agents on CartPole, and report the champion."""
    given = dict(locals())
    from antgpu.cli.terminal import Display
    from antgpu.engine.settings import Settings
    from antgpu.formats.run_folder import output_folder
    from antgpu.formats.scenario import KEYS, build_problem, find_scenario, overridden, read_scenario

    given |= {
        "hidden": shared.widths(hidden),
        "nest_at": _point(nest_at) if nest_at else None,
        "food_at": [_point(at) for at in food_at or ()] or None,
    }
    flags = {key: given[key] for key in KEYS if given.get(key) is not None and given[key] is not False}
    options = overridden(read_scenario(find_scenario(scenario), encoding), flags)
    settings = Settings.picked_from(options)
    with Display():
        problem = build_problem(options)
    with output_folder(out, Path(graph or scenario).stem) as folder:
        _conduct(options, folder, json, lambda conductor: conductor.start(problem, settings, folder))


def resume(
    folder: Annotated[Path, typer.Argument(help="A run folder.", metavar="DIR", show_default=False)],
    generations: Annotated[int | None, option("The new total.", "N")] = None,
    steps: Annotated[int | None, option("The new total, for a folder from train.", "N")] = None,
    patience: shared.Patience = None,
    time: Annotated[float | None, option("The new total.", "SECONDS")] = None,
    backend: shared.Backend = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    json: shared.Json = False,
) -> None:
    """Continue an interrupted run, or extend a finished one."""
    from antgpu.engine.settings import Hardware
    from antgpu.formats.run_folder import holds_training

    options = {"backend": backend, "threads": threads, "scheduler": scheduler}
    if holds_training(folder):
        if (generations, patience, scheduler) != (None, None, None):
            raise InputError(f"{folder} trains an agent, whose limits are --steps and --time, on one machine")
        limits = {"steps": steps, "time": time}
        agents.coach(Hardware.picked_from(options), folder, json, lambda coach: coach.resume(folder, limits))
    elif steps is not None:
        raise InputError(f"{folder} is a run of `evolve`, which --generations extends, not --steps")
    else:
        limits = {"generations": generations, "patience": patience, "time": time}
        _conduct(options, folder, json, lambda conductor: conductor.resume(folder, None, limits))
