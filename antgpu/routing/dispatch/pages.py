"""The dispatcher's page, and the folder with a page and a GPX file for each driver."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antgpu.io.files import replacing
from antgpu.plotting.geojson import wrapped
from antgpu.routing.dispatch.gpx import CREATOR, write_gpx
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.dispatch.sheets import Cell, RouteSheet, RouteSheets, on_one_line
from antgpu.routing.dispatch.tracks import Line

if TYPE_CHECKING:
    from jinja2 import Environment

OVERVIEW = "routes.html"
DRIVERS = "drivers"
DRIVERS_FILES = tuple(f"{DRIVERS}/[0-9][0-9]*-*.{suffix}" for suffix in ("html", "gpx"))
FEWEST_DIGITS = 2  # of a route's number in a file's name
LONGEST_NAME = 40  # characters, so that the longest of any script fit in 255 bytes
OPENING = 300  # bytes, within which one of our files says who made it


def file_stem(sheet: RouteSheet, routes: int) -> str:
    """Only letters and digits, of any script. The number keeps it apart from other files, and from `CON`."""
    kept = (it if unicodedata.category(it)[0] in "LMN" else " " for it in sheet.name.lower())
    name = "-".join("".join(kept).split())[:LONGEST_NAME].rstrip("-")
    return f"{sheet.number:0{max(FEWEST_DIGITS, len(str(routes)))}}-{name or 'route'}"


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(f'(creator|content)="{CREATOR}"'.encode(), file.read(OPENING)))


def _remove_earlier_files(folder: Path) -> None:
    """A resumed run may use other vehicles."""
    for path in [path for pattern in DRIVERS_FILES for path in folder.glob(pattern)]:
        if path.is_file() and _is_ours(path):
            path.unlink()


def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    def shown(value: Any) -> Any:
        return value if isinstance(value, Markup) else on_one_line(value)

    return Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )


def write_pages(
    folder: Path, plan: Plan, unserved: Sequence[Sequence[Cell]], tracks: Sequence[Sequence[Line]]
) -> None:
    """`unserved` has the cells of each stop that is not served, and `tracks` those of each route."""
    environment = _environment()
    maker = RouteSheets(plan)
    sheets = [maker.sheet(number, route) for number, route in enumerate(plan.routes, 1)]
    stems = [f"{DRIVERS}/{file_stem(sheet, len(sheets))}" for sheet in sheets]
    latlon = plan.orders.places.latlon
    points = None if latlon is None else wrapped(latlon[:, ::-1])
    common = {"creator": CREATOR, "remarks": maker.wording.remarks()}
    _remove_earlier_files(folder)
    for sheet, stem, track in zip(sheets, stems, tracks, strict=True):
        (folder / DRIVERS).mkdir(exist_ok=True)
        with replacing(folder / f"{stem}.html") as file:
            file.writelines(environment.get_template("sheets.html").generate(common, sheets=[sheet]))
        if points:
            with replacing(folder / f"{stem}.gpx", "wb") as file:
                write_gpx(file, sheet, points, track)
    overview = environment.get_template("dispatcher.html").generate(
        common,
        plan=plan,
        sheets=sheets,
        stems=stems,
        has_gpx=bool(points),
        unserved=unserved,
        withheld=maker.withheld,
    )
    with replacing(folder / OVERVIEW) as file:
        file.writelines(overview)
