"""Whether a checkpoint still belongs to its job."""

import json
from pathlib import Path

from antgpu.errors import InputError
from antgpu.io.archive import State
from antgpu.runs.command import Command
from antgpu.runs.folder import SCENARIO
from antgpu.runs.job import Job

REMEDY = "restore it from a backup, or delete it to resume from the beginning"
WITHOUT_EFFECT = ("figure_format", "final_trials", "optimum")  # on the state, so they may be edited


def check_match(folder: Path, state: State, command: Command, job: Job) -> None:
    if state.values.get("identity", "") != job.identity():
        raise InputError(
            f"{folder} was begun on another problem: its graph, rules, genes or data have changed"
        )
    before, now = json.loads(json.dumps([state.values["settings"], job.options()]))
    for name in before.keys() & now.keys() - {*command.stop_options, *command.adjustable, *WITHOUT_EFFECT}:
        if before[name] != now[name]:
            raise InputError(
                f"{folder / SCENARIO}: {name} was {before[name]} when the run began, and cannot change"
            )
