"""The public functions. Each option's default, limits and help are declared with its command."""

import datetime
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike, fspath
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from numpy.typing import ArrayLike

from antgpu.commands import command_of
from antgpu.engine.problem import Problem
from antgpu.errors import InputError, Option
from antgpu.foraging.options import DeadEnd, Objective, Point
from antgpu.foraging.replay import walking as replaying
from antgpu.functions.command import Minimize
from antgpu.functions.definition import PythonObjects
from antgpu.functions.illumination.command import Illuminate
from antgpu.functions.illumination.result import Archive
from antgpu.functions.options import Failures, OnError, Workers
from antgpu.functions.result import Minimum
from antgpu.io.access import Travel
from antgpu.io.tabular.loading import HiddenRows
from antgpu.io.tabular.numbers import Decimal
from antgpu.options import BackendName, Hardware, refuse_unknown
from antgpu.problems.evolve import Evolve
from antgpu.problems.result import Result
from antgpu.routing.dispatch.command import Dispatch
from antgpu.routing.dispatch.orders import Rounding
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.tours.command import Solve
from antgpu.routing.tours.result import Tour
from antgpu.routing.tuning.command import Tune
from antgpu.routing.tuning.result import Tuning
from antgpu.runs import driver
from antgpu.runs.command import Command
from antgpu.runs.driver import Callback
from antgpu.runs.evolution_job import Cluster
from antgpu.runs.limits import Force, NewLimits
from antgpu.runs.scenario import overridden, read_scenario
from antgpu.signatures import default, given, with_help_of

FilePath = str | PathLike[str]


def _start(
    command: Command,
    objects: Any,
    /,  # a study has an option called `command`
    out: FilePath | None = None,
    callback: Callback | None = None,
    **options: Any,
) -> Any:
    return driver.start(command, options, objects, None if out is None else Path(out), callback)


