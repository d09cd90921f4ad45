"""The commands as one program, with its errors and exit statuses."""

import shlex
import sys
import warnings
from typing import Any

import typer

from antgpu import __version__
from antgpu.cli import agents, bench, doctor, evolve, report, tours
from antgpu.cli.streams import prepare_streams
from antgpu.errors import InputError, InputWarning, Option, cause_of
from antgpu.interrupts import raise_if_received
from antgpu.text import printable

FAILURE = 1
BAD_INPUT = 2

# Typer exports this exception only through its subclass.
USAGE_ERROR: Any = typer.BadParameter.__base__

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    evolve.evolve,
    evolve.resume,
    report.report,
    tours.solve,
    tours.tune,
    agents.train,
    agents.play,
    bench.bench,
    doctor.doctor,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"antgpu {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Show the version."),
) -> None:
    """Evolve thousands of ant colonies, one per thread, on a GPU or on all CPU cores."""


def _as_flag(option: Option) -> str:
    flag = option.name.replace("_", "-")
    if isinstance(option.value, bool):
        return f"--{flag}" if option.value else f"--no-{flag}"
    return f"--{flag}" if option.value is None else f"--{flag} {shlex.quote(str(option.value))}"


def _complain(kind: str, message: object) -> None:
    text = message.spelled(_as_flag) if isinstance(message, InputError | InputWarning) else str(message)
    print(f"{kind}:", printable(text.replace("\n", " ")), file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _complain("Warning", message)


def _run_command() -> int:
    try:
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
        _complain("Error", cause_of(error))
        return FAILURE


def run() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    prepare_streams()
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", InputWarning)
    return _run_command()
