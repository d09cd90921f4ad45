"""The table of commands that run a job. Each is imported when it is used."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from antgpu.errors import InputError
from antgpu.problems.registry import PROBLEMS

if TYPE_CHECKING:
    from pathlib import Path

    from antgpu.engine.problem import Problem
    from antgpu.runs.command import Command, KernelSample


class CommandEntry(NamedTuple):
    path: str  # where to find its subclass of Command
    help: str


COMMANDS = {
    "evolve": CommandEntry(
        "antgpu.problems.evolve:Evolve", "Evolve ant colonies on a graph, and report the champion."
    ),
    "minimize": CommandEntry(
        "antgpu.functions.command:Minimize", "Find the best inputs for your own function or program."
    ),
    "illuminate": CommandEntry(
        "antgpu.functions.illumination.command:Illuminate",
        "Find the best inputs for each kind of behaviour of your function.",
    ),
    "solve": CommandEntry(
        "antgpu.routing.tours.command:Solve", "Find a short tour or path through a file's places."
    ),
    "dispatch": CommandEntry(
        "antgpu.routing.dispatch.command:Dispatch",
        "Plan routes for a fleet, with capacities and time windows.",
    ),
    "tune": CommandEntry(
        "antgpu.routing.tuning.command:Tune", "Evolve the parameters of the classic ant algorithms."
    ),
    "train": CommandEntry("antgpu.agents.command:Train", "Train a reinforcement-learning agent."),
}


def command_named(name: str) -> "Command":
    if name not in COMMANDS:
        raise InputError(f"the command {name!r} is not one of {', '.join(COMMANDS)}")
    return resolve_name(COMMANDS[name].path)()


def command_of(folder: "Path") -> "Command":
    from antgpu.runs.stored import stored_options

    options = stored_options(folder)
    name = options["kind"]
    if name == "evolve" and (problem := options["problem"]) not in PROBLEMS:
        raise InputError(f"{folder} evolves {problem!r}: import that problem in Python, and resume it there")
    return command_named(name)


def all_samples() -> Iterator["Problem | KernelSample"]:
    """Small problems and searches that between them use every kernel."""
    for name in COMMANDS:
        yield from command_named(name).samples()
