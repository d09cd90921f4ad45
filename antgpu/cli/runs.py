"""The commands that run a job, and `resume`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from antgpu.cli import terminal
from antgpu.cli.flags import argument, make_command, out_flag
from antgpu.commands import command_named, command_of
from antgpu.errors import UnsavedResult, WarningLog
from antgpu.functions.options import Failures, Workers
from antgpu.interrupts import EXIT_STATUS
from antgpu.options import Hardware, refuse_foreign
from antgpu.runs import driver
from antgpu.runs.command import Command
from antgpu.runs.evolution_job import Cluster
from antgpu.runs.folder import FreshFolder, json_text, summary_of
from antgpu.runs.job import INTERRUPT
from antgpu.runs.limits import Force, NewLimits
from antgpu.runs.scenario import overridden

NO_USABLE_ANSWER = 3


def _print(command: Command, result: Any, log: WarningLog, as_json: bool) -> None:
    if as_json:
        print(json_text(summary_of(result, log.texts)))
    else:
        terminal.print_paragraphs(command.closing_text(result))


def _run_and_print(command: Command, run: Callable[..., Any], as_json: bool) -> int:
    log = WarningLog()
    try:
        # A user's environment may print, and standard output is for the result.
        with redirect_stdout(sys.stderr), terminal.Display():
            result = run(log=log)
    except UnsavedResult as error:
        _print(command, error.result, log, as_json)
        raise
    except SystemExit as error:  # its status might say that all went well
        raise RuntimeError(f"your own code called sys.exit({error.code!r})") from error
    _print(command, result, log, as_json)
    if result.stopped_by == INTERRUPT:
        return EXIT_STATUS
    return 0 if result.usable else NO_USABLE_ANSWER


def _start(
    command: Command, flags: dict[str, Any], words: str | list[str], out: str | None, json: bool
) -> int:
    words = [words] if isinstance(words, str) else words
    if delegate := command.delegate_for(words, flags.get("encoding")):
        own_groups = command.option_groups()
        command = command_named(delegate)
        refuse_foreign(
            flags, command.option_groups(), own_groups, f"`{delegate}` command, which runs this file"
        )
    options = overridden(command.options_named(words, flags.get("encoding")), flags, command)
    folder = Path(out) if out else FreshFolder(command.folder_stem(words, options, flags))
    return _run_and_print(command, partial(driver.start, command, options, out=folder), json)


def start_command(name: str) -> Callable[..., int | None]:
    command = command_named(name)
    return make_command(
        partial(_start, command), command.option_groups(), [argument(*command.argument), out_flag()]
    )


def _resume(flags: dict[str, Any], words: str, json: bool) -> int:
    command = command_of(Path(words))
    return _run_and_print(command, partial(driver.resume, command, Path(words), flags), json)


RESUME = make_command(
    _resume, [NewLimits, Force, Failures, Hardware, Workers, Cluster], [argument("DIR", "A run folder.")]
)
