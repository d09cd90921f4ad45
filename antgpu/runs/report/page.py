"""Putting the page and its table together."""

import base64
import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from matplotlib.figure import Figure

from antgpu import __version__
from antgpu.errors import blaming
from antgpu.io.csv_writer import write_table
from antgpu.io.files import replacing
from antgpu.plotting.style import render
from antgpu.runs.report import figures
from antgpu.runs.report.groups import Group, compare_groups, group_runs

MOST_RUNS_IN_FULL = 6  # beyond that, one run stands for each group
SHOWN_DIGITS = 8
TABLE = re.compile(r"<table>.*?</table>", re.DOTALL)  # users' text is escaped, so every tag is our own


class Layout(NamedTuple):
    """How one kind of run is read and shown."""

    load: Callable[[Path], Any]  # gives `folder`, `settings`, `summary`, `columns()` and the measure
    template: Path
    measure: str  # by which a group's middle run is chosen
    helpers: Mapping[str, Any]  # for the template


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


def _shortened(value: Any) -> str:
    """A cell as it stands, but a long decimal with fewer digits."""
    is_long_decimal = re.fullmatch(r"-?[0-9]+\.[0-9]+", str(value)) and len(str(value)) > SHOWN_DIGITS + 4
    return f"{float(value):.{SHOWN_DIGITS}g}" if is_long_decimal else str(value)


def _csv_rows(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with blaming(path):
        text = path.read_text("utf-8-sig", errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return list(csv.DictReader(io.StringIO(text)))


def _template_text(name: str) -> str:
    """By its whole path, or by its name if it is one of those beside this file."""
    return (Path(__file__).parent / name).read_text("utf-8")


def _with_labelled_cells(table: re.Match[str]) -> str:
    """Each cell gets its column's heading, for a screen that is too narrow for columns."""
    headings = cycle(re.sub(r"<.*?>", "", it) for it in re.findall(r"<th\b.*?>(.*?)</th>", table[0]) or [""])
    return re.sub(r"<td\b", lambda _: f'<td data-label="{next(headings)}"', table[0])


def _table_row(group: Group, run: Any) -> dict[str, Any]:
    settings = {"most_steps" if name == "steps" else name: value for name, value in run.settings.items()}
    return {
        "folder": str(run.folder),
        "group": group.letter,
        **settings,
        **run.columns(),
        **{name: run.summary[name] for name in ("backend", "digest", "steps") if name in run.summary},
        "seconds": run.summary["seconds"]["total"],
    }


def load_groups(folders: Sequence[Path], layout: Layout) -> list[Group]:
    distinct = {folder.resolve(): folder for folder in folders}
    return group_runs([layout.load(folder) for folder in distinct.values()])


def write_report(groups: Sequence[Group], layout: Layout, page: Path, table: Path) -> None:
    runs = [run for group in groups for run in group.runs]
    middle_runs = [group.middle_run(layout.measure) for group in groups]
    environment = Environment(
        loader=FunctionLoader(_template_text), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "embedded": _embedded,
        "csv_rows": _csv_rows,
        "median": median,
        "shortened": _shortened,
        "number": _number,
    }
    html = environment.get_template(str(layout.template)).render(
        groups=groups,
        runs=runs,
        in_full=runs if len(runs) <= MOST_RUNS_IN_FULL else middle_runs,
        compare_groups=compare_groups,
        figures=figures,
        **layout.helpers,
        version=__version__,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_table(table, [_table_row(group, run) for group in groups for run in group.runs])
    with replacing(page) as file:
        file.write(TABLE.sub(_with_labelled_cells, html))
