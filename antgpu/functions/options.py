"""The options of `minimize`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from antgpu.engine.measurements import Floats
from antgpu.errors import InputError, Option
from antgpu.io.tabular.loading import HiddenRows
from antgpu.io.tabular.numbers import Decimal
from antgpu.optimizers import optimizer_named
from antgpu.options import Count, FigureFormat, Help, OneOrMore, Options, Positive, Seed, Text
from antgpu.text import listed, numbered

OnError = Literal["raise", "skip"]
Direction = Literal["min", "max"]

DIRECTIONS = {it + end: it for it in ("min", "max") for end in ("", "imize", "imise")}
USUAL_EVALUATIONS_PER_DIMENSION = 1000
MOST_OBJECTIVES = 20
MOST_POPULATION = 10**7
MOST_FRONT = 100_000
MOST_USUAL_RESIDENT_EVALUATIONS = 100_000
USUAL_GENERATIONS = 100  # at least, of a resident search with a given population
MOST_WORKERS = 1024


def own_options(algorithm: Any) -> type[Options]:
    if algorithm in (None, "auto"):
        return Options
    return optimizer_named(str(algorithm), for_functions=True).option_group


def _with_directions(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """`objectives` may have names, in a dict with their directions or in a list."""
    given = values.get("objectives")
    if isinstance(given, list | tuple):
        usual = "max" if values.get("maximize") else "min"
        if not all(isinstance(name, str) for name in given) or len(set(given)) < len(given):
            raise InputError(f"objectives must have distinct names, not {given!r}")
        given = dict.fromkeys(given, usual)
    if not isinstance(given, Mapping):
        return values
    for name, word in given.items():
        if not (name and isinstance(word, str) and word.lower() in DIRECTIONS):
            raise InputError(f'the objective {name!r} must have a name, and be "min" or "max", not {word!r}')
    directions = {name: DIRECTIONS[word.lower()] for name, word in given.items()}
    if values.get("maximize") and "min" in directions.values():
        raise InputError("the objectives have their own directions, so leave out ", Option("maximize"))
    maximize = "min" not in directions.values()
    return {**values, "objectives": len(directions), "directions": directions, "maximize": maximize}


class SearchSettings(Options):
    """All that decides which points are tried."""

    model_config = ConfigDict(extra="allow")  # for the algorithm's own options

    algorithm: Annotated[
        str, Help("cmaes, nes, de, ga or nsga2. auto chooses and combines the others, and says how.", "NAME")
    ] = "auto"
    population: Annotated[
        Annotated[int, Field(ge=4, le=MOST_POPULATION)] | None,
        Help("The points in a generation, which then stays that size.", default="to suit the budget"),
    ] = None
    objectives: Annotated[
        int,
        Field(ge=1, le=MOST_OBJECTIVES),
        Help("How many values the function returns; or, by name, min or max for each."),
    ] = 1
    directions: Annotated[
        dict[str, Direction] | None,
        Help("What a dict of `objectives` holds, as it is stored.", is_flag=False),
    ] = None
    maximize: Annotated[bool, Help("Look for the highest value, of every objective.")] = False
    noisy: Annotated[
        bool,
        Help(
            "One point may give different values: race the best, and give an interval.",
            default="if the function takes rng",
        ),
    ] = False
    target: Annotated[float | None, Help("Stop at a feasible value that is this good.")] = None
    seed: Seed = 0

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return super().among(values) | own_options(values.get("algorithm")).among(values)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        values = _with_directions(values)
        group = own_options(values.get("algorithm"))
        for name in group.model_fields.keys() & cls.model_fields.keys():
            raise InputError(f"{group.__name__} must rename {name}, which is an option of every algorithm")
        general = super().parse({name: it for name, it in values.items() if name not in group.model_fields})
        return general.model_copy(update=group.picked_from(values).model_dump())

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.directions and len(self.directions) != self.objectives:
            raise ValueError(f"{len(self.directions)} objectives have names, not {self.objectives}")
        if self.objectives > 1:
            is_named = self.algorithm != "auto"
            if is_named and not optimizer_named(self.algorithm, for_functions=True).ranks_fronts:
                raise ValueError(f"{self.algorithm} takes one objective: for several, use auto or nsga2")
            if self.noisy or self.target is not None:
                raise ValueError(f"{'noisy' if self.noisy else 'target'} needs one objective")
        if (self.objectives > 1 or self.algorithm == "nsga2") and (self.population or 0) > MOST_FRONT:
            raise ValueError(f"nsga2 takes a population of at most {MOST_FRONT:,}")
        if self.noisy and self.target is not None:
            raise ValueError(
                "a noisy function would reach a target by luck: leave it out, or set noisy to false"
            )
        return self

    @property
    def sign(self) -> float:
        """Turns the user's value into one of which lower is better, and back."""
        return -1.0 if self.maximize else 1.0

    @cached_property
    def signs(self) -> Floats:
        """The same for each of several objectives."""
        if not self.directions:
            return np.full(self.objectives, self.sign)
        return np.array([-1.0 if direction == "max" else 1.0 for direction in self.directions.values()])

    @property
    def names(self) -> list[str]:
        """Of the objectives."""
        return list(self.directions or numbered("value", self.objectives))

    def in_order(self, returned: Any) -> Any:
        """Objectives that have names may come in a dict."""
        if not (self.directions and isinstance(returned, Mapping)):
            return returned
        if missing := [name for name in self.directions if name not in returned]:
            raise InputError(f"the function gave a dict of {listed(list(returned))}, without {missing[0]!r}")
        values = tuple(returned[name] for name in self.directions)
        return values if self.objectives > 1 else values[0]


