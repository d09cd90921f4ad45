"""Options that several commands share. The library checks their values."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer

from antgpu.errors import InputError


def option(help_text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


Seed = Annotated[int | None, option("Gives the same result on every backend. Default: 0.", "N")]
Backend = Annotated[str | None, option("Default: auto.", "auto|cuda|cpu|serial")]
Threads = Annotated[int | None, option("For the cpu backend. Default: all cores.", "N")]
Scheduler = Annotated[str | None, option("A Dask scheduler, whose workers do the scoring.", "ADDRESS")]
Out = Annotated[Path | None, option("The folder to write. Default: a new one under runs/.", "DIR")]
Json = Annotated[bool, option("Print one JSON object instead of the summary.", None, "--json")]
FigureFormat = Annotated[str | None, option("A format for pictures, beside PNG.", "png|pdf|svg")]
Encoding = Annotated[str | None, option("Of text files that are read. Default: UTF-8.", "NAME")]
Patience = Annotated[int | None, option("Stop after N generations without a new lowest median.", "N")]
Decimal = Annotated[str | None, option("The decimal mark, if a CSV file leaves it open.", "point|comma")]
Source = Annotated[str | None, option("The column where an edge, or a pair of places, starts.", "COLUMN")]
Target = Annotated[str | None, option("The column where it ends.", "COLUMN")]
Sheet = Annotated[str | None, option("Of a workbook, by name or number. Default: the first.", "NAME")]
Hidden = Annotated[str | None, option("The widths of an agent's hidden layers.", "N,N")]


def widths(text: str | None) -> list[str] | None:
    return None if text is None else text.strip("[]").replace(",", " ").split()


def _literal(text: str) -> Any:
    """A number, truth value or list as Python or TOML writes it. Anything else is text."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (SyntaxError, ValueError):
        return text


def keywords(assignments: list[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (name and equals):
            raise InputError(f"expected NAME=VALUE, not {assignment!r}")
        values[name.strip()] = _literal(text.strip())
    return values
