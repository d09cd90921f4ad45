"""`antgpu suggest`."""

import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from antgpu.cli import terminal
from antgpu.cli.flags import argument, make_command
from antgpu.cli.runs import NO_USABLE_ANSWER
from antgpu.errors import InputError
from antgpu.functions.command import Minimize
from antgpu.functions.options import TableReading
from antgpu.functions.result import for_json, shown
from antgpu.functions.suggestions import Suggesting, Suggestions, suggest
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import is_workbook
from antgpu.options import TextEncoding
from antgpu.runs.folder import json_text
from antgpu.text import counted


def _is_the_output(path: Path) -> bool:
    """As with `>>`."""
    with suppress(OSError, ValueError):
        return os.path.samestat(os.fstat(sys.stdout.fileno()), path.stat())
    return False


def _standing(found: Suggestions) -> str:
    failures = f" ({found.failed:,} failed)" * (found.failed > 0)
    counts = f"{counted(found.results, 'result')}{failures}, and {found.pending:,} pending."
    best = found.best
    if not best.usable:
        return counts
    if best.front:
        return f"{counts} The front has {counted(len(best.front.fun), 'point')}."
    return f"{counts} The best so far is {shown(best.fun)}, at {shown(for_json(best.x))}."


def _suggest(flags: dict[str, Any], words: list[str], json: bool) -> int:
    if len(words) != 2:
        raise InputError("give a study and a table of results: antgpu suggest STUDY.toml RESULTS.csv")
    path = Path(words[1])
    is_appending = _is_the_output(path)
    if is_appending and (json or is_workbook(path) or "16" in flags.get("encoding", "")):
        raise InputError(f"this output would damage {path}: print it, and paste it in")
    with redirect_stdout(sys.stderr):  # a user's constraint may print
        found = suggest(Minimize().options_named(words[:1], None) | flags, path)
    if json:
        best = {"x": found.best.x, "fun": found.best.fun} if found.best.usable else None
        counts = {"results": found.results, "failed": found.failed, "pending": found.pending}
        print(json_text({"suggestions": for_json(found.points), **counts, "best": for_json(best)}))
    else:
        terminal.say(_standing(found))
        if found.rows and is_appending and path.read_bytes()[-1:] not in b"\n":  # as some editors save it
            print()
        write_rows(sys.stdout, found.rows, found.delimiter)
    return 0 if found.points else NO_USABLE_ANSWER


_FILES = argument(
    "STUDY RESULTS",
    "A study's TOML file, and a CSV file or a workbook with a row for each experiment.",
    repeats=True,
)
COMMAND = make_command(_suggest, [Suggesting, TableReading, TextEncoding], [_FILES])
