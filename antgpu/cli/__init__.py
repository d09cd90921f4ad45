"""The `antgpu` command. Each command imports what it needs only when it runs."""

import io
import sys
import warnings
from typing import Any

import typer

from antgpu import __version__
from antgpu.cli import agents, bench, doctor, evolve, report, tours
from antgpu.errors import InputError, InputWarning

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


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _fail(message: object, status: int) -> None:
    print("Error:", *str(message).split("\n"), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", InputWarning)
    try:
        sys.exit(app(prog_name="antgpu", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except USAGE_ERROR as error:
        if len(sys.argv) == 1:
            error.show()
            sys.exit(2)
        _fail(error.format_message(), 2)
    except InputError as error:
        _fail(error, 2)
    except MemoryError:
        _fail("the run does not fit in memory: use fewer colonies or a smaller graph", 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1)
