"""Orders from a request to VROOM. Its seconds become minutes, and its metres kilometres."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.units import HOUR, KILOMETRE, MINUTE, SECOND
from antgpu.places.distances import GLOBE, MATRIX
from antgpu.places.places import MOST_MATRIX_PLACES, UNKNOWN_UNIT, Places, check_count, places_at
from antgpu.routing.dispatch.options import Rules
from antgpu.routing.dispatch.orders import USUAL_DETOUR, Floats, Orders
from antgpu.routing.dispatch.readers import vroom_request as vroom
from antgpu.routing.dispatch.readers.lengths import LengthUnits
from antgpu.routing.dispatch.readers.notations import EARLIEST_UNIX_TIME
from antgpu.routing.dispatch.readers.plan_table import GivenRoute
from antgpu.routing.dispatch.readers.several_windows import merged, with_window_lists
from antgpu.routing.dispatch.readers.speeds import stated_speed
from antgpu.routing.dispatch.vehicles import ANY_NUMBER, Break, Vehicle

SECONDS_IN_A_DAY = 86_400
SECONDS_IN_A_MINUTE = 60


class Spot(NamedTuple):
    """Where a task or a vehicle's end is. A request gives either, or both."""

    location: vroom.Position | None
    location_index: int | None


class Task(NamedTuple):
    type: str  # as an answer's step has it
    own: vroom.VroomTask
    order: vroom.VroomJob | vroom.VroomShipment

    @property
    def spot(self) -> Spot:
        return Spot(self.own.location, self.own.location_index)

    @property
    def id(self) -> Hashable:
        """A pickup and a delivery may have the number of a job."""
        return _id(self.type, self.own.id)


def _id(type_: str, number: int | None) -> Hashable:
    return number if type_ == "job" else f"{type_} {number}"


def _ends(vehicle: vroom.VroomVehicle) -> tuple[Spot, Spot]:
    return Spot(vehicle.start, vehicle.start_index), Spot(vehicle.end, vehicle.end_index)


def _is_given(spot: Spot) -> bool:
    return spot != (None, None)


def _refuse_repeats(what: str, ids: Sequence[Hashable]) -> None:
    for id_, count in Counter(ids).items():
        if count > 1:
            raise InputError(f"there are {count} {what} with the id {id_}")


def _square(rows: vroom.Square, key: str, indices: Sequence[int]) -> Floats:
    if {*map(len, rows)} != {len(rows)} or max(indices) >= len(rows):
        raise InputError(f"the matrix of {key} must be square, with a row for the index {max(indices)}")
    values = np.array(rows, np.float64)[np.ix_(indices, indices)]
    np.fill_diagonal(values, 0)
    return values


