"""Every problem, by name. A line here is all that a new package needs. Each is imported when it is used."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from antgpu.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from antgpu.engine.problem import Problem
    from antgpu.runs.kind import Kind

# What `evolve` can evolve: each a subclass of Problem, or where to find one.
PROBLEMS: dict[str, Any] = {
    "foraging": "antgpu.problems.foraging.problem:Foraging",
    "cartpole": "antgpu.problems.cartpole.problem:CartPole",
    "custom": "antgpu.problems.custom.problem:Custom",
}


class Command(NamedTuple):
    kind: str  # where to find its subclass of Kind
    help: str


# Problems with a command of their own, after `evolve` itself.
KINDS = {
    "evolve": Command(
        "antgpu.problems.evolve:Evolve", "Evolve ant colonies on a graph, and report the champion."
    ),
    "minimize": Command(
        "antgpu.problems.functions.kind:Minimize", "Find the best inputs for your own function or program."
    ),
    "solve": Command(
        "antgpu.problems.tours.kind:Solve", "Find a short tour or path through a file's places."
    ),
    "dispatch": Command(
        "antgpu.problems.dispatch.kind:Dispatch", "Plan routes for a fleet, with capacities and time windows."
    ),
    "tune": Command(
        "antgpu.problems.tuning.kind:Tune", "Evolve the parameters of the classic ant algorithms."
    ),
    "train": Command("antgpu.problems.training.kind:Train", "Train a reinforcement-learning agent."),
}


def problem_named(name: str) -> "type[Problem]":
    if name not in PROBLEMS:
        raise InputError(f"the problem {name!r} is not one of {', '.join(PROBLEMS)}")
    entry = PROBLEMS[name]
    return resolve_name(entry) if isinstance(entry, str) else entry


def kind_named(name: str) -> "Kind":
    if name not in KINDS:
        raise InputError(f"the kind of run {name!r} is not one of {', '.join(KINDS)}")
    return resolve_name(KINDS[name].kind)()


def kind_of(folder: "Path") -> "Kind":
    from antgpu.problems.stored import stored_kind, stored_problem

    name = stored_kind(folder)
    if name == "evolve" and (problem := stored_problem(folder)) not in PROBLEMS:
        raise InputError(f"{folder} evolves {problem!r}: import that problem in Python, and resume it there")
    return kind_named(name)


def sample_problems() -> Iterator["Problem"]:
    """Small problems that between them use every kernel."""
    for name in KINDS:
        yield from kind_named(name).samples()
