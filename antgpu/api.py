"""The Python interface to evolution."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

from antgpu.conductor import Callback, Conductor
from antgpu.engine.problem import Problem
from antgpu.engine.settings import BackendName, Hardware, Settings
from antgpu.engine.validation import unknown_name
from antgpu.errors import InputError
from antgpu.problems.foraging.options import Rules
from antgpu.reporting.result import Result


def evolve(
    problem: Problem,
    *,
    colonies: int = 3000,
    generations: int | None = None,
    trials: int = 1,
    final_trials: int = 3000,
    elitism: float = 0.1,
    discard: float = 0.4,
    crossover: float = 0.7,
    mutation: float = 0.008,
    seed: int = 0,
    patience: int | None = None,
    time: float | None = None,
    callback: Callback | None = None,
    backend: BackendName = "auto",
    threads: int | None = None,
    scheduler: Any = None,
    out: str | PathLike[str] | None = None,
    record: Literal["summary", "all"] = "summary",
    figure_format: Literal["png", "pdf", "svg"] = "png",
    **rules: Any,
) -> Result:
    """Evolve a population, race its leaders, and measure the champion. Prints nothing.

    Args:
        problem: A `Foraging` or a `Custom`.
        colonies: The size of the population.
        generations: When to stop. Default: 50, or no limit if `time` is given.
        trials: Runs averaged for each score.
        final_trials: Fresh runs behind the reported fitness of the champion and each baseline.
        elitism: The share of the best that is kept unchanged.
        discard: The share of the worst that has no children.
        crossover: The chance that a pair is crossed, not cloned.
        mutation: The chance that a child's gene is redrawn.
        seed: Gives the same result on every backend.
        patience: Stop after this many generations without a new lowest median
            (without a new best, if the problem has no randomness).
        time: Stop once the generations have taken this many seconds. The race comes on top.
        callback: Gets each generation's row of the history as a dict, and returns true to stop.
        backend: `auto` takes `cuda` if there is a device, and otherwise `cpu`.
        threads: For the `cpu` backend. Default: all cores.
        scheduler: A Dask `Client` or scheduler address, whose workers then do the scoring.
        out: A run folder to write, with checkpoints. Without it nothing is written.
        record: `all` also streams every individual of every generation to `out`.
        figure_format: A format for the pictures in `out`, beside PNG.
        **rules: A `Foraging`'s `ants`, `objective` or `dead_end`, changed for this run.

    Raises:
        InputError: An option is out of range, or the run cannot fit in memory.
    """
    given = dict(locals())
    if not isinstance(problem, Problem):
        raise InputError(f"evolve takes a Foraging or a Custom, not {type(problem).__name__}")
    for name in rules.keys() - Rules.model_fields.keys():
        raise unknown_name(name, [*Settings.model_fields, *Hardware.model_fields, *Rules.model_fields])
    conductor = Conductor(Hardware.parse({"backend": backend, "threads": threads}), scheduler, callback)
    return conductor.start(
        problem.replace(**rules), Settings.picked_from(given), None if out is None else Path(out)
    )


def resume(
    folder: str | PathLike[str],
    problem: Problem | None = None,
    *,
    generations: int | None = None,
    patience: int | None = None,
    time: float | None = None,
    callback: Callback | None = None,
    backend: BackendName = "auto",
    threads: int | None = None,
    scheduler: Any = None,
) -> Result:
    """Continue an interrupted run, or extend a finished one, to the result of an unbroken run.

    Args:
        folder: The run folder.
        problem: Needed for a `Custom`, since no code is stored. For a `Foraging` it is optional,
            and makes the routes hold your own node objects instead of text.
        generations: The new total.
        patience: A new value. Giving any new limit lifts those that the run has already reached.
        time: The new total, in seconds.
        callback: As for `evolve`.
        backend: As for `evolve`; it need not be the one that began the run.
        threads: As for `evolve`.
        scheduler: As for `evolve`.

    Raises:
        InputError: The folder is in use, damaged, in a newer format, or from another problem.
    """
    conductor = Conductor(Hardware.parse({"backend": backend, "threads": threads}), scheduler, callback)
    return conductor.resume(
        Path(folder), problem, {"generations": generations, "patience": patience, "time": time}
    )
