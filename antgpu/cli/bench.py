"""`antgpu bench`."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option


def bench(
    colonies: Annotated[
        list[int] | None, option("A size. Repeats. Default: 500 to 3000 by 500.", "N")
    ] = None,
    repeats: Annotated[int, option("Timed runs of each. Default: 9.", "N")] = 9,
    seed: shared.Seed = None,
    backend: Annotated[
        str | None, option("Time only this, and serial. Default: all.", "cuda|cpu|serial")
    ] = None,
    threads: shared.Threads = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Time one generation on each backend, beside the paper's Table 1."""
    from antgpu.cli import terminal
    from antgpu.diagnostics import timing_report
    from antgpu.diagnostics.timing import PAPER_SIZES, time_backends
    from antgpu.engine.settings import Hardware, Settings
    from antgpu.formats.run_folder import OUR_FILES, check_unused, json_text, output_folder

    settings = Settings.parse({"seed": seed, "figure_format": figure_format})
    hardware = Hardware.parse({"backend": backend, "threads": threads})
    with output_folder(out, "bench") as folder:
        check_unused(folder, OUR_FILES + timing_report.FILES)
        with terminal.Display() as display:
            tick = partial(display.advance, "Timing")
            timings = time_backends(colonies or PAPER_SIZES, repeats, settings.seed, hardware, tick)
        timing_report.write_timings(folder, timings, settings.figure_format)
    if json:
        print(json_text(asdict(timings) | {"digests_agree": timings.digests_agree, "folder": str(folder)}))
    else:
        terminal.print_table(timing_report.HEADERS, timing_report.table_rows(timings))
        terminal.out.print(*timing_report.notes(timings), f"\nFor scale, {timing_report.PAPER}:", sep="\n")
        terminal.print_table(timing_report.PAPER_HEADERS, timing_report.paper_rows(), text_columns=0)
        terminal.out.print(f"Saved in {folder}")
    if not timings.digests_agree:
        terminal.say("Error: the backends' digests differ; run antgpu doctor")
        raise typer.Exit(1)
