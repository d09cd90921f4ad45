"""Putting the page and its table together."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from antgpu import __version__
from antgpu.formats.files import replacing
from antgpu.formats.tables import write_table
from antgpu.reporting.page import figures
from antgpu.reporting.page.groups import Group, compare_groups, group_runs
from antgpu.reporting.page.runs import load_finished
from antgpu.reporting.style import render

MOST_RUNS_IN_FULL = 6  # beyond that, one run stands for each group
MOST_ROUTES = 50


class Kind(NamedTuple):
    """How one kind of run is read and shown."""

    load: Callable[[Path], Any]
    template: Path
    measure: str  # by which a group's middle run is chosen
    helpers: Mapping[str, Any]  # for the template


EVOLUTIONS = Kind(
    load_finished, Path(__file__).with_name("page.html"), "fitness", {"most_routes": MOST_ROUTES}
)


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


def _table_row(group: Group, run: Any) -> dict[str, Any]:
    settings = {"most_steps" if name == "steps" else name: value for name, value in run.settings.items()}
    return {
        "folder": str(run.folder),
        "group": group.letter,
        **settings,
        **run.columns(),
        **{name: run.summary[name] for name in ("backend", "digest", "steps")},
        "seconds": run.summary["seconds"]["total"],
    }


def load_groups(folders: Sequence[Path], kind: Kind) -> list[Group]:
    distinct = {folder.resolve(): folder for folder in folders}
    return group_runs([kind.load(folder) for folder in distinct.values()])


def write_report(groups: Sequence[Group], kind: Kind, page: Path, table: Path) -> None:
    runs = [run for group in groups for run in group.runs]
    loader = FileSystemLoader([kind.template.parent, Path(__file__).parent])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"embedded": _embedded, "median": median, "number": _number}
    html = environment.get_template(kind.template.name).render(
        groups=groups,
        runs=runs,
        in_full=runs
        if len(runs) <= MOST_RUNS_IN_FULL
        else [group.middle_run(kind.measure) for group in groups],
        compare_groups=compare_groups,
        figures=figures,
        **kind.helpers,
        version=__version__,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_table(table, [_table_row(group, run) for group in groups for run in group.runs])
    with replacing(page) as file:
        file.write(html)
