"""Putting the page and its table together."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from antgpu import __version__
from antgpu.errors import blaming
from antgpu.io.csv_writer import write_table
from antgpu.runs.report import figures, files
from antgpu.runs.report.groups import Group, by_measure, group_runs
from antgpu.runs.report.labels import with_labels
from antgpu.runs.report.pictures import embedded
from antgpu.runs.report.privacy import shareable
from antgpu.runs.report.run import FinishedRun, Measure
from antgpu.runs.report.significance import compare_groups

MOST_RUNS_IN_FULL = 6  # beyond that, one run stands for each group
USUAL_DIGITS = 4
SHOWN_DIGITS = 8
MOST_DIGITS = 12
TABLE = re.compile(r"<table>.*?</table>", re.DOTALL)  # users' text is escaped, so every tag is our own


class ReportLayout(NamedTuple):
    """How the runs of one command are read and shown."""

    load: Callable[[Path], FinishedRun]
    template: Path
    helpers: Mapping[str, Any]  # for the template
    relate: Callable[[list[Any]], Sequence[FinishedRun]] = list  # settles what depends on all the runs


def _number(value: Any, digits: int = USUAL_DIGITS) -> str:
    """To so many significant digits, for a number or a cell of a CSV file."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return "-"
    return f"{number:,.0f}" if 10**digits <= abs(number) < 10**MOST_DIGITS else f"{number:.{digits}g}"


def _telling_digits(groups: Iterable[Group], measure: Measure) -> int:
    """Enough that the groups' medians look different if they are."""
    medians = {value for group in groups if math.isfinite(value := group.median(measure).value)}
    enough = (
        digits
        for digits in range(USUAL_DIGITS, MOST_DIGITS)
        if len({_number(value, digits) for value in medians}) == len(medians)
    )
    return next(enough, MOST_DIGITS)


def _shortened(value: Any) -> str:
    """A cell as it stands, but a long decimal with fewer digits."""
    is_long_decimal = (
        re.fullmatch(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?", str(value)) and len(str(value)) > SHOWN_DIGITS + 4
    )
    return f"{float(value):.{SHOWN_DIGITS}g}" if is_long_decimal else str(value)


def csv_rows(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with blaming(path):
        text = path.read_text("utf-8-sig", errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return list(csv.DictReader(io.StringIO(text)))


def _template_text(name: str) -> str:
    """By its whole path, or by its name if it is one of those beside this file."""
    return (Path(__file__).parent / name).read_text("utf-8")


def _shared(value: Any) -> Any:
    """All that any template prints passes through here."""
    return value if isinstance(value, Markup) else shareable(str(value))


def _with_labelled_cells(table: re.Match[str]) -> str:
    """Each cell gets its column's heading, for a screen that is too narrow for columns."""
    headings = cycle(re.sub(r"<.*?>", "", it) for it in re.findall(r"<th\b.*?>(.*?)</th>", table[0]) or [""])
    return re.sub(r"<td\b", lambda _: f'<td data-label="{next(headings)}"', table[0])


def _table_rows(groups: Sequence[Group]) -> list[dict[str, Any]]:
    rows = [
        {
            "folder": run.label,
            "group": group.letter,
            **{"most_steps" if name == "steps" else name: value for name, value in run.settings.items()},
            **run.columns,
            **{name: run.summary[name] for name in ("backend", "digest", "steps") if name in run.summary},
            "seconds": run.summary["seconds"]["total"],
            "group_name": group.name,
        }
        for group in groups
        for run in group.runs
    ]
    last = {"group_name", *(name for group in groups for run in group.runs for name in run.last_columns)}
    return [{name: row[name] for name in sorted(row, key=last.__contains__)} for row in rows]


def load_groups(folders: Sequence[Path], layout: ReportLayout) -> list[Group]:
    distinct = {folder.resolve(): folder for folder in folders}
    return group_runs(with_labels(layout.relate([layout.load(folder) for folder in distinct.values()])))


def _html(groups: Sequence[Group], layout: ReportLayout) -> str:
    runs = [run for group in groups for run in group.runs]
    environment = Environment(
        loader=FunctionLoader(_template_text),
        autoescape=True,
        finalize=_shared,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "embedded": embedded,
        "csv_rows": csv_rows,
        "shortened": _shortened,
        "number": _number,
    }
    environment.tests["finite"] = math.isfinite
    environment.globals |= {
        "by_measure": by_measure,
        "compare_groups": compare_groups,
        "figures": figures,
        "telling_digits": _telling_digits,
    }
    html = environment.get_template(str(layout.template)).render(
        groups=groups,
        runs=runs,
        in_full=runs if len(runs) <= MOST_RUNS_IN_FULL else [group.middle_run() for group in groups],
        are_problems_mixed=len({run.problem for run in runs}) > 1,
        **layout.helpers,
        version=__version__,
    )
    return TABLE.sub(_with_labelled_cells, html)


def write_report(groups: Sequence[Group], layout: ReportLayout, page: Path, table: Path) -> None:
    html = _html(groups, layout)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_table(table, _table_rows(groups))
    files.write_page(page, html, files.digest_of(table))


def renew_report(folder: Path, layout: ReportLayout) -> None:
    """For a run whose report was withdrawn. Either name may have been taken by a file of the user's."""
    groups = load_groups([folder], layout)
    page, table = folder / files.PAGE, folder / files.TABLE
    html = _html(groups, layout)
    if not table.exists():
        write_table(table, _table_rows(groups))
    if files.awaits_report(folder):
        files.write_page(page, html, files.digest_of(table))
