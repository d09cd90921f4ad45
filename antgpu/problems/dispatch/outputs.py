"""The files that `dispatch` writes."""

import json
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.plotting.geojson import feature, line_feature, wrapped
from antgpu.problems.dispatch.plan import Plan, VehicleRoute
from antgpu.problems.dispatch.readers.initial import ROUTES
from antgpu.problems.tours.outputs import MAP_SIZE, place_columns

UNSERVED = "unserved.csv"
SHEETS = "routes.html"
SOLUTION = "plan.sol"
GEOJSON = "routes.geojson"
PLAN_FILES = (ROUTES, UNSERVED, SHEETS, SOLUTION, GEOJSON, "routes.png", "timeline.png")
OWN_COLUMNS = (
    "route",
    "vehicle",
    "vehicle_name",
    "stop",
    "id",
    "arrival",
    "wait",
    "departure",
    "leg",
    "total",
)


def shown_time(plan: Plan, time: float) -> Any:
    """A time of day to the minute, and any other as a number."""
    if not plan.orders.pace:
        return None
    return "{:02}:{:02}".format(*divmod(round(time), 60)) if plan.orders.is_clock else round(time, 6)


class Timetables:
    """A row for each visit: our own columns, what is still on board after it, and then the user's columns."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        places = plan.orders.places
        columns, self._cells = place_columns(places)
        # The user's column of ids would only repeat ours.
        self._shown = [
            column
            for column, name in enumerate(columns)
            if name.lower() != "id" or [str(row[column]) for row in self._cells] != list(map(str, places.ids))
        ]
        self.users = [columns[column] for column in self._shown]
        self.own = [*OWN_COLUMNS, *(f"{name}_on_board" for name in plan.orders.load_names)]
        while clashes := {*self.own} & {name.lower() for name in self.users}:
            self.own = [f"plan_{name}" if name in clashes else name for name in self.own]

    def users_cells(self, place: int) -> list[Any]:
        return [self._cells[place][column] for column in self._shown]

    def rows(self, number: int, route: VehicleRoute) -> Iterator[list[Any]]:
        plan = self._plan
        orders = plan.orders
        stops = [visit.place for visit in route.visits[1 : 1 + len(route.stops)]]
        # From the last stop back, so that the vehicle ends with exactly nothing.
        on_board = orders.demands[stops[::-1]].cumsum(axis=0)[::-1].round(9).tolist()
        on_board += [[0] * len(orders.load_names)] * 2
        totals = accumulate(visit.leg for visit in route.visits)
        for turn, (visit, total, loads) in enumerate(zip(route.visits, totals, on_board, strict=False)):
            arrival, departure = (shown_time(plan, time) for time in (visit.arrival, visit.departure))
            wait = round(visit.start - visit.arrival, 1 if orders.is_clock else 6) if orders.pace else None
            id_ = orders.places.ids[visit.place]
            times = arrival if turn else None, wait, departure if turn <= len(stops) else None
            distances = round(visit.leg, 6), round(total, 6)
            yield [
                number,
                route.vehicle,
                route.name,
                turn,
                id_,
                *times,
                *distances,
                *loads,
                *self.users_cells(visit.place),
            ]


def write_solution(file: IO[str], plan: Plan) -> None:
    """Where the vehicles differ, a route has its vehicle's number, and an unused one an empty line."""
    orders = plan.orders
    number_of = {orders.places.ids[place]: number for number, place in enumerate(orders.numbered_places())}
    lines = dict(enumerate((route.stops for route in plan.routes), 1))
    if orders.are_rows_numbers:
        by_row: dict[int, list[Any]] = {}
        for route in reversed(plan.routes):
            by_row.setdefault(route.vehicle - 1, []).append(route.stops)
        rows = enumerate(orders.numbered_vehicles(), 1)
        lines = {number: by_row[row].pop() if by_row.get(row) else [] for number, row in rows}
    for number, stops in lines.items():
        file.write(" ".join([f"Route #{number}:", *(str(number_of[stop]) for stop in stops)]) + "\n")
    file.write(f"Cost {plan.cost:.12g}\n")


def geojson(plan: Plan, tables: Timetables, latlon: Any) -> dict[str, Any]:
    places = plan.orders.places
    points = wrapped(latlon[:, ::-1])
    features = []
    for number, route in enumerate(plan.routes, 1):
        along = [visit.place for visit in route.visits]
        line = [points[place] for place in along]
        if places.network and places.network.xy is not None:
            line = wrapped(places.network.line_along(places.walk(along), places.network.xy))
        features.append(
            line_feature(
                line, {"route": number, "vehicle": route.vehicle, "name": route.name, "length": route.length}
            )
        )
        for place, row in list(zip(along, tables.rows(number, route), strict=True))[1 : 1 + len(route.stops)]:
            features.append(
                feature("Point", points[place], dict(zip([*tables.own, *tables.users], row, strict=True)))
            )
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


def _write_sheets(file: IO[str], plan: Plan, tables: Timetables) -> None:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("sheets.html").read_text("utf-8"))
    file.writelines(
        template.generate(plan=plan, tables=tables, first=OWN_COLUMNS.index("stop"), shown_time=shown_time)
    )


def write_plan(folder: Path, plan: Plan, figure_format: str) -> None:
    from antgpu.plotting.style import save_plot
    from antgpu.problems.dispatch.plots import timeline_size

    tables = Timetables(plan)
    places = plan.orders.places
    with replacing(folder / ROUTES) as file:
        write_rows(file, [[*tables.own, *tables.users]])
        for number, route in enumerate(plan.routes, 1):
            write_rows(file, tables.rows(number, route))
    place_of = {id_: place for place, id_ in enumerate(places.ids)}
    with replacing(folder / UNSERVED) as file:
        write_rows(file, [[tables.own[OWN_COLUMNS.index("id")], "reason", *tables.users]])
        write_rows(
            file,
            (
                [*it, *(tables.users_cells(place_of[it.id]) if it.id in place_of else ())]
                for it in plan.unserved
            ),
        )
    with replacing(folder / SHEETS) as file:
        _write_sheets(file, plan, tables)
    with replacing(folder / SOLUTION) as file:
        write_solution(file, plan)
    if places.latlon is not None:
        with replacing(folder / GEOJSON) as file:
            file.write(json.dumps(geojson(plan, tables, places.latlon), ensure_ascii=False, default=str))
    save_plot(plan.plot_routes, folder / "routes", figure_format, MAP_SIZE)
    save_plot(plan.plot_timeline, folder / "timeline", figure_format, timeline_size(plan))
    save_plot(plan.plot_convergence, folder / "convergence", figure_format)
