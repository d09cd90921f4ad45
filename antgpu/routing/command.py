"""What the commands `solve` and `dispatch` have in common."""

from collections.abc import Mapping
from typing import Any

from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.routing.options import DEFAULT_SECONDS
from antgpu.runs.command import Command
from antgpu.runs.job import INTERRUPT, Counters
from antgpu.runs.result import RunResult
from antgpu.text import counted


def with_a_limit(options: Mapping[str, Any]) -> Mapping[str, Any]:
    return options if "generations" in options else {"time": DEFAULT_SECONDS, **options}


def where_saved(result: RunResult) -> str:
    return f" Saved in {result.folder}" if result.folder else ""


def effort_text(result: RunResult) -> str:
    generations = counted(len(result.history), "generation")
    stopped = ", interrupted" if result.stopped_by == INTERRUPT else ""
    return f"{generations} in {result.seconds['total']:.2f} s{stopped}.{where_saved(result)}"


class RoutingCommand(Command):
    limits = ("generations", "time")
    outlives_its_folder = True
    is_quick_to_repeat = True

    def check(self, options: Mapping[str, Any]) -> None:
        super().check(options)
        if "time" in options and "generations" in options:
            raise InputError("give ", Option("time"), " or ", Option("generations"), ", not both")

    def counters_in(self, state: State) -> Counters:
        return {"generations": len(state.arrays["history"]), "time": state.values["seconds"]}
