"""Progress on standard error, and closing summaries on standard output."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from antgpu.engine.problem import Problem
from antgpu.formats.run_folder import CHAMPION, SCENARIO
from antgpu.problems.cartpole import CartPole
from antgpu.problems.foraging import Foraging
from antgpu.progress import listening
from antgpu.reporting.result import Result
from antgpu.reporting.rounding import rounded
from antgpu.reporting.watcher import Watcher
from antgpu.text import command, listed, printable

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to draw a bar on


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


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """At its natural width, so that a narrow terminal or a pipe never cuts a figure short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < text_columns else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, highlight=False, emoji=False, width=1000).print("", table, "")


@contextmanager
def offering_resume(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError):
        if (folder / SCENARIO).exists():
            say("Stopped. Continue with:", command("resume", folder))
        raise


class Display(Watcher):
    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description:<10}"),
            BarColumn(24),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        detail = TextColumn("{task.fields[detail]}", markup=False)
        self._bars = Progress(
            *columns, detail, console=err, disable=not err.is_terminal, redirect_stdout=False
        )
        self._tasks: dict[str, TaskID] = {}
        self._notes: set[str] = set()
        self._stack = ExitStack()
        self._next_log = 0.0

    def __enter__(self) -> Self:
        self._stack.enter_context(listening(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if self._tasks and err.is_terminal:
            self._bars.stop()

    def starting(self, problem: Problem) -> None:
        if isinstance(problem, Foraging):
            network = problem.network
            lengths = f", lengths from {network.weight!r}" if network.weight else ""
            edges = (
                f"{len(network.head):,} one-way arcs"
                if network.directed
                else f"{len(network.head) // 2:,} edges"
            )
            say(f"Graph: {len(network.nodes):,} nodes, {edges}{lengths}")
            say(f"Nest: {printable(problem.nest)}. Foods: {listed(problem.foods, 20)}")

    def using(self, backend: str, hardware: str, reason: str) -> None:
        say(f"Backend: {backend} ({hardware})" + f", chosen because {reason}" * bool(reason))

    def note(self, line: str) -> None:
        if line not in self._notes:
            self._notes.add(line)
            say(line)

    def advance(self, stage: str, fraction: float, detail: str = "") -> None:
        if stage not in self._tasks:
            self._bars.start()
            self._tasks[stage], self._next_log = self._bars.add_task(stage, total=1, detail=""), 0
        self._bars.update(self._tasks[stage], completed=fraction, detail=detail)
        if not err.is_terminal and monotonic() >= self._next_log:
            say(f"{stage} {fraction:.0%} {detail}".rstrip())
            self._next_log = monotonic() + LOG_SECONDS


def print_result(result: Result) -> None:
    champion, seconds = result.champion, result.seconds
    rows = [
        (
            name,
            f"{rounded(it.fitness)}",
            " to ".join(map(rounded, it.interval)),
            *map("{:,.2f}".format, it.measures.values()),
        )
        for name, it in [("champion", champion), *result.baselines.items()]
    ]
    print_table(
        ["", "fitness", "95% interval", *(name.replace("_", " ") for name in champion.measures)], rows
    )
    out.print(f"Means of {champion.runs:,} fresh runs; lower fitness is better.")
    out.print("Champion:", ", ".join(f"{name} {rounded(value)}" for name, value in champion.genes.items()))
    early = "" if result.stopped_by == "generations" else f" (stopped by --{result.stopped_by})"
    generations = f"{result.generations:,} generation{'s' * (result.generations != 1)}{early}"
    rate = result.steps / seconds["colonies"]
    speed = f"{rate / 1e6:,.1f} million" if rate >= 1e6 else f"{rate:,.0f}"
    out.print(f"{generations} in {seconds['total']:.2f} s, at {speed} {result.problem.steps_are} per second")
    out.print(f"Digest: {result.digest}")
    if better := [name for name, it in result.baselines.items() if it.interval[1] < champion.interval[0]]:
        out.print(f"The {better[0]} baseline did better. Noisy scores reward luck: try more --trials.")
    out.print(f"Saved in {result.folder}")
    if isinstance(result.problem, CartPole) and result.folder:
        out.print("Fitness is steps to a good policy. Train one:", command("train", result.folder / CHAMPION))
