"""One way in for all that `dispatch` reads."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from antgpu.collector import collector_paused
from antgpu.errors import InputError, Option
from antgpu.io.files import check_input, is_workbook, read_lines, read_text
from antgpu.io.tabular.headers import MOST_NAMED, columns_called, unknown_column
from antgpu.options import suggestion
from antgpu.places.headers import header_words
from antgpu.routing.dispatch.options import Rules, Sources, StopColumns
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.assembly import Assembly
from antgpu.routing.dispatch.readers.both_ends import axis_of
from antgpu.routing.dispatch.readers.columns import Directions, Sheet, qualified
from antgpu.routing.dispatch.readers.fleet_table import fleet_sheet, fleet_source, fleet_table
from antgpu.routing.dispatch.readers.initial import with_given_plan, with_given_routes
from antgpu.routing.dispatch.readers.matrices import naming
from antgpu.routing.dispatch.readers.replanning import Replanning
from antgpu.routing.dispatch.readers.stop_sources import load_stops
from antgpu.routing.dispatch.readers.stops import stop_sheet
from antgpu.routing.dispatch.readers.vroom import RequestReader, with_speed
from antgpu.routing.dispatch.readers.vroom_request import is_request, request_in
from antgpu.routing.dispatch.storage import read_stored_orders
from antgpu.text import listed

# Meanings for which there are options of their own.
PLACE_OPTIONS = {"id": "id", "latitude": "lat", "longitude": "lon"}
WITH_A_REQUEST = {"stops", "initial", "check", "speed", "detour", "balance", "encoding"}


def _meanings(given: list[str]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given]
    for name, _, meaning in pairs:
        if not (name.strip() and meaning.strip()):
            raise InputError(
                Option("column"),
                f" takes a column's name and its meaning, like 'On site=service', not {name or meaning!r}",
            )
    return {name.strip(): meaning.strip() for name, _, meaning in pairs}


def _directed(wanted: StopColumns) -> tuple[StopColumns, Directions]:
    meanings = _meanings(wanted.column or [])
    options = {name: PLACE_OPTIONS.get(" ".join(header_words(meaning))) for name, meaning in meanings.items()}
    chosen = {option: name for name, option in options.items() if option}
    of_rules = {
        name: meaning for name, meaning in meanings.items() if not (options[name] or axis_of(meaning))
    }
    return wanted.model_copy(update=chosen), Directions(of_rules, wanted.ignore or (), wanted.decimal)


def _owners(name: str, sheets: list[Sheet]) -> list[tuple[Sheet, list[int]]]:
    """The tables that have such columns."""
    found = (columns_called(it.header, name.removeprefix(qualified("", it.title))) for it in sheets)
    return [(sheet, columns) for sheet, columns in zip(sheets, found, strict=True) if columns]


def _check_directions(directions: Directions, sheets: list[Sheet]) -> None:
    for name in *directions.meanings, *directions.ignored:
        if not _owners(name, sheets):
            raise unknown_column(name, [header for sheet in sheets for header in sheet.header])
    for name, meaning in directions.meanings.items():
        owners = _owners(name, sheets)
        if not any(sheet.explained.intersection(columns) for sheet, columns in owners):
            owner, _ = owners[0]
            known = [field.name for field in owner.fields]
            raise InputError(
                f"{meaning!r} is no field of {owner.title}{suggestion(meaning, known)}. "
                f"They are {listed(known, MOST_NAMED)}. To plan without a column's rule, give ",
                Option("ignore", name),
            )


def _stored(sources: Sources, rules: Rules, wanted: StopColumns) -> Orders:
    for name in sorted({*rules.model_fields_set, *sources.model_fields_set} - {"stops", "check"}):
        raise InputError("a run folder's orders hold their own rules, so ", Option(name), " does not apply")
    orders = read_stored_orders(Path(sources.stops))
    if orders.now is not None and sources.check is not None:
        raise InputError(
            "these orders hold a day that is under way, so ", Option("check"), " needs the tables"
        )
    return with_given_plan(orders, sources, wanted)


def _request(stops: Any, encoding: str) -> RequestReader | None:
    """If it is one to VROOM."""
    if is_request(stops):
        return RequestReader(stops, "plan")
    if not isinstance(stops, str | PathLike):
        return None
    path = Path(stops)
    check_input(path)
    if is_workbook(path) or path.suffix.lower() == ".npy":
        return None
    opening = next(filter(None, map(str.strip, read_lines(path, encoding))), "")
    document = request_in(read_text(path, encoding)) if opening.startswith("{") else None
    return RequestReader(document, path.stem) if document else None


def _requested(request: RequestReader, sources: Sources, rules: Rules, wanted: StopColumns) -> Orders:
    given = {*rules.model_fields_set, *sources.model_fields_set, *wanted.model_fields_set}
    for name in sorted(given - WITH_A_REQUEST):
        raise InputError("a request to VROOM holds its own rules, so ", Option(name), " does not apply")
    with naming(sources.stops):
        orders = replace(with_speed(request.orders(), rules), is_balanced=rules.balance)
        if request.first_routes() and sources.initial is None and sources.check is None:
            return with_given_routes(orders, request.first_routes(), is_checked=False)
    return with_given_plan(orders, sources, wanted)


def read_orders(sources: Sources, rules: Rules, wanted: StopColumns) -> Orders:
    if sources.stops is None:
        raise InputError("there are no stops: give a file, a DataFrame or a list of dicts")
    for first, second in ("streets", "matrix"), ("initial", "check"):
        if getattr(sources, first) is not None and getattr(sources, second) is not None:
            raise InputError("give ", Option(first), " or ", Option(second), ", not both")
    if isinstance(sources.stops, str | PathLike) and Path(sources.stops).suffix == ".npz":
        return _stored(sources, rules, wanted)
    with naming(sources.stops):
        request = _request(sources.stops, wanted.encoding)
    if request:
        return _requested(request, sources, rules, wanted)
    replanning = None if rules.now is None else Replanning(sources.initial, rules.now)
    meanings = _meanings(wanted.column or [])
    wanted, directions = _directed(wanted)
    with collector_paused():
        with naming(sources.stops):
            stops = load_stops(sources, wanted, meanings)
            sources = sources.model_copy(update={"fleet": fleet_source(sources.fleet, sources.stops, wanted)})
        fleet = None
        if sources.fleet is not None:
            with naming(sources.fleet):
                fleet = fleet_sheet(fleet_table(sources.fleet, sources.stops, wanted), directions)
        if directions.meanings or directions.ignored:
            sheet = stop_sheet(stops.places, directions, wanted, ",")
            _check_directions(directions, [sheet, fleet] if fleet else [sheet])
        orders = Assembly(sources, rules, wanted, directions, fleet, replanning).orders(stops)
    return orders if replanning else with_given_plan(orders, sources, wanted)
