"""A plan as VROOM would answer its request: in whole seconds and metres."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from antgpu.io.units import KILOMETRE, SECOND
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.routes import FleetRoutes, VehicleRoute
from antgpu.routing.dispatch.vehicles import Visit

NO_ERROR = 0
SUMMED = (
    "cost",
    "setup",
    "service",
    "duration",
    "waiting_time",
    "priority",
    "distance",
    "delivery",
    "pickup",
)

Json = dict[str, Any]


def _seconds(minutes: float) -> int:
    return round(minutes / SECOND.size)


def _whole(amounts: Any) -> list[int]:
    return [round(amount) for amount in amounts]


class RouteSteps:
    """Each step's times are rounded from the exact ones, so that they add up."""

    def __init__(self, orders: Orders, request: Mapping[str, Any], route: VehicleRoute) -> None:
        self._orders = orders
        self._request = request
        self._route = route
        self._breaks = iter(request["vehicles"][route.vehicle - 1]["breaks"])

    def _step(
        self, about: Json, times: Sequence[float], driven: Sequence[float], load: Sequence[float]
    ) -> Json:
        """`times` are its arrival, start, end of setup and end; `driven`, the time and length so far."""
        arrival, start, ready, end = map(_seconds, times)
        step = about | {"arrival": self._request["origin"] + arrival, "duration": _seconds(driven[0])}
        step |= {
            "setup": ready - start,
            "service": end - ready,
            "waiting_time": start - arrival,
            "violations": [],
        }
        if self._request["has_loads"]:
            step["load"] = _whole(load)
        if self._orders.places.unit == KILOMETRE.name:
            step["distance"] = round(driven[1] * KILOMETRE.size)
        return step

    def _break_step(self, arrival: float, pause: Sequence[float], driven: Any, load: Sequence[float]) -> Json:
        start, end = pause
        return self._step(
            {"type": "break", **next(self._breaks, {})}, (arrival, start, start, end), driven, load
        )

    def _steps_to(self, before: Visit, visit: Visit, driven: Any) -> Iterator[Json]:
        orders = self._orders
        leg = np.array([visit.travel, visit.leg])
        free = visit.arrival
        for pause in (it for it in visit.breaks if it[1] <= visit.start):
            if pause[0] < visit.arrival:
                share = (pause[0] - before.departure) / visit.travel if visit.travel else 0
                yield self._break_step(pause[0], pause, driven + share * leg, before.on_board)
            else:
                yield self._break_step(free, pause, driven + leg, before.on_board)
                free = pause[1]
        ready = visit.start + orders.setup_time(before.place, visit.place)
        end = visit.departure if orders.is_depot(visit.place) else ready + orders.service[visit.place]
        load = before.on_board if orders.is_depot(visit.place) else visit.on_board
        about = {"type": "end"} | self._request["places"][visit.place]
        yield self._step(about, (free, visit.start, ready, end), driven + leg, load)
        for pause in (it for it in visit.breaks if it[1] > visit.start):  # at the end of an open route
            yield self._break_step(end, pause, driven + leg, load)
            end = pause[1]

    def steps(self) -> Iterator[Json]:
        first, *others = self._route.visits
        driven = np.zeros(2)
        about = {"type": "start"} | self._request["places"][first.place]
        yield self._step(about, [first.departure] * 4, driven.tolist(), first.on_board)
        for before, visit in zip(self._route.visits, others, strict=False):
            yield from self._steps_to(before, visit, driven)
            driven = driven + [visit.travel, visit.leg]  # noqa: RUF005


def _route(plan: FleetRoutes, request: Mapping[str, Any], route: VehicleRoute) -> Json:
    orders = plan.orders
    own = request["vehicles"][route.vehicle - 1]
    steps = list(RouteSteps(orders, request, route).steps())
    stops = [visit.place for visit in plan.stop_visits(route)]
    answer = {"vehicle": own["id"], "cost": round(route.cost)} | {
        key: own[key] for key in {"description"} & own.keys()
    }
    answer |= {key: sum(step[key] for step in steps) for key in ("setup", "service", "waiting_time")}
    answer |= {key: steps[-1][key] for key in ("duration", "distance") if key in steps[-1]}
    answer["priority"] = 0 if orders.priorities is None else round(orders.priorities[stops].sum())
    if request["has_loads"]:
        pickups = 0 * orders.demands[stops] if orders.pickups is None else orders.pickups[stops]
        answer["delivery"] = _whole((orders.demands[stops] - pickups.clip(max=0)).sum(axis=0))
        answer["pickup"] = _whole(pickups.clip(min=0).sum(axis=0))
    return answer | {"steps": steps, "violations": []}


def answer_to(request: Mapping[str, Any], plan: FleetRoutes) -> Json:
    """`request` is what the orders have kept of it."""
    routes = [_route(plan, request, route) for route in plan.routes]
    place_of = {id_: place for place, id_ in enumerate(plan.orders.places.ids)}
    summary: Json = dict.fromkeys(("cost", "setup", "service", "duration", "waiting_time", "priority"), 0)
    for key in SUMMED if routes else ():
        if key in routes[0]:
            summary[key] = np.sum([route[key] for route in routes], axis=0).tolist()
    return {
        "code": NO_ERROR,
        "summary": summary | {"routes": len(routes), "unassigned": len(plan.unserved), "violations": []},
        "unassigned": [request["places"][place_of[stop.id]] for stop in plan.unserved],
        "routes": routes,
    }
