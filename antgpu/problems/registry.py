"""What `evolve` can evolve, by name. A line here is all that a new problem needs."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from antgpu.errors import InputError

if TYPE_CHECKING:
    from antgpu.runs.evolvable import Evolvable

# Each is a subclass of Problem, or where to find one when it is first used.
PROBLEMS: dict[str, Any] = {
    "foraging": "antgpu.foraging.problem:Foraging",
    "cartpole": "antgpu.agents.cartpole.problem:CartPole",
    "custom": "antgpu.functions.custom:Custom",
}


def problem_named(name: str) -> "type[Evolvable]":
    from antgpu.runs.evolvable import evolvable_type

    if name not in PROBLEMS:
        raise InputError(f"the problem {name!r} is not one of {', '.join(PROBLEMS)}")
    entry = PROBLEMS[name]
    return evolvable_type(resolve_name(entry) if isinstance(entry, str) else entry)
