"""`antgpu report`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from antgpu.cli import terminal
from antgpu.cli.flags import argument, make_command, out_flag
from antgpu.commands import command_named
from antgpu.errors import InputError
from antgpu.runs.folder import FreshFolder, check_is_folder, claimed, json_text
from antgpu.runs.report.files import PAGE, TABLE, refuse_to_overwrite, table_beside
from antgpu.runs.stored import stored_command


def _report(_: dict[str, Any], words: list[str], out: str | None, json: bool) -> None:
    from antgpu.runs.report.page import load_groups, write_report

    folders = list(map(Path, words))
    examples = {stored_command(folder): folder for folder in folders}
    if len(examples) > 1:
        origins = " and ".join(f"{folder} is from `{command}`" for command, folder in examples.items())
        raise InputError(f"{origins}: report them apart")
    layout = command_named(*examples).report_layout()
    groups = load_groups(folders, layout)
    with ExitStack() as stack:
        if out or len(folders) == 1:
            target = Path(out or folders[0])
        else:
            target = stack.enter_context(claimed(FreshFolder("report"), ()))
        if target.suffix.lower() == ".html" and not target.is_dir():
            page, table = target, table_beside(target)
        else:
            page, table = target / PAGE, target / TABLE
            refuse_to_overwrite(page)
        refuse_to_overwrite(table)
        check_is_folder(page.parent)
        write_report(groups, layout, page, table)
    if json:
        print(json_text({"page": str(page), "table": str(table)}))
    else:
        terminal.out.print(f"Wrote {page} and {table}")


_OUT = out_flag("A folder or an .html file. Default: the run's folder, or a new one for several.")
COMMAND = make_command(_report, [], [argument("DIR...", "Run folders.", repeats=True), _OUT])
