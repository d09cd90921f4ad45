"""What the `evolve` command asks of a problem beyond its scores: options, files and wording."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from antgpu.backends import Backend
from antgpu.engine.problem import Problem, Scores
from antgpu.engine.race import Estimate
from antgpu.errors import InputError
from antgpu.options import Options, unknown_name


class ChampionRun(NamedTuple):
    """What it takes to repeat one typical run of the champion."""

    genes: Mapping[str, float]
    backend: Backend
    id: int
    stream: np.uint64
    runs: int = 1  # behind its reported fitness


class Behaviour(NamedTuple):
    """A measure by which individuals can be mapped. It is never below 0."""

    name: str
    most: float


class Findings:
    """What a problem has to show of its champion, beyond the fitness. This one has nothing."""

    def summary(self) -> dict[str, Any]:
        """Keys to add under `problem` in the summary."""
        return {}

    def write(self, folder: Path, figure_format: str) -> None:
        """Write the problem's own files and plots."""

    def remarks(self) -> list[str]:
        """Sentences to follow the problem's explanation."""
        return []

    def advice(self, folder: Path) -> str | None:
        """A last line for the terminal."""
        return None


class Evolvable(Problem):
    """Every member has a default, which a plain `Problem` gets too."""

    # What people are told

    steps_are: str = "evaluations"  # what the kernel counts as its work
    report_section: ClassVar[Path | None] = None  # a Jinja template to add to the report

    def introduction(self) -> list[str]:
        """Lines to show as the run starts."""
        return []

    def review_first_generation(self, sample: Scores) -> None:
        """Warn if the run is unlikely to give what the user wants."""

    def explanation(self, champion: Estimate, baselines: Mapping[str, Estimate]) -> list[str]:
        """What the champion achieved, in sentences."""
        return []

    def findings(self, champion: ChampionRun) -> Findings:
        return Findings()

    # For a map of behaviours

    def behaviours(self) -> list[Behaviour]:
        """The columns of an output called `behaviour`, which the next gives it."""
        return []

    def watched(self) -> Self:
        """A copy whose kernel records its behaviour."""
        return self

    # Options, and what a run folder keeps

    name: ClassVar[str] = ""  # in the registry
    option_groups: ClassVar[Sequence[type[Options]]] = ()  # what `from_options` reads
    own_files: ClassVar[Sequence[str]] = ()  # that it adds to a run folder
    rule_names: ClassVar[Sequence[str]] = ()  # the options that `replace` can change

    def usual_options(self) -> dict[str, Any]:
        """Those of the run that suit it better than their defaults."""
        return {}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The problem that a scenario or the flags describe."""
        raise InputError(
            "the problem is defined in Python, and code is never stored: "
            "continue its run with antgpu.resume(folder, problem)"
        )

    @classmethod
    def from_folder(cls, folder: Path, options: Mapping[str, Any]) -> Self:
        """The problem that `options` and `write_inputs` stored."""
        return cls.from_options(options)

    @classmethod
    def samples(cls) -> Iterator["Problem"]:
        """Small instances that use all of the kernel, for `doctor` and the tests."""
        return iter(())

    def options(self) -> dict[str, Any]:
        return {}

    def write_inputs(self, folder: Path) -> None:
        """Store what the options do not hold."""

    def replace(self, **options: Any) -> Self:
        """A copy with some of its rules changed."""
        if options:
            raise unknown_name(next(iter(options)), ())
        return self

    def code_hash(self) -> str:
        """A hash of any code that the user supplied, so that an edit is looked into on resuming."""
        return ""


@cache
def evolvable_type(problem_type: type[Problem]) -> type[Evolvable]:
    if issubclass(problem_type, Evolvable):
        return problem_type
    return type(problem_type.__name__, (problem_type, Evolvable), {})


def evolvable(problem: Problem) -> Evolvable:
    if not isinstance(problem, Evolvable):
        problem = copy(problem)
        object.__setattr__(problem, "__class__", evolvable_type(type(problem)))  # it may be frozen
    return cast(Evolvable, problem)
