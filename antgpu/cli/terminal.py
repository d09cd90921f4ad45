"""Progress on standard error, and closing summaries on standard output."""

from collections.abc import Iterable
from contextlib import ExitStack
from time import monotonic
from typing import Any, Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from antgpu.errors import as_flag, spelled
from antgpu.progress import Listener, listening
from antgpu.runs.command import Paragraph, TextTable
from antgpu.text import printable

WIDEST_TABLE = 1000
LOG_SECONDS = 10  # before each line of progress, where there is no terminal to draw a bar on


class PlainConsole(Console):
    """Ids and paths are printed, so text is never markup and never drives the terminal."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, soft_wrap=True, **options)

    def print(self, *items: Any, **options: Any) -> None:
        shown = ("\n".join(map(printable, it.split("\n"))) if isinstance(it, str) else it for it in items)
        super().print(*shown, **options)


out = PlainConsole()
err = PlainConsole(stderr=True)
say = err.print


def _print_table(content: TextTable) -> None:
    """At its natural width, so that a narrow terminal or a pipe never cuts a figure short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, header in enumerate(content.headers):
        table.add_column(header, justify="left" if index < content.text_columns else "right", no_wrap=True)
    for row in content.rows:
        table.add_row(*map(printable, row))
    Console(markup=False, highlight=False, emoji=False, width=WIDEST_TABLE).print("", table, "")


def print_paragraphs(paragraphs: Iterable[Paragraph]) -> None:
    for paragraph in paragraphs:
        if isinstance(paragraph, TextTable):
            _print_table(paragraph)
        else:
            out.print(paragraph if isinstance(paragraph, str) else spelled(paragraph, as_flag))


class ProgressLog:
    """Progress as lines, for a pipe or a file. A stage that is soon over leaves none."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}  # for each stage that is under way
        self._logged: set[str] = set()

    def advance(self, stage: str, fraction: float, detail: str) -> None:
        line = f"{stage} {fraction:.0%} {detail}".rstrip()
        now = monotonic()
        if fraction >= 1:
            self._due.pop(stage, None)
            if stage in self._logged:
                self._logged.remove(stage)
                say(line)
        elif now >= self._due.setdefault(stage, now + LOG_SECONDS):
            self._due[stage] = now + LOG_SECONDS
            self._logged.add(stage)
            say(line)


class Display(Listener):
    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description:<10}"),
            BarColumn(24),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        detail = TextColumn("{task.fields[detail]}", markup=False)
        self._bars = Progress(*columns, detail, console=err, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}
        self._notes: set[str] = set()
        self._stack = ExitStack()
        self._log = ProgressLog()

    def __enter__(self) -> Self:
        self._stack.enter_context(listening(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if self._tasks:
            self._bars.stop()

    def note(self, line: str) -> None:
        if line not in self._notes:
            self._notes.add(line)
            say(line)

    def advance(self, stage: str, fraction: float, detail: str = "") -> None:
        if not err.is_terminal:
            self._log.advance(stage, fraction, detail)
            return
        if stage not in self._tasks:
            self._bars.start()
            self._tasks[stage] = self._bars.add_task(stage, total=1, detail="")
        self._bars.update(self._tasks[stage], completed=fraction, detail=detail)
