"""The commands as one program, with its errors and exit statuses."""

import sys
import warnings
from collections.abc import Callable, Collection
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from antgpu import __version__
from antgpu.cli.streams import prepare_streams
from antgpu.collector import collector_paused
from antgpu.commands import COMMANDS
from antgpu.errors import InputError, InputWarning, as_flag, cause_of, is_users
from antgpu.interrupts import raise_if_received
from antgpu.text import printable

FAILURE = 1
BAD_INPUT = 2
# Typer exports this exception only through its subclass.
USAGE_ERROR: Any = typer.BadParameter.__base__

# Beside those that run a job: where each command is made, and its line of help.
OTHER_COMMANDS = {
    "suggest": ("suggest:COMMAND", "Print the next experiments of a study, from a table of its results."),
    "resume": ("runs:RESUME", "Continue an interrupted run, or extend a finished one."),
    "report": ("report:COMMAND", "Write one HTML page about a run, or comparing several."),
    "replay": ("replay:COMMAND", "Watch a run's champion forage, on its own graph or on another."),
    "play": ("play:COMMAND", "Score a saved agent, and write a GIF of an episode."),
    "bench": ("bench:COMMAND", "Time one generation on each backend, beside the paper's Table 1."),
    "doctor": ("doctor:COMMAND", "Check the installation, and prove each kernel on the GPU."),
}
COMMAND_HELP = {name: it.help for name, it in COMMANDS.items()} | {
    name: it[1] for name, it in OTHER_COMMANDS.items()
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"antgpu {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Evolve thousands of ant colonies, one per thread, on a GPU or on all CPU cores."""


def _make_command(name: str) -> Callable[..., Any]:
    if name in COMMANDS:
        return resolve_name("antgpu.cli.runs:start_command")(name)
    return resolve_name(f"antgpu.cli.{OTHER_COMMANDS[name][0]}")


def make_app(wanted: Collection[str] = COMMAND_HELP) -> typer.Typer:
    """Only the wanted commands get their flags, since that imports their code."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_program)
    for name, help_text in COMMAND_HELP.items():
        app.command(name, help=help_text)(_make_command(name) if name in wanted else lambda: None)
    return app


def _complain(kind: str, message: object) -> None:
    text = message.spelled(as_flag) if isinstance(message, InputError | InputWarning) else str(message)
    print(f"{kind}:", printable(text.replace("\n", " ")), file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _complain("Warning", message)


def run() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    prepare_streams()
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", InputWarning)
    try:
        named = [word for word in sys.argv[1:] if not word.startswith("-")]
        with collector_paused():
            app = make_app(named[:1])
        return app(prog_name="antgpu", standalone_mode=False) or 0
    except typer.Abort:
        raise KeyboardInterrupt from None
    except USAGE_ERROR as error:
        if len(sys.argv) == 1:
            error.show()
        else:
            _complain("Error", error.format_message())
        return BAD_INPUT
    except InputError as error:
        raise_if_received()
        _complain("Error", error)
        return BAD_INPUT
    except MemoryError:
        _complain("Error", "the run does not fit in memory: use fewer colonies or a smaller graph")
        return BAD_INPUT
    except OSError as error:
        if is_users(error):
            raise
        _complain("Error", cause_of(error))
        return FAILURE
