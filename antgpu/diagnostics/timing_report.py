"""Timings as tables and a plot, beside the paper's."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from antgpu.diagnostics.timing import GPU_SIZES, MOST_LARGE_REPEATS, PAPER_SIZES, TIMES, Timing, Timings
from antgpu.io.csv_writer import write_table
from antgpu.io.files import replacing
from antgpu.runs.command import TextTable
from antgpu.text import counted, joined

FILES = ("bench.md", "bench.csv", "bench.png")
PAPER = "Lauck et al. (2013), a different implementation on a Core i5-750 and a GTX 560 Ti"
# Its Table 1, in milliseconds, at PAPER_SIZES.
PAPER_TIMES = {
    "CPU total": (175.4, 343.2, 511.8, 680.8, 851.3, 1021.0),
    "CPU colonies": (162.3, 323.9, 486.6, 648.2, 811.8, 974.1),
    "GPU total": (23378.2, 45807.0, 67677.5, 90431.3, 111816.3, 142644.0),
    "GPU colonies": (327.1, 555.9, 572.5, 573.1, 590.6, 717.2),
}
HEADERS = ("backend", "colonies", "total ms", "generation ms", "colonies ms", "M steps/s", "x serial")
PAPER_HEADERS = ("colonies", *(f"{name} ms" for name in PAPER_TIMES))
WIDE_MARGIN = 0.1  # a time that varies by this share either way is unsteady
SHORT_MS = 10  # a shorter time gets a further decimal, so that its ratios can be worked out


def _margin(row: Timing, name: str) -> float:
    """Half the range of a time, as a share of its median."""
    low, high = row.spread[name]
    return (high - low) / 2 / getattr(row, name)


def _time(row: Timing, name: str) -> str:
    margin = _margin(row, name)
    spread = "" if not margin else " ±<1%" if margin < 0.01 else f" ±{margin:.0%}"
    milliseconds = getattr(row, name)
    return f"{milliseconds:,.{3 if milliseconds < SHORT_MS else 2}f}{spread}"


def _widest_margin(row: Timing) -> float:
    return max(_margin(row, name) for name in TIMES)


def _speedup_range(row: Timing, timings: Timings) -> str:
    serial = next(it for it in timings.rows if (it.backend, it.colonies) == ("serial", row.colonies))
    serial_low, serial_high = serial.spread["generation_ms"]
    low, high = row.spread["generation_ms"]
    return f"from {serial_low / high:.2f} to {serial_high / low:.2f} for {row.backend}"


def warnings(timings: Timings) -> list[str]:
    """What a reader should know before trusting the table."""
    if timings.repeats == 1:
        return ["One repeat cannot show how much the times vary."]
    unsteady = [row for row in timings.rows if _widest_margin(row) >= WIDE_MARGIN]
    if not unsteady:
        return []
    worst = max(unsteady, key=_widest_margin)
    ranges = [
        _speedup_range(row, timings)
        for row in timings.rows
        if row.colonies == worst.colonies and row.backend != "serial"
    ]
    rows = f"{len(unsteady)} of {counted(len(timings.rows), 'row')}"
    place = f"on {worst.backend} at {worst.colonies:,} colonies"
    sentences = [
        f"Unsteady times: ±{WIDE_MARGIN:.0%} or more in {rows}.",
        f"The widest spread is ±{_widest_margin(worst):.0%}, {place}.",
        *([f"At that size, single repeats put x serial anywhere {joined(ranges)}."] if ranges else []),
        "Other programs may be using the machine: time it again when it is idle, or with more repeats.",
    ]
    return [" ".join(sentences)]


def table_rows(timings: Timings) -> list[list[str]]:
    rows = [
        [
            backend,
            f"{row.colonies:,}",
            *(_time(row, name) for name in TIMES),
            f"{row.steps_per_second / 1e6:,.1f}",
            f"{row.speedup:.2f}",
        ]
        for backend in timings.hardware
        for row in timings.rows
        if row.backend == backend
    ]
    return rows + [[backend, "all", *["not measured"] * 3, "-", "-"] for backend in timings.unavailable]


def shape_table(timings: Timings) -> TextTable:
    """A row for each shape of launch, and a column for each size."""
    sizes = sorted({it.colonies for it in timings.shapes})
    times = {
        (it.lanes, it.block, it.colonies): "given up" if it.colonies_ms is None else f"{it.colonies_ms:,.2f}"
        for it in timings.shapes
    }
    shapes = sorted({(it.lanes, it.block) for it in timings.shapes})
    rows = [[*map(str, shape), *(times[*shape, size] for size in sizes)] for shape in shapes]
    return TextTable(["lanes", "block", *map("{:,}".format, sizes)], rows, text_columns=0)


def shape_caption(timings: Timings) -> str:
    if not timings.shapes:
        return "Shapes of a launch: not measured, since only a GPU has them."
    return "Shapes of a launch: `colonies ms` by the working lanes of a warp and the threads of a block."


def paper_rows() -> list[list[str]]:
    return [
        [f"{size:,}", *(f"{ms:,.1f}" for ms in times)]
        for size, *times in zip(PAPER_SIZES, *PAPER_TIMES.values(), strict=True)
    ]


def notes(timings: Timings) -> list[str]:
    return [
        f"Medians of {timings.repeats} warm repeats, ± half their range. 50 ants, 200 nodes, 5 foods.",
        "x serial is serial's generation ms over the row's, at the same number of colonies.",
        *warnings(timings),
        *(
            [f"The two largest sizes have at most {MOST_LARGE_REPEATS} repeats, unless they were asked for."]
            if timings.shapes and timings.rows[-1].colonies == GPU_SIZES[-1]
            else []
        ),
        *(
            f"{name}: {hardware}. Compiling or loading took {timings.compile_seconds[name]:.2f} s more."
            for name, hardware in timings.hardware.items()
        ),
        *(f"{name}: not measured, because {reason}." for name, reason in timings.unavailable.items()),
        "The backends' digests agree." if timings.digests_agree else "THE BACKENDS' DIGESTS DIFFER.",
    ]


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---", *["---:"] * (len(headers) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def markdown(timings: Timings) -> str:
    return "\n\n".join(
        [
            "# One generation, by backend and size",
            markdown_table(HEADERS, table_rows(timings)),
            "\n".join(f"- {note}" for note in notes(timings)),
            "*Total* is a whole one-generation run: allocation, upload, simulation, breeding and read-back. "
            "*Generation* is the same generation in memory that is already allocated. *Colonies* is the "
            "simulation alone.",
            shape_caption(timings),
            *([markdown_table(*shape_table(timings)[:2])] if timings.shapes else []),
            "![Time by number of colonies](bench.png)",
            "## The paper's Table 1",
            f"{PAPER}.",
            markdown_table(PAPER_HEADERS, paper_rows()) + "\n",
        ]
    )


def _csv_row(row: Timing, hardware: str) -> dict[str, Any]:
    columns = asdict(row)
    for name, (low, high) in columns.pop("spread").items():
        columns |= {f"{name}_min": low, f"{name}_max": high}
    return columns | {"hardware": hardware}


def _plot(timings: Timings, stem: Path, figure_format: str) -> None:
    from antgpu.plotting.style import BLUE, GREEN, GREY, RED, new_figure, save_figure, tidy

    figure = new_figure(9.5, 4.6)
    ours, paper = figure.subplots(1, 2, sharey=True)
    for backend, colour in zip(("serial", "cpu", "cuda"), (RED, BLUE, GREEN), strict=True):
        rows = [row for row in timings.rows if row.backend == backend]
        for name, style in (("total", "o-"), ("colonies", ".--")) if rows else ():
            times = [getattr(row, f"{name}_ms") for row in rows]
            ours.plot(
                [row.colonies for row in rows],
                times,
                style,
                color=colour,
                markersize=4,
                label=f"{backend} {name}",
            )
    for name, times_ms in PAPER_TIMES.items():
        style = "o-" if "total" in name else ".--"
        colour = RED if "CPU" in name else GREEN
        paper.plot(PAPER_SIZES, times_ms, style, color=colour, markersize=4, label=name)
    if timings.unavailable:
        ours.plot([], [], " ", label="cuda: not measured")
    if timings.rows[-1].colonies > 20 * timings.rows[0].colonies:
        ours.set_xscale("log")
    ours.set(yscale="log", ylabel="One generation (ms)")
    machines = list(timings.hardware.values())
    titles = (
        "antgpu\n" + "; ".join(machines[1:] or machines),
        PAPER.replace(" on a ", "\n").replace("and a", "and"),
    )
    for ax, title, corner in zip((ours, paper), titles, ("upper left", "lower right"), strict=True):
        ax.set_title(title, fontsize=10)
        ax.set_xlabel("Colonies")
        ax.legend(frameon=False, fontsize=8.5, loc=corner, labelcolor=GREY)
        tidy(ax)
    save_figure(figure, stem, figure_format)


def write_timings(folder: Path, timings: Timings, figure_format: str = "png") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "bench.csv", [_csv_row(row, timings.hardware[row.backend]) for row in timings.rows])
    with replacing(folder / "bench.md") as file:
        file.write(markdown(timings))
    _plot(timings, folder / "bench", figure_format)