class RequestReader:
    """The places are the vehicles' ends, and then the tasks."""

    def __init__(self, document: dict[str, Any], name: str) -> None:
        request = self._request = vroom.validated(document)
        self._name = name
        self._tasks = [Task("job", job, job) for job in request.jobs]
        for shipment in request.shipments:
            self._tasks += (
                Task("pickup", shipment.pickup, shipment),
                Task("delivery", shipment.delivery, shipment),
            )
        if not self._tasks:
            raise InputError("the request has no jobs and no shipments")
        _refuse_repeats("tasks", [task.id for task in self._tasks])
        _refuse_repeats("vehicles", [vehicle.id for vehicle in request.vehicles])
        for vehicle in request.vehicles:
            if not _is_given(_ends(vehicle)[0]):
                raise InputError(f"vehicle {vehicle.id} has no start, which cannot be honoured: give it one")
        self._depots = list(
            dict.fromkeys(end for it in request.vehicles for end in _ends(it) if _is_given(end))
        )
        self._spots = [*self._depots, *(task.spot for task in self._tasks)]
        self._matrices = self._chosen_matrices()
        self._origin = self._first_midnight()
        self._loads = max(len(it.capacity) for it in request.vehicles)

    def _chosen_matrices(self) -> vroom.VroomMatrices | None:
        request = self._request
        profile, *others = dict.fromkeys(vehicle.profile for vehicle in request.vehicles)
        old = {"car": vroom.VroomMatrices(durations=request.matrix)} if request.matrix else {}
        given = old | request.matrices
        if any(not given or given.get(other) != given.get(profile) for other in others):
            raise InputError(
                "the key profile cannot be honoured, since it differs: use one, with each speed_factor"
            )
        if given and profile not in given:
            raise InputError(f"matrices has no profile {profile!r}")
        return given.get(profile)

    def _first_midnight(self) -> int:
        """From which times are counted, if they are Unix times."""
        spans = [span for task in self._tasks for span in task.own.time_windows or ()]
        spans += [it.time_window for it in self._request.vehicles if it.time_window]
        first = min((start for start, _ in spans if start >= EARLIEST_UNIX_TIME), default=0)
        is_unix = all(end >= first for _, end in spans)
        return first // SECONDS_IN_A_DAY * SECONDS_IN_A_DAY if is_unix else 0

    def _window(self, span: vroom.Span | None) -> tuple[float, float]:
        if span is None:
            return 0.0, math.inf
        if span[1] < span[0]:
            raise InputError(f"the time window {list(span)} closes before it opens")
        return max(0, span[0] - self._origin) / SECONDS_IN_A_MINUTE, (
            span[1] - self._origin
        ) / SECONDS_IN_A_MINUTE

    def _amounts(self, amounts: Sequence[int], owner: str) -> list[float]:
        if amounts and len(amounts) != self._loads:
            raise InputError(
                f"{owner} has {len(amounts)} amounts, and a vehicle's capacity has {self._loads}"
            )
        return list(map(float, amounts)) or [0.0] * max(1, self._loads)

    def _places(self) -> Places:
        names = ["Depot", *(f"Depot {number}" for number in range(2, len(self._depots) + 1))]
        ids = [*names, *(task.id for task in self._tasks)]
        descriptions = [""] * len(names) + [task.own.description or "" for task in self._tasks]
        details: dict[str, Any] = {"name": self._name}
        if any(descriptions):
            details |= {"columns": ["description"], "rows": [[it] for it in descriptions]}
        key = "location_index" if self._matrices else "location"
        for id_, spot in zip(ids, self._spots, strict=True):
            if getattr(spot, key) is None:
                raise InputError(f"{id_} has no {key}, which this request needs")
        positions = [spot.location for spot in self._spots]
        if not self._matrices:
            return places_at(np.array(positions)[:, ::-1], GLOBE, ids, **details)
        check_count(len(ids), MOST_MATRIX_PLACES)
        if None not in positions:
            details |= {"display": np.array(positions), "is_displayed_in_degrees": True}
        return Places(ids, MATRIX, **self._measured(self._matrices), **details)

    def _measured(self, matrices: vroom.VroomMatrices) -> dict[str, Any]:
        """A matrix of costs takes the place of the distances, and so do the times if there are none."""
        indices = [spot.location_index or 0 for spot in self._spots]
        times = _square(matrices.durations, "durations", indices) / SECONDS_IN_A_MINUTE
        if matrices.costs and matrices.distances:
            raise InputError("a matrix of costs cannot be honoured beside one of distances: remove one")
        if matrices.costs:
            return {"values": _square(matrices.costs, "costs", indices), "times": times}
        if not matrices.distances:
            return {"values": times, "times": times, "length_unit": MINUTE.name}
        distances = _square(matrices.distances, "distances", indices) / KILOMETRE.size
        return {"values": distances, "times": times, "length_unit": KILOMETRE.name}

    def _costs(self, own: vroom.VroomVehicle, unit: str) -> dict[str, float]:
        costs = own.costs
        if unit != KILOMETRE.name and (costs.per_km or own.max_distance is not None):
            raise InputError(f"vehicle {own.id} has a per_km or a max_distance, so matrices needs distances")
        if unit == UNKNOWN_UNIT and costs.per_hour != vroom.DEFAULT_COST_PER_HOUR:
            raise InputError(f"vehicle {own.id} has a per_hour, which does not go with a matrix of costs")
        return {
            "fixed_cost": costs.fixed,
            "distance_cost": 1 if unit == UNKNOWN_UNIT else costs.per_km,
            "driving_cost": 0 if unit == UNKNOWN_UNIT else costs.per_hour / HOUR.size,
            "task_cost": costs.per_task_hour / HOUR.size,
        }

    def _breaks(self, own: vroom.VroomVehicle) -> Iterator[Break]:
        for pause in own.breaks:
            window = self._window(pause.time_windows[0] if pause.time_windows else None)
            yield Break(pause.service / SECONDS_IN_A_MINUTE, *window, is_compulsory=True)

    def _vehicle(self, own: vroom.VroomVehicle, unit: str) -> Vehicle:
        start, end = _ends(own)
        earliest_start, latest_end = self._window(own.time_window)
        if len(own.capacity) != self._loads:
            raise InputError(
                f"vehicle {own.id} has {len(own.capacity)} amounts in its capacity, and another {self._loads}"
            )
        costs: dict[str, Any] = self._costs(own, unit)
        return Vehicle(
            capacities=list(map(float, own.capacity)) or [math.inf],
            name=own.description or f"Vehicle {own.id}",
            depot=self._depots.index(start),
            end_depot=self._depots.index(end) if _is_given(end) else None,
            returns=_is_given(end),
            most_distance=math.inf if own.max_distance is None else own.max_distance / KILOMETRE.size,
            earliest_start=earliest_start,
            latest_end=latest_end,
            skills=tuple(map(str, sorted(own.skills))),
            breaks=tuple(self._breaks(own)),
            most_stops=ANY_NUMBER if own.max_tasks is None else min(ANY_NUMBER, own.max_tasks),
            most_driving=math.inf if own.max_travel_time is None else own.max_travel_time * SECOND.size,
            slowness=1 / own.speed_factor,
            **costs,
        )

    def _goods(self, task: Task) -> tuple[list[float], list[float]]:
        """What it gets from the depot, and what is taken on there."""
        order = task.order
        if isinstance(order, vroom.VroomJob):
            name = f"job {order.id}"
            if order.amount and (order.pickup or order.delivery):
                raise InputError(f"{name} has an amount beside a pickup or a delivery: leave out the amount")
            return self._amounts(order.delivery or order.amount, name), self._amounts(order.pickup, name)
        amounts = self._amounts(order.amount, f"the shipment with pickup {order.pickup.id}")
        return self._amounts([], ""), amounts if task.type == "pickup" else [-it for it in amounts]

    def _of_tasks(self, values: Sequence[Any]) -> Floats:
        """With a row of zeros for each depot."""
        array = np.array(values, np.float64)
        return np.concatenate([np.zeros((len(self._depots), *array.shape[1:])), array])

    def _echoes(self) -> dict[str, Any]:
        """What the answer has to repeat."""
        tasks = [
            {"type": it.type, **it.own.model_dump(include={"id", "description"}, exclude_none=True)}
            for it in self._tasks
        ]
        spots = [{key: it for key, it in spot._asdict().items() if it is not None} for spot in self._spots]
        kept: Any = {"id": True, "description": True, "breaks": {"__all__": {"id", "description"}}}
        return {
            "origin": self._origin,
            "has_loads": bool(self._loads),
            "places": [own | spot for own, spot in zip([{}] * len(self._depots) + tasks, spots, strict=True)],
            "vehicles": [it.model_dump(include=kept, exclude_none=True) for it in self._request.vehicles],
        }

    def orders(self) -> Orders:
        places = self._places()
        tasks = self._tasks
        demands, pickups = (self._of_tasks(amounts) for amounts in zip(*map(self._goods, tasks), strict=True))
        setups = self._of_tasks([task.own.setup for task in tasks]) / SECONDS_IN_A_MINUTE
        priorities = self._of_tasks([task.order.priority for task in tasks])
        first_pickup = len(self._depots) + len(self._request.jobs)
        sites = [spot.location_index if self._matrices else spot.location for spot in self._spots]
        site_numbers = {site: number for number, site in enumerate(sites)}
        skills = [()] * len(self._depots) + [tuple(map(str, sorted(it.order.skills))) for it in tasks]
        service = self._of_tasks([task.own.service for task in tasks]) / SECONDS_IN_A_MINUTE
        orders = Orders(
            places=places,
            depots=list(range(len(self._depots))),
            fleet=[self._vehicle(vehicle, places.unit) for vehicle in self._request.vehicles],
            load_names=["load"] if self._loads < 2 else [f"load_{it + 1}" for it in range(self._loads)],
            demands=demands,
            ready=np.empty(0),
            due=np.empty(0),
            service=service,
            times=places.times,
            is_clock=True,
            are_rows_numbers=True,
            pickups=pickups if pickups.any() else None,
            shipments=[(it, it + 1) for it in range(first_pickup, len(places.ids), 2)],
            skills=skills if any(skills) else (),
            priorities=priorities if priorities.any() else None,
            setups=setups if setups.any() else None,
            sites=np.array([site_numbers[site] for site in sites]) if setups.any() else None,
            request=self._echoes(),
        )
        windows = [
            merged(list(map(self._window, it.own.time_windows or ())) or [self._window(None)]) for it in tasks
        ]
        return with_window_lists(orders, [[[0, math.inf]]] * len(self._depots) + windows)

    def first_routes(self) -> list[GivenRoute]:
        """The vehicles' `steps`."""
        tasks = (
            [_id(it.type, it.id) for it in own.steps if it.type in ("job", "pickup", "delivery")]
            for own in self._request.vehicles
        )
        return [GivenRoute(row, ids) for row, ids in enumerate(tasks) if ids]


def with_speed(orders: Orders, rules: Rules) -> Orders:
    """VROOM would ask a routing engine for the times that a request lacks."""
    if orders.times is not None:
        for name in {"speed", "detour"} & rules.model_fields_set:
            raise InputError("the request has matrices, so ", Option(name), " does not apply")
        return orders
    if rules.speed is None:
        raise InputError(
            "the request has no matrices, so its times are estimates: give ", Option("speed"), " in km/h"
        )
    pace = LengthUnits(orders.places).pace(*stated_speed(rules))
    return replace(orders, pace=pace, detour=rules.detour or USUAL_DETOUR)
