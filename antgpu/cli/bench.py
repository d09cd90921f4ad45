"""`antgpu bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from antgpu.cli import terminal
from antgpu.cli.flags import make_command, out_flag
from antgpu.diagnostics import timing_report
from antgpu.diagnostics.timing import BenchOptions, Timings, time_backends
from antgpu.foraging import Foraging
from antgpu.runs.command import Paragraph, TextTable
from antgpu.runs.folder import FreshFolder, claimed, json_text

FAILURE = 1


def _print(timings: Timings, folder: Path) -> None:
    paragraphs: list[Paragraph] = [
        TextTable(timing_report.HEADERS, timing_report.table_rows(timings)),
        *timing_report.notes(timings),
        timing_report.shape_caption(timings),
        *([timing_report.shape_table(timings)] if timings.shapes else []),
        f"\nFor scale, {timing_report.PAPER}:",
        TextTable(timing_report.PAPER_HEADERS, timing_report.paper_rows(), text_columns=0),
        f"Saved in {folder}",
    ]
    terminal.print_paragraphs(paragraphs)


def _bench(flags: dict[str, Any], out: str | None, json: bool) -> int:
    options = BenchOptions.parse(flags)
    with claimed(Path(out) if out else FreshFolder("bench"), timing_report.FILES) as folder:
        with terminal.Display():
            timings = time_backends(Foraging.random(), options)
        timing_report.write_timings(folder, timings, options.figure_format)
    if json:
        findings = {"digests_agree": timings.digests_agree, "warnings": timing_report.warnings(timings)}
        print(json_text(asdict(timings) | findings | {"folder": str(folder)}))
    else:
        _print(timings, folder)
    if not timings.digests_agree:
        terminal.say("Error: the backends' digests differ; run antgpu doctor")
        return FAILURE
    return 0


COMMAND = make_command(_bench, [BenchOptions], [out_flag()])
