"""Putting the page and its table together."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from antgpu import __version__
from antgpu.formats.files import replacing
from antgpu.formats.tables import write_table
from antgpu.reporting.outputs import estimate_columns
from antgpu.reporting.page import figures
from antgpu.reporting.page.runs import FinishedRun, Group, compare_groups, group_runs, load_finished
from antgpu.reporting.style import render

MOST_RUNS_IN_FULL = 6  # beyond that, one run stands for each group
MOST_ROUTES = 50


def _embedded(picture: Figure | Path) -> str:
    if isinstance(picture, Path):
        png = picture.read_bytes()
    else:
        render(picture, buffer := io.BytesIO(), "png", dpi=150)
        png = buffer.getvalue()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _number(value: Any) -> str:
    """Four significant digits, for a number or a cell of a CSV file."""
    try:
        return f"{float(value):,.0f}" if 1e4 <= abs(float(value)) < 1e12 else f"{float(value):.4g}"
    except (TypeError, ValueError):
        return "-"


def _table_row(group: Group, run: FinishedRun) -> dict[str, Any]:
    summary = run.summary
    return {
        "folder": str(run.folder),
        "group": group.letter,
        **run.settings,
        "generations_run": summary["generations"],
        **{f"champion_{name}": value for name, value in estimate_columns(run.champion).items()},
        **{f"baseline_{name}": baseline.fitness for name, baseline in run.baselines.items()},
        **{name: summary[name] for name in ("backend", "digest", "steps")},
        "seconds": summary["seconds"]["total"],
    }


def load_groups(folders: Sequence[Path]) -> list[Group]:
    distinct = {folder.resolve(): folder for folder in folders}
    return group_runs([load_finished(folder) for folder in distinct.values()])


def write_report(groups: Sequence[Group], page: Path, table: Path) -> None:
    runs = [run for group in groups for run in group.runs]
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"embedded": _embedded, "number": _number}
    html = environment.get_template("page.html").render(
        groups=groups,
        runs=runs,
        in_full=runs if len(runs) <= MOST_RUNS_IN_FULL else [group.middle_run for group in groups],
        comparisons=compare_groups(groups),
        problems_differ=len({run.settings["problem"] for run in runs}) > 1,
        most_routes=MOST_ROUTES,
        figures=figures,
        version=__version__,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_table(table, [_table_row(group, run) for group in groups for run in group.runs])
    with replacing(page) as file:
        file.write(html)
