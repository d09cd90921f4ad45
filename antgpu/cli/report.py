"""`antgpu report`."""

from pathlib import Path
from typing import Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option
from antgpu.errors import InputError
from antgpu.text import printable


def report(
    folders: Annotated[list[Path], typer.Argument(help="Run folders.", metavar="DIR...", show_default=False)],
    out: Annotated[
        Path | None,
        option("A folder or an .html file. Default: the run's folder, or a new one for several.", "DIR"),
    ] = None,
    json: shared.Json = False,
) -> None:
    """Write one self-contained HTML page about a run, or comparing several."""
    from antgpu.agents.page import TRAININGS
    from antgpu.formats.run_folder import check_unused, holds_training, json_text, output_folder
    from antgpu.reporting.page.build import EVOLUTIONS, load_groups, write_report

    examples = {holds_training(folder): folder for folder in folders}
    if len(examples) > 1:
        raise InputError(
            f"{examples[True]} is from `train` and {examples[False]} from `evolve`: report them apart"
        )
    kind = TRAININGS if True in examples else EVOLUTIONS
    groups = load_groups(folders, kind)
    with output_folder(out or (folders[0] if len(folders) == 1 else None), "report") as target:
        page = target if target.suffix.lower() == ".html" else target / "report.html"
        table = page.with_name(f"{page.stem}-runs.csv" if page == target else "runs.csv")
        check_unused(page.parent, ())
        write_report(groups, kind, page, table)
    if json:
        print(json_text({"page": str(page), "table": str(table)}))
    else:
        print(printable(f"Wrote {page} and {table}"))
