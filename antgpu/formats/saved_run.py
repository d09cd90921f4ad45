"""Reading a run folder back, to continue it."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antgpu.engine.problem import Problem
from antgpu.engine.run import limits_used
from antgpu.engine.settings import MOST_GENERATIONS, Settings
from antgpu.errors import InputError, InputWarning
from antgpu.formats.checkpoint import Checkpoint, read_checkpoint
from antgpu.formats.files import read_text
from antgpu.formats.graphs import read_graph
from antgpu.formats.run_folder import CHECKPOINT, CUSTOM_MARK, GRAPH, SCENARIO
from antgpu.formats.scenario import build_problem, pick, read_scenario
from antgpu.problems.foraging import Foraging
from antgpu.problems.foraging.options import Lottery, Rules

LIMITS = ("generations", "patience", "time")


def _stored_problem(folder: Path, options: Mapping[str, Any]) -> Problem:
    if read_text(folder / SCENARIO).startswith(CUSTOM_MARK):
        raise InputError(
            f"{folder} evolves a problem defined in Python, and code is never stored: "
            "continue it with antgpu.resume(folder, problem)"
        )
    if options.get("problem") == "cartpole":
        return build_problem(options)
    problem = Foraging(read_graph(folder / GRAPH), **pick(Rules, options))
    if "graph" not in options:
        problem.lottery = Lottery.picked_from(options)
    return problem


def _check_match(folder: Path, checkpoint: Checkpoint, problem: Problem, settings: Settings) -> None:
    if problem.identity() != checkpoint.identity:
        raise InputError(
            f"{folder} was evolved on another problem: its graph, rules, genes or data have changed"
        )
    for name, was in checkpoint.settings.model_dump(
        exclude={*LIMITS, "figure_format", "final_trials"}
    ).items():
        if getattr(settings, name) != was:
            raise InputError(f"{folder / SCENARIO}: {name} was {was} when the run began, and cannot change")
    if problem.code_hash() != checkpoint.code_hash:
        message = "the fitness function, or the Python that runs it, has changed since the checkpoint"
        warnings.warn(message, InputWarning, stacklevel=2)


def load_run(
    folder: Path, problem: Problem | None, limits: Mapping[str, Any]
) -> tuple[Problem, Settings, Checkpoint | None]:
    """What to continue. With no checkpoint yet, the run starts again and comes to the same result."""
    options = read_scenario(folder / SCENARIO)
    problem = problem.replace(**pick(Rules, options)) if problem else _stored_problem(folder, options)
    stored = Settings.picked_from(options)
    new_limits = {name: value for name, value in limits.items() if value is not None}
    if not (folder / CHECKPOINT).exists():
        return problem, Settings.parse(stored.model_dump() | new_limits), None
    checkpoint = read_checkpoint(folder / CHECKPOINT)
    _check_match(folder, checkpoint, problem, stored)
    used = limits_used(checkpoint.chronicle, stored)
    lifted = {name: None for name, fraction in used.items() if fraction >= 1 and new_limits}
    merged = stored.model_dump() | lifted | new_limits
    if not (
        merged["generations"] or merged["time"]
    ):  # patience alone is left, so the default must not return
        merged["generations"] = MOST_GENERATIONS
    settings = Settings.parse(merged)
    if (done := checkpoint.chronicle.generation) > (settings.generations or done):
        raise InputError(f"{folder} has run {done:,} generations already; --generations is the new total")
    return problem, settings, checkpoint
