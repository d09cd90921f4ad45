"""`illuminate`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from antgpu.engine.cells import cell_count
from antgpu.errors import InputError
from antgpu.functions.command import check_scratch, study_options, with_stored_arrays
from antgpu.functions.definition import PythonObjects, definition_of
from antgpu.functions.illumination.options import MapBudget, MapOptions, MapSearch, MapSettings, MapStudy
from antgpu.functions.illumination.result import Archive
from antgpu.functions.job import BEST_ARRAYS
from antgpu.functions.options import Calling, Workers
from antgpu.functions.storage import ARRAYS
from antgpu.io.archive import State
from antgpu.optimizers.map_elites import size_for
from antgpu.options import Hardware, Options, TextEncoding
from antgpu.runs.command import Argument, Command, Paragraph
from antgpu.runs.driver import PLACEMENT
from antgpu.runs.elite_map import ARCHIVE_PICTURE, ARCHIVE_TABLE
from antgpu.runs.evolution_job import Cluster
from antgpu.runs.job import Counters, Job

# What a run with only a time limit plans on.
GUESSED_EVALUATIONS = 100_000
GUESSED_COMPILED_EVALUATIONS = 3_000_000


def _settled(options: Mapping[str, Any]) -> dict[str, Any]:
    """Its own options with their defaults, so that a resumed run has the same."""
    layout = MapOptions.picked_from(options)
    calling = Calling.picked_from(options)
    budget = MapBudget.picked_from(options).settled(cell_count(layout.sizes, len(layout.ranges)))
    search = MapSearch.picked_from(options).model_dump()
    guess = GUESSED_COMPILED_EVALUATIONS if calling.compiled else GUESSED_EVALUATIONS
    search["population"] = search["population"] or size_for(budget.evaluations or guess)
    return (
        {"measures": layout.measures, "cells": layout.sizes}
        | budget.model_dump()
        | search
        | calling.model_dump()
    )


class Illuminate(Command):
    name = "illuminate"
    report = "antgpu.functions.illumination.report:ILLUMINATIONS"
    argument = Argument("STUDY", "A TOML file: a function or a command, its space, and its measures.")
    limits = ("evaluations", "time")
    count = "evaluations"
    adjustable = ("on_error", "timeout")
    own_files = (ARCHIVE_TABLE, ARCHIVE_PICTURE, ARRAYS, BEST_ARRAYS)

    def option_groups(self) -> Sequence[type[Options]]:
        return MapOptions, MapBudget, MapSearch, Calling, MapStudy, Workers, Hardware, Cluster, TextEncoding

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        return study_options(Path(*words), self, encoding)

    def new_job(self, options: Mapping[str, Any], given: PythonObjects | None, stack: ExitStack) -> Job:
        from antgpu.functions.illumination.job import IlluminateJob

        own = _settled(options)
        settings = MapSettings.of(list(own["measures"]), MapSearch.among(own))
        calls = {**MapStudy.among(options), **Calling.among(own), "objectives": settings.objectives}
        definition = definition_of(calls, given or PythonObjects())
        definition = definition._replace(objective=replace(definition.objective, settings=settings))
        if definition.objective.draws_random_numbers:
            raise InputError("a map would keep lucky values of a function that takes rng: average inside it")
        check_scratch(definition.objective.calling)
        own |= MapStudy.among(definition.stored) | (
            {"resident": True} if "arrays" in definition.stored else {}
        )
        placement = {name: options[name] for name in PLACEMENT if name in options}
        with settings.naming_measures():
            return IlluminateJob(definition, settings, own | placement, stack)

    def stored_job(
        self, folder: Path, options: Mapping[str, Any], given: PythonObjects | None, stack: ExitStack
    ) -> Job:
        return self.new_job(options, with_stored_arrays(folder, options, given), stack)

    def counters_in(self, state: State) -> Counters:
        return {"evaluations": state.part("pending").values["evaluations"], "time": state.values["seconds"]}

    def closing_text(self, result: Archive) -> Iterator[Paragraph]:
        yield from result.sentences()
        yield f"Saved in {result.folder}, as {ARCHIVE_TABLE} and {ARCHIVE_PICTURE}"
