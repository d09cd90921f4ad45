"""The files that `dispatch` writes."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.plotting.geojson import feature, line_feature, wrapped
from antgpu.routing.dispatch.pages import DRIVERS_FILES, OVERVIEW, write_pages
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.dispatch.readers.initial import ROUTES
from antgpu.routing.dispatch.sheets import Cell
from antgpu.routing.dispatch.timetables import OWN_COLUMNS, Timetables
from antgpu.routing.dispatch.tracks import Line, track_of

UNSERVED = "unserved.csv"
SOLUTION = "plan.sol"
GEOJSON = "routes.geojson"
VROOM_ANSWER = "vroom.json"
PLAN_FILES = (
    ROUTES,
    VROOM_ANSWER,
    UNSERVED,
    OVERVIEW,
    SOLUTION,
    GEOJSON,
    "routes.png",
    "timeline.png",
    *DRIVERS_FILES,
)


def write_solution(file: IO[str], plan: Plan) -> None:
    """Where the vehicles differ, a route has its vehicle's number, and an unused one an empty line."""
    orders = plan.orders
    number_of = {place: number for number, place in enumerate(orders.numbered_places())}
    lines = dict(enumerate(map(plan.calls, plan.routes), 1))
    if orders.are_rows_numbers:
        by_row: dict[int, list[Any]] = {}
        for route in reversed(plan.routes):
            by_row.setdefault(route.vehicle - 1, []).append(plan.calls(route))
        rows = enumerate(orders.numbered_vehicles(), 1)
        lines = {number: by_row[row].pop() if by_row.get(row) else [] for number, row in rows}
    for number, stops in lines.items():
        file.write(" ".join([f"Route #{number}:", *(str(number_of[stop]) for stop in stops)]) + "\n")
    file.write(f"Cost {plan.cost:.12g}\n")


def _for_json(properties: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity."""
    return {name: None if value == math.inf else value for name, value in properties.items()}


def geojson(plan: Plan, tables: Timetables, latlon: Any, tracks: Sequence[Sequence[Line]]) -> dict[str, Any]:
    places = plan.orders.places
    points = wrapped(latlon[:, ::-1])
    features = []
    for number, (route, track) in enumerate(zip(plan.routes, tracks, strict=True), 1):
        along = [visit.place for visit in route.visits]
        line = [point for part in track for point in part] or [points[place] for place in along]
        about = {"route": number, "vehicle": route.vehicle, "name": route.name}
        length = {"length": tables.length(route.length), "unit": plan.unit}
        features.append(line_feature(line, _for_json(about | length)))
        for place, row in zip(along, tables.rows(number, route), strict=True):
            if not plan.orders.is_depot(place):
                cells = dict(zip(tables.header, row, strict=True))
                features.append(feature("Point", points[place], _for_json(cells)))
    features += [
        feature("Point", points[depot], {"id": places.ids[depot], "depot": True})
        for depot in plan.orders.depots
    ]
    reasons = dict(plan.unserved)
    features += [
        feature("Point", point, {"id": id_, "unserved": reasons[id_]})
        for id_, point in zip(places.ids, points, strict=True)
        if id_ in reasons
    ]
    return {"type": "FeatureCollection", "features": features}


def _write_tables(folder: Path, plan: Plan, tables: Timetables) -> None:
    with replacing(folder / ROUTES) as file:
        write_rows(file, [tables.header])
        for number, route in enumerate(plan.routes, 1):
            write_rows(file, tables.rows(number, route))
    with replacing(folder / UNSERVED) as file:
        write_rows(file, [[tables.own[OWN_COLUMNS.index("id")], "reason", *tables.users]])
        write_rows(file, ([*stop, *tables.users_cells(stop.id)] for stop in plan.unserved))


def _write_pictures(folder: Path, plan: Plan, figure_format: str) -> None:
    from antgpu.places.maps import MAP_SIZE
    from antgpu.plotting.style import save_plot
    from antgpu.routing.dispatch.plots import timeline_size

    save_plot(plan.plot_routes, folder / "routes", figure_format, MAP_SIZE)
    save_plot(plan.plot_timeline, folder / "timeline", figure_format, timeline_size(plan))


def write_plan(folder: Path, plan: Plan, figure_format: str) -> None:
    tables = Timetables(plan)
    places = plan.orders.places
    tracks = [track_of(places, route) for route in plan.routes]
    unserved = [list(map(Cell, tables.users, tables.users_cells(stop.id))) for stop in plan.unserved]
    _write_tables(folder, plan, tables)
    write_pages(folder, plan, unserved, tracks)
    with replacing(folder / SOLUTION) as file:
        write_solution(file, plan)
    if plan.orders.request and not plan.violations:
        with replacing(folder / VROOM_ANSWER) as file:
            json.dump(plan.vroom_answer(), file)
    if places.latlon is not None:
        with replacing(folder / GEOJSON) as file:
            features = geojson(plan, tables, places.latlon, tracks)
            file.write(json.dumps(features, ensure_ascii=False, default=str))
    _write_pictures(folder, plan, figure_format)