class Budget(Options):
    evaluations: Annotated[
        Count | None,
        Help(
            "The most calls of the function.",
            default="up to 1000 for each dimension, or no limit if a time is given",
        ),
    ] = None
    time: Annotated[Positive | None, Help("Start no evaluation after this long.", "SECONDS")] = None

    patience: Annotated[Count | None, Help("Stop after so many evaluations without a gain.")] = None

    def settled(self, dimensions: int, is_resident: bool = False, population: int | None = None) -> Self:
        if self.evaluations or self.time:
            return self
        usual = USUAL_EVALUATIONS_PER_DIMENSION * dimensions
        if is_resident:
            usual = max(min(usual, MOST_USUAL_RESIDENT_EVALUATIONS), USUAL_GENERATIONS * (population or 0))
        return self.model_copy(update={"evaluations": usual})


def check_patience(settings: SearchSettings, patience: int | None) -> None:
    if patience and (settings.objectives > 1 or settings.noisy):
        cause = "under noise a gain may be luck" if settings.noisy else "a front has no one value to gain in"
        raise InputError(f"{cause}, so leave out ", Option("patience"))


def _as_plain_size(given: Any) -> Any:
    """As a scenario can hold it."""
    if isinstance(given, tuple | list) and len(given) == 2:
        try:
            return [given[0], np.dtype(given[1]).name]
        except TypeError:
            raise ValueError(f"scratch needs a size, or (size, dtype), not {given!r}") from None
    return given


class Calling(Options):
    vectorized: Annotated[bool, Help("Call the function with many points at once, a row for each.")] = False
    compiled: Annotated[bool, Help("Compile the function, and keep the population on the backend.")] = False
    scratch: Annotated[
        dict[str, Annotated[Any, BeforeValidator(_as_plain_size)]] | None,
        Help("Working arrays for a compiled function, each as a size or (size, dtype).", is_flag=False),
    ] = None
    on_error: Annotated[OnError, Help("skip counts an exception or a crash as a failed evaluation.")] = (
        "raise"
    )
    figure_format: FigureFormat = "png"


class Workers(Options):
    workers: Annotated[
        Annotated[int, Field(ge=-1, le=MOST_WORKERS)] | None,
        Help("Processes that evaluate side by side, or -1 for one on each core.", default="1"),
    ] = None

    @model_validator(mode="after")
    def _is_not_zero(self) -> Self:
        if self.workers == 0:
            raise ValueError("workers must be 1 or more, or -1 for one on each core")
        return self


class Study(Options):
    """What is minimized, and over what, as a TOML file says it."""

    function: Annotated[str | None, Help("As FILE.py:NAME.", is_flag=False, is_path=True)] = None
    constraints: Annotated[
        list[str], OneOrMore, Help("Each as FILE.py:NAME.", is_flag=False, is_path=True)
    ] = Field(default_factory=list)
    args: Annotated[list[Any], OneOrMore, Help("Further arguments of the function.", is_flag=False)] = Field(
        default_factory=list
    )
    command: Annotated[Any, Help("A program and its arguments.", is_flag=False)] = None
    directory: Annotated[Text | None, Help("Where the command runs.", is_flag=False, is_path=True)] = None
    timeout: Annotated[
        Positive | None, Help("End an evaluation after this long, as a failure.", "SECONDS")
    ] = None
    space: Annotated[Any, Help("The genes.", is_flag=False)] = None
    x0: Annotated[Any, Help("A point to try first.", is_flag=False)] = None
    sigma: Annotated[
        Any, Help("The first step size: for all real genes, or for each.", default="found", is_flag=False)
    ] = None
    arrays: Annotated[
        str | None, Help("For the caller's arrays: their size, and a hash of the start.", is_flag=False)
    ] = None
    resident: Annotated[
        bool | None, Help("For the caller's arrays: whether the population stays in them.", is_flag=False)
    ] = None
    earlier: Annotated[Any, Help("Results from before: a table, or a run folder.", "PATH", is_path=True)] = (
        None
    )
    earlier_results: Annotated[
        str | None, Help("Their count and their hash, as a run folder has it.", is_flag=False)
    ] = None
    usual_budget: Annotated[
        Count | None, Help("The default budget, under which it may end once it has converged.", is_flag=False)
    ] = None
    x0_coordinates: Annotated[
        list[float] | None, Help("The same as a run folder has it, with choices by index.", is_flag=False)
    ] = None
    first_budget: Annotated[
        Count | None, Help("What a compiled run's population was sized for.", is_flag=False)
    ] = None
    in_python: Annotated[list[str], Help("What a run from Python must be given again.", is_flag=False)] = (
        Field(default_factory=list)
    )


class TableReading(Options):
    """For a table of results."""

    sheet: Annotated[Text | None, Help("The sheet of a workbook of results.", "NAME")] = None
    decimal: Annotated[Decimal | None, Help("Its decimal mark, if that is unclear.")] = None
    hidden_rows: Annotated[HiddenRows | None, Help("What to do with its hidden rows.")] = None


class Failures(Options):
    """What `resume` may change, so that a run can get past a point that it stopped at."""

    on_error: Annotated[OnError | None, Calling.help_for("on_error", default="as before")] = None
    timeout: Annotated[Positive | None, Study.help_for("timeout", default="as before")] = None
