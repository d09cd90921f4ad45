"""A checkpoint: a job's state, with enough about the job to tell whether it still belongs to it."""

import json
from pathlib import Path

from antgpu.errors import InputError
from antgpu.io.archive import State, write_archive
from antgpu.runs.command import Command
from antgpu.runs.folder import CHECKPOINT, SCENARIO
from antgpu.runs.job import Job

REMEDY = "restore it from a backup, or delete it to resume from the beginning"
WITHOUT_EFFECT = ("figure_format", "final_trials", "optimum")  # on the state, so they may be edited


def write_checkpoint(folder: Path, job: Job, identity: str, state: State) -> None:
    write_archive(folder / CHECKPOINT, State({"settings": job.options(), "identity": identity}) | state)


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