def _with_scenario(command: Command, name: str, source: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The first argument is the option of this name, or the path of a scenario."""
    if isinstance(source, str | PathLike) and fspath(source).lower().endswith(".toml"):
        return overridden(read_scenario(Path(source), command, options.get("encoding")), options, command)
    return {name: source, **options}


def _shown_if(is_wanted: bool) -> AbstractContextManager[Any]:
    return resolve_name("antgpu.cli.notebook:progress_bar")() if is_wanted else nullcontext()


def _taken_from(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


@with_help_of(Evolve().option_groups())
def evolve(
    problem: Problem,
    *,
    colonies: int = default(3000),
    generations: int | None = None,
    trials: int = default(1),
    final_trials: int = default(3000),
    algorithm: str | None = None,
    optimizer: str = default("ga"),
    measure: str | Sequence[str] | None = None,
    cells: int | Sequence[int] | None = None,
    elitism: float = default(0.1),
    discard: float = default(0.4),
    crossover: float = default(0.7),
    mutation: float = default(0.008),
    seed: int = default(0),
    patience: int | None = None,
    time: float | None = None,
    ants: int | None = None,
    objective: Objective | None = None,
    dead_end: DeadEnd | None = None,
    food_units: int | None = None,
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    scheduler: Any = None,
    out: FilePath | None = None,
    record: Literal["summary", "all"] = default("summary"),
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Result:
    """Evolve a population, race its leaders, and measure the champion. Prints nothing.

    Args:
        problem: A `Foraging` or a `Custom`.
        ants: For this run, in place of a `Foraging`'s own.
        objective: Likewise.
        dead_end: Likewise.
        food_units: Likewise.
        callback: Gets each row of the history as a dict, and returns true to stop.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: An option is out of range, or the run cannot fit in memory.
    """
    options = given(locals(), "problem")
    if not isinstance(problem, Problem):
        raise InputError(f"evolve takes a Foraging or a Custom, not {type(problem).__name__}")
    if record == "all" and out is None:
        raise InputError(Option("record", "all"), " writes to the run folder, so it needs `out`")
    return _start(Evolve(), problem, **options)


@with_help_of(Minimize().option_groups())
def minimize(
    function: Callable[..., Any] | FilePath,
    space: Any = None,
    *,
    args: tuple[Any, ...] = default(()),
    constraints: Any = None,
    x0: Any = None,
    like: Any = None,
    sigma: Any = None,
    earlier: Any = None,
    evaluations: int | None = None,
    time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    algorithm: str = default("auto"),
    population: int | None = None,
    objectives: int | Mapping[str, str] | Sequence[str] = default(1),
    maximize: bool = default(False),
    noisy: bool = default(False),
    seed: int = default(0),
    vectorized: bool = default(False),
    workers: int | None = None,
    scheduler: Any = None,
    compiled: bool = default(False),
    scratch: Mapping[str, Any] | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    on_error: OnError = default("raise"),
    timeout: float | None = None,
    callback: Callback | None = None,
    progress: bool = False,
    out: FilePath | None = None,
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Minimum:
    """Find where a function is lowest. Prints nothing unless asked; Ctrl-C returns the best so far.

    Args:
        function: Any callable that returns a number, or that yields one after each epoch and may then be
            stopped early. Or the path of a study.
        space: A list of `(low, high)` or scipy's `Bounds`, for `function(x)` with a float64 array; or a
            dict, for `function(name=value, ...)`. A gene may also be a `Real`, `Integer`, `Choice` or
            `Permutation`. A bound of None or infinity is no bound. With `x0` it may be one `(low, high)` for
            all genes, or be left out.
        args: Further arguments of the function and of the constraints: after `x`, or before the named genes.
        constraints: Functions that take what `function` takes, and hold where all their values are at most 0;
            or scipy's constraint objects. The function is called only where linear constraints, equalities
            and those with `keep_feasible` hold.
        x0: A point to try first, and to search around. It may be an array of PyTorch, JAX or CuPy, or a dict
            of them. The function then gets that library, type and device, and `result.x` has that form.
        like: An array whose library, type and device the function is to get, with no `x0` or in place of its.
        earlier: Results from before, with a column for each gene and `value`: a DataFrame, a list of dicts, a
            file, a run folder or a result. They cost no evaluations.
        callback: Gets each row of the history as a dict, and returns true to stop.
        progress: Show a progress bar, in a terminal or a notebook.
        out: A run folder to write, with each evaluation as it ends. Without it nothing is written.

    Raises:
        InputError: The space or an option cannot be used, or the function does not give numbers.
        Exception: Whatever the function raises, with the point in a note.
    """
    options = given(locals(), "function", "space", "progress")
    with _shown_if(progress):
        if isinstance(function, str | PathLike) and space is None:
            if Minimize().delegate_for([fspath(function)], options.get("encoding")):
                raise InputError("this study has measures, so give it to antgpu.illuminate")
            study = Minimize().options_named([fspath(function)], options.get("encoding"))
            return _start(Minimize(), None, **overridden(study, options, Minimize()))
        if not callable(function):
            raise InputError(
                f"minimize takes a function and its space, or a study's path, not {function!r:.80}"
            )
        objects = PythonObjects(
            function, space, **_taken_from(options, "args", "constraints", "x0", "like", "sigma", "earlier")
        )
        return _start(Minimize(), objects, **options)


@with_help_of(Illuminate().option_groups())
def illuminate(
    function: Callable[..., Any] | FilePath,
    space: Any = None,
    *,
    measures: Sequence[Sequence[float]] | Mapping[str, Sequence[float]] | None = None,
    cells: int | Sequence[int] | None = None,
    args: tuple[Any, ...] = default(()),
    constraints: Any = None,
    x0: Any = None,
    like: Any = None,
    sigma: Any = None,
    evaluations: int | None = None,
    time: float | None = None,
    population: int | None = None,
    maximize: bool = default(False),
    seed: int = default(0),
    vectorized: bool = default(False),
    workers: int | None = None,
    scheduler: Any = None,
    compiled: bool = default(False),
    scratch: Mapping[str, Any] | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    on_error: OnError = default("raise"),
    timeout: float | None = None,
    callback: Callback | None = None,
    progress: bool = False,
    out: FilePath | None = None,
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Archive:
    """Find the best point for each kind of behaviour. Prints nothing unless asked; Ctrl-C returns the map.

    Args:
        function: Returns a value, of which lower is better, and then each measure. Or the path of a study.
        space: As `minimize` takes it, like the next four.
        args: Further arguments of the function and of the constraints.
        constraints: No elite breaks one.
        x0: A point to try first, and to search around.
        like: An array whose library, type and device the function is to get.
        callback: Gets each row of the history as a dict, and returns true to stop.
        progress: Show a progress bar, in a terminal or a notebook.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: The space or an option cannot be used, or the function does not give numbers.
        Exception: Whatever the function raises, with the point in a note.
    """
    options = given(locals(), "function", "space", "progress")
    with _shown_if(progress):
        if isinstance(function, str | PathLike) and space is None:
            study = Illuminate().options_named([fspath(function)], options.get("encoding"))
            return _start(Illuminate(), None, **overridden(study, options, Illuminate()))
        objects = PythonObjects(
            function, space, **_taken_from(options, "args", "constraints", "x0", "like", "sigma")
        )
        return _start(Illuminate(), objects, **options)


@with_help_of(Solve().option_groups())
def solve(
    points: Any = None,
    *,
    latlon: ArrayLike | None = None,
    matrix: ArrayLike | None = None,
    streets: Any = None,
    time: float | None = None,
    generations: int | None = None,
    start: Hashable | None = None,
    end: Hashable | None = None,
    open: bool = default(False),
    any_start: bool = default(False),
    optimum: float | None = None,
    params: FilePath | None = None,
    weight: str | None = None,
    id: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: bool | None = None,
    sheet: str | None = None,
    hidden_rows: HiddenRows | None = None,
    travel: Travel | None = None,
    skip_unreachable: bool = default(False),
    encoding: str = default("utf-8"),
    decimal: Decimal | None = None,
    seed: int = default(0),
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    out: FilePath | None = None,
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Tour:
    """Find a short tour or path through all the places. Prints nothing; Ctrl-C returns the best so far.

    Args:
        points: An array of shape (places, 2) or (places, 3), whose places are known by row, from 0; a
            networkx graph, whose nodes are joined by shortest paths; a DataFrame or a list of dicts;
            GeoJSON; or the path of a file or of a scenario. With `streets`, also a list of its nodes.
        callback: Gets each row of the history as a dict, and returns true to stop.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: The input cannot be used, or every tour that was found has a forbidden arc.
        OSError: `out` could not be written. The tour is then the error's `result`.
    """
    options = given(locals(), "points")
    return _start(Solve(), None, **_with_scenario(Solve(), "points", points, options))


@with_help_of(Dispatch().option_groups())
def dispatch(
    stops: Any,
    *,
    capacity: float | Sequence[float] | Mapping[str, float] | str | None = None,
    vehicles: int | None = None,
    fleet: Any = None,
    depot: Hashable | list[Hashable] | None = None,
    open: bool = default(False),
    max_distance: float | str | None = None,
    max_duration: float | str | None = None,
    max_stops: int | None = None,
    trips: int | None = None,
    reload_time: float | str | None = None,
    balance: bool = default(False),
    now: datetime.time | float | str | None = None,
    matrix: Any = None,
    time_matrix: Any = None,
    streets: Any = None,
    speed: float | str | None = None,
    detour: float | None = None,
    rounding: Rounding | None = None,
    initial: Any = None,
    check: Any = None,
    time: float | None = None,
    generations: int | None = None,
    optimum: float | None = None,
    weight: str | None = None,
    id: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: bool | None = None,
    sheet: str | None = None,
    fleet_sheet: str | None = None,
    column: Mapping[str, str] | Sequence[str] | str | None = None,
    ignore: Sequence[str] | str | None = None,
    date: datetime.date | str | None = None,
    length_unit: Literal["km", "m", "miles"] | None = None,
    time_unit: Literal["min", "s", "h"] | None = None,
    travel: Travel | None = None,
    hidden_rows: HiddenRows | None = None,
    skip_unreachable: bool = default(False),
    encoding: str = default("utf-8"),
    decimal: Decimal | None = None,
    seed: int = default(0),
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    out: FilePath | None = None,
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Plan:
    """Plan routes for a fleet. Prints nothing; Ctrl-C returns the best plan so far.

    Args:
        stops: A DataFrame, a list of dicts, a request to VROOM as a dict, or the path of a table, a
            scenario, or a file in one of the field's formats.
        fleet: A table likewise, with a row for each vehicle or each kind of them.
        matrix: The distances: an array in the stops' order, a DataFrame, or a table's path.
        time_matrix: The travel times, likewise.
        initial: A `Plan`, a list of lists of stops, or the path of a `routes.csv`, a `.sol` or a run folder.
        check: Likewise: a plan to score, with no search. See `Plan.violations`.
        column: What columns mean, as `{"On site": "service"}`.
        callback: Gets each row of the history as a dict, and returns true to stop.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: The input cannot be used. Stops that cannot be served are no error: see `Plan.unserved`.
        OSError: `out` could not be written. The plan is then the error's `result`.
    """
    options = given(locals(), "stops")
    return _start(Dispatch(), None, **_with_scenario(Dispatch(), "stops", stops, options))


@with_help_of(Tune().option_groups())
def tune(
    files: Sequence[Any] | FilePath,
    *,
    test: Sequence[Any] | FilePath | None = None,
    tours: int = default(2500),
    local_search: Literal["none", "2opt"] = default("none"),
    colonies: int = default(64),
    generations: int | None = None,
    patience: int | None = None,
    time: float | None = None,
    trials: int = default(1),
    final_trials: int = default(16),
    optimizer: str = default("ga"),
    elitism: float = default(0.1),
    discard: float = default(0.6),
    crossover: float = default(0.7),
    mutation: float = default(0.08),
    weight: str | None = None,
    id: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: bool | None = None,
    sheet: str | None = None,
    hidden_rows: HiddenRows | None = None,
    travel: Travel | None = None,
    skip_unreachable: bool = default(False),
    encoding: str = default("utf-8"),
    decimal: Decimal | None = None,
    seed: int = default(0),
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    out: FilePath | None = None,
    figure_format: Literal["png", "pdf", "svg"] = default("png"),
    **others: Any,
) -> Tuning:
    """Evolve the parameters of a classic ant algorithm. Prints nothing; Ctrl-C returns the best so far.

    Args:
        files: A list of instances to tune on, each as `solve` takes its `points`; or a scenario's path.
        test: A list of instances to test the champion on.
        callback: Gets each row of the history as a dict, and returns true to stop.
        out: A run folder to write, with checkpoints. Without it nothing is written.

    Raises:
        InputError: An instance or an option cannot be used.
    """
    options = given(locals(), "files")
    return _start(Tune(), None, **_with_scenario(Tune(), "files", files, options))


@with_help_of(replaying.OPTION_GROUPS)
def replay(
    folder: FilePath,
    *,
    graph: Any = None,
    baseline: str | None = None,
    cell: Sequence[int] | Sequence[Sequence[int]] | None = None,
    seed: int = default(0),
    nest: Hashable | None = None,
    food: Sequence[Hashable] | None = None,
    nest_at: Point | None = None,
    food_at: Sequence[Point] | None = None,
    food_count: int | None = None,
    graph_seed: int | None = None,
    ants: int | None = None,
    dead_end: DeadEnd | None = None,
    food_units: int | None = None,
    weight: str | None = None,
    directed: bool | None = None,
    floor: Sequence[int | str] | int | str | None = None,
    source: str | None = None,
    target: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    out: FilePath | None = None,
    **others: Any,
) -> replaying.Replay:
    """Walk a foraging run's champion afresh, beside a baseline. What is left out is as in that run.

    Args:
        folder: A finished run.
        graph: Another graph to walk on: its file, or what `Foraging` takes.
        out: A folder for `walks.csv`, `replay.gif` and `replay.html`. Without it nothing is written.

    Raises:
        InputError: The folder is no finished foraging run, or an option cannot be used.
    """
    options = given(locals(), "folder", "out")
    refuse_unknown(options, replaying.OPTION_GROUPS)
    walked = replaying.walk_again(Path(folder), options)
    if out is None:
        return walked
    return resolve_name("antgpu.foraging.replay.files:write_replay")(Path(out), walked)


@with_help_of([NewLimits, Force, Failures, Hardware, Workers, Cluster])
def resume(
    folder: FilePath,
    problem: Problem | Callable[..., Any] | None = None,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    steps: int | None = None,
    patience: int | None = None,
    time: float | None = None,
    target: float | None = None,
    target_score: float | None = None,
    callback: Callback | None = None,
    backend: BackendName = default("auto"),
    threads: int | None = None,
    scheduler: Any = None,
    workers: int | None = None,
    args: tuple[Any, ...] | None = None,
    constraints: Any = None,
    space: Any = None,
    like: Any = None,
    force: bool = default(False),
    on_error: OnError | None = None,
    timeout: float | None = None,
    progress: bool = False,
    **others: Any,
) -> Any:
    """Continue an interrupted run, or extend a finished one, to the result of an unbroken run.

    A new limit lifts any limit or target that the run has already reached.

    Args:
        folder: A run folder of any command. The result is what the function that began it returns.
        problem: A `Custom`, or the function that was minimized, since no code is stored. For a `Foraging`
            it is optional, and makes the routes hold your own node objects instead of text.
        args: Those of a minimization, again.
        constraints: Likewise.
        space: Likewise, but needed only if it has choices that are not plain values.
        like: For a minimization of your own arrays, one of another library or device to go on with.
        progress: Show a progress bar, in a terminal or a notebook.
        callback: Gets each new row of the history as a dict, and returns true to stop.

    Raises:
        InputError: The folder is in use, damaged, in a newer format, or from another problem.
    """
    changes = given(locals(), "folder", "problem", "callback", "progress")
    command = command_of(Path(folder))
    objects: Any = problem
    if command.name in (Minimize.name, Illuminate.name):
        objects = PythonObjects(problem, **_taken_from(changes, "space", "args", "constraints", "like"))
    elif problem is not None and command.name != Evolve.name:
        raise InputError(f"{folder} is a run of `{command.name}`, which takes no problem")
    with _shown_if(progress):
        return driver.resume(command, Path(folder), changes, objects, callback)
