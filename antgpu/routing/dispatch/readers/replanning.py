"""Planning again during a day. What an earlier plan has done by `now` becomes part of the orders."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.io.tabular.numbers import is_number
from antgpu.places.times import MINUTES_IN_A_DAY, MINUTES_IN_AN_HOUR, clock_time
from antgpu.routing.dispatch.orders import IndexedRoute, Orders
from antgpu.routing.dispatch.plan import Plan, described
from antgpu.routing.dispatch.readers.initial import ROUTES, within_the_rules
from antgpu.routing.dispatch.readers.notations import HOURS_IN_A_DAY
from antgpu.routing.dispatch.readers.windows import START_OF_THE_DAY
from antgpu.routing.dispatch.routes import VehicleRoute
from antgpu.routing.dispatch.schedule import exceeds
from antgpu.routing.dispatch.storage import ORDERS
from antgpu.routing.dispatch.stored_plans import stored_plan
from antgpu.routing.dispatch.trips import trips_of
from antgpu.routing.dispatch.vehicles import UnderWay, Vehicle, Visit
from antgpu.routing.dispatch.wording import Wording


def _earlier_plan(initial: Any) -> Plan:
    if isinstance(initial, Plan):
        return initial
    if isinstance(initial, str | PathLike):
        folder = Path(initial).parent if Path(initial).name == ROUTES else Path(initial)
        if (folder / ORDERS).is_file():
            return stored_plan(folder)
    raise InputError(
        *(Option("now"), " needs the day's timetable, so give its run folder as ", Option("initial")),
        *(". For a plan of your own, first make one with ", Option("check")),
    )


def _time(given: str | float, plan: Plan) -> float:
    text = str(given).strip()
    orders = plan.orders
    if not (orders.pace and (Wording(orders).has_times_of_day or not orders.is_clock)):
        raise InputError(
            "the initial plan has no times of day, so ",
            Option("now"),
            " cannot say what is done: give the depot's hours or the shifts, and a speed",
        )
    if not orders.is_clock and is_number(text):
        return float(text)
    if orders.is_clock and text.isdecimal() and int(text) <= HOURS_IN_A_DAY:
        text += ":00"
    if not (orders.is_clock and (time := clock_time(text))) or time.date:
        form = "a time like 11:00" if orders.is_clock else "a number, as the plan's times are"
        raise InputError(Option("now"), f" must be {form}, not {text[:40]!r}")
    first = min((route.visits[0].departure for route in plan.routes), default=0)
    last = max((route.visits[-1].departure for route in plan.routes), default=0)
    if time.minutes < first and time.minutes + MINUTES_IN_A_DAY <= last + MINUTES_IN_AN_HOUR:
        return time.minutes + MINUTES_IN_A_DAY  # in the small hours of a night
    if time.may_be_afternoon and time.minutes < min(first, START_OF_THE_DAY - MINUTES_IN_AN_HOUR):
        raise InputError(
            Option("now"), f" is {text}, before the day begins: write 14:00 or 2 PM for the afternoon"
        )
    return time.minutes


def _routes_of(plan: Plan) -> list[tuple[VehicleRoute, UnderWay | None]]:
    """Each with what it had done when the plan was made. One that has goods but no stop is listed too."""
    orders = plan.orders
    labelled = {(route.vehicle, route.name): route for route in plan.routes}
    earlier = {}
    for idle in orders.idle_routes():
        under_way = cast(UnderWay, orders.fleet[idle.vehicle].under_way)
        label = orders.number_and_name(under_way.row, under_way.turn)
        earlier[label] = under_way
        if label not in labelled and under_way.goods:
            labelled[label] = described(orders, idle, label)
    return [(route, earlier.get(label)) for label, route in labelled.items()]


def _work_since_rest(visits: Sequence[Visit], loading: float) -> float:
    worked = loading
    for visit in visits[1:]:
        worked = max(0.0, visit.arrival - visit.breaks[-1][1]) if visit.breaks else worked + visit.travel
        worked += visit.departure - visit.start
    return worked


class Replanning:
    """Made before the stops are read, since a row that is marked done is then still needed."""

    def __init__(self, initial: Any, now: str | float) -> None:
        self._plan = _earlier_plan(initial)
        self.now = _time(now, self._plan)
        if self.now < (made_at := self._plan.orders.now or 0):
            time = self._plan.orders.time_text(made_at)
            raise InputError(Option("now"), f" is before {time}, from which the initial plan was made")
        visits = [visit for route in self._plan.routes for visit in self._plan.stop_visits(route)]
        self._ids = list(map(str, self._plan.orders.places.ids))
        self._earlier_place_of = {id_: place for place, id_ in enumerate(self._ids)}
        self.planned = {self._ids[visit.place] for visit in visits}
        self.begun = {self._ids[visit.place] for visit in visits if visit.start < self.now}

    def _row_today(self, orders: Orders, route: VehicleRoute) -> int | None:
        """By its name, if names tell the rows apart. None if the fleet no longer has it."""
        earlier = self._plan.orders
        row = route.vehicle - 1 if earlier.are_rows_numbers else 0
        name = earlier.fleet[row].name
        rows = [at for at, vehicle in enumerate(orders.fleet) if vehicle.name == name]
        if name and len(rows) < 2 and sum(it.name == name for it in earlier.fleet if not it.under_way) < 2:
            return rows[0] if rows else None
        if len(orders.fleet) < sum(not it.under_way for it in earlier.fleet):
            raise InputError(
                "the fleet has lost a row, and its names do not say which: mark it unavailable instead"
            )
        return row

    def _place(self, visit: Visit) -> int:
        if (id_ := self._ids[visit.place]) not in self._place_of:
            raise InputError(
                f"the initial plan has been to {id_!r} by now, and the stops no longer have it: keep its row"
            )
        return self._place_of[id_]

    def _refuse_unloaded(self, orders: Orders, ahead: Sequence[Visit], done: Collection[str]) -> None:
        """`ahead` ends at a stop that is said to be done. Its goods cannot be, before they are loaded."""
        is_depot = self._plan.orders.is_depot
        reloads = [at for at, visit in enumerate(ahead) if is_depot(visit.place)]
        earlier_trips = ahead[: max(reloads, default=0)]
        is_skipping = any(not is_depot(it.place) and self._ids[it.place] not in done for it in earlier_trips)
        if is_skipping or orders.release_of([self._place(ahead[-1])]) > self.now:
            raise InputError(
                f"{self._ids[ahead[-1].place]!r} is marked done, but by the initial plan its trip is not yet "
                "loaded: mark the stops before it too, or mark it cancelled"
            )

    def _can_be_kept(self, orders: Orders, vehicle: Vehicle, visit: Visit) -> bool:
        """Whether a visit that has not begun is still wanted, at that time and from that vehicle."""
        if (place := self._place_of.get(self._ids[visit.place])) is None:
            return False
        windows = orders.windows_of(place)
        is_open = any(not (exceeds(it.ready, visit.start) or exceeds(visit.start, it.due)) for it in windows)
        return is_open and set(vehicle.skills).issuperset(orders.skills[place] if orders.skills else ())

    def _refuse_new_loads(self, orders: Orders, stops: Sequence[int]) -> None:
        """Of stops whose goods are settled."""
        earlier = self._plan.orders
        for stop in stops:
            id_ = str(orders.places.ids[stop])
            if np.greater(orders.exchange_at(stop), earlier.exchange_at(self._earlier_place_of[id_])).any():
                raise InputError(
                    f"the load of {id_!r} has grown, and its vehicle is under way: give the rest a new row"
                )

    def _reported(
        self, orders: Orders, past: list[Visit], later: Sequence[Visit], done: Collection[str]
    ) -> list[Visit]:
        """The driver is ahead of the plan, so all these visits are over by now."""
        is_depot = self._plan.orders.is_depot
        last = max(at for at, visit in enumerate(later) if self._ids[visit.place] in done)
        self._refuse_unloaded(orders, later[: last + 1], done)
        for visit in later[: last + 1]:
            if is_depot(visit.place) or self._ids[visit.place] in done:
                place = self._place(visit)
                leg = float(orders.distances([past[-1].place], [place])[0])
                past.append(visit._replace(place=place, leg=leg, breaks=()))
        skipped = [it for it in later[:last] if not is_depot(it.place) and self._ids[it.place] not in done]
        earlier = self._plan.orders
        unmoved = (earlier.deliveries - earlier.collections)[[it.place for it in skipped]].sum(axis=0)
        past[-1] = past[-1]._replace(on_board=tuple((unmoved + past[-1].on_board).clip(min=0).tolist()))
        now = self.now
        return [
            it._replace(
                arrival=min(it.arrival, now), start=min(it.start, now), departure=min(it.departure, now)
            )
            for it in past
        ]

    def _past(
        self, orders: Orders, vehicle: Vehicle, route: VehicleRoute, done: Collection[str]
    ) -> list[Visit]:
        """The visits that have begun, and the stop that it is bound for. It is empty before its loading."""
        is_depot = self._plan.orders.is_depot
        can_drive = vehicle.available != 0
        calls = route.visits[: len(route.visits) - is_depot(route.visits[-1].place)]
        loading = self._plan.orders.loading_at(calls[0].place) * can_drive
        count = (calls[0].start - loading < self.now) + sum(visit.start < self.now for visit in calls[1:])
        if any(self._ids[visit.place] in done for visit in calls[count:]):
            count = max(1, count)
            past = [visit._replace(place=self._place(visit)) for visit in calls[:count]]
            return self._reported(orders, past, calls[count:], done)
        is_driving = 0 < count < len(calls) and calls[count - 1].departure < self.now
        if can_drive and is_driving and not is_depot(calls[count].place):
            count += self._can_be_kept(orders, vehicle, calls[count])
        elif not can_drive and count > 1 and is_depot(calls[count - 1].place) and not is_driving:
            count -= 1  # what it was reloading is still at the depot
        return [visit._replace(place=self._place(visit)) for visit in calls[:count]]

    def _still_to_do(self, orders: Orders, route: VehicleRoute, past: Sequence[Visit]) -> list[int]:
        """Today's places, from the trip that it is on."""
        places = [self._place_of.get(self._ids[visit.place]) for visit in route.visits[1:]]
        trips = trips_of(orders, [place for place in places if place is not None])
        trips_over = sum(orders.is_depot(visit.place) for visit in past[1:])
        visited = {visit.place for visit in past}
        depot = past[0].place if past else self._place(route.visits[0])
        return [
            it for trip in trips[trips_over:] for it in (depot, *trip) if it == depot or it not in visited
        ][1:]

    def _goods(
        self, orders: Orders, route: VehicleRoute, past: Sequence[Visit], before: UnderWay | None
    ) -> list[int]:
        """The stops whose goods it has. Until it reloads, it keeps those that the plan left unserved."""
        visited = {visit.place for visit in past}
        trip = trips_of(orders, self._still_to_do(orders, route, past))[0]
        if before and not any(orders.is_depot(visit.place) for visit in past[len(before.visits) :]):
            held = (self._place_of.get(self._ids[stop]) for stop in before.goods)
            trip += [stop for stop in held if stop is not None and stop not in (*visited, *trip)]
        return [stop for stop in trip if orders.needs_loading[stop] or orders.pickup_of.get(stop) in visited]

    def _under_way(
        self,
        orders: Orders,
        vehicle: Vehicle,
        label: tuple[int, int],
        route: VehicleRoute,
        past: Sequence[Visit],
        before: UnderWay | None,
    ) -> Vehicle:
        visited = {visit.place for visit in past}
        goods = self._goods(orders, route, past, before)
        self._refuse_new_loads(orders, [*goods, *(it.place for it in past[1:] if it.start >= self.now)])
        for pickup, dropoff in orders.shipments:
            if dropoff in visited and pickup not in visited:
                raise InputError(f"{orders.places.ids[dropoff]!r} is done, but not its pickup")
        leaves = past[-1].departure
        upcoming = route.visits[len(past) : len(past) + 1]
        is_returning = leaves < self.now and any(
            self._plan.orders.is_depot(visit.place) for visit in upcoming
        )
        is_off_the_road = vehicle.available == 0
        under_way = UnderWay(
            *label,
            visits=tuple(past),
            resumes=leaves if is_returning else max(leaves, self.now),
            goods=tuple(goods),
            cargo=tuple(past[-1].on_board),
            worked=_work_since_rest(past, orders.loading_at(past[0].place)),
            is_returning=is_returning,
            is_off_the_road=is_off_the_road,
        )
        taken = sum(len(visit.breaks) for visit in past)
        breaks = tuple(it for it in vehicle.breaks[taken:] if it.latest >= under_way.resumes)
        is_home = is_returning and upcoming[0].arrival <= self.now
        returns = vehicle.returns and (is_home or not is_off_the_road)
        return vehicle._replace(
            available=1, depot=past[0].place, returns=returns, breaks=breaks, under_way=under_way
        )

    def applied_to(self, orders: Orders, done: Collection[str]) -> Orders:
        """`done` are the ids of the stops that their table says are done."""
        earlier = self._plan.orders
        if (list(orders.load_names), orders.is_clock) != (list(earlier.load_names), earlier.is_clock):
            raise InputError("the stops' loads or times are not written as in the initial plan")
        self._place_of = {str(id_): place for place, id_ in enumerate(orders.places.ids)}
        fleet = list(orders.fleet)
        running: list[Vehicle] = []
        routes = []
        turns: Counter[int | None] = Counter()
        for route, before in _routes_of(self._plan):
            if (row := self._row_today(orders, route)) is None:
                raise InputError(
                    f"the fleet no longer has {route.name}: keep its row, and mark it unavailable"
                )
            vehicle = orders.fleet[row]
            turns[row] = _turn_of(earlier, route, turns[row])
            if before and (before.is_off_the_road or not route.stops):
                past = [visit._replace(place=self._place(visit)) for visit in before.visits]
            else:
                past = self._past(orders, vehicle, route, done)
            to_do = self._still_to_do(orders, route, past)
            if past:
                running.append(self._under_way(orders, vehicle, (row, turns[row]), route, past, before))
                fleet[row] = _one_fewer(fleet[row], vehicle)
            own_row = len(fleet) + len(running) - 1 if past else row
            routes.append(IndexedRoute(own_row, self._place(route.visits[0]), to_do))
        if running and not (orders.demands.any() or orders.shipments):
            warn(
                "the stops have no loads, so nothing is taken to be on board, and any stop may change vehicle"
            )
        orders = replace(orders, fleet=fleet + running, now=self.now)
        return replace(orders, initial=within_the_rules(orders, routes, is_quiet=True))


def _turn_of(earlier: Orders, route: VehicleRoute, last_turn: int) -> int:
    """The one that gave the route its name."""
    if not earlier.are_rows_numbers:
        return route.vehicle
    number = route.name.rpartition(" #")[2]
    return (
        int(number)
        if number.isdecimal() and route.name != earlier.fleet[route.vehicle - 1].name
        else last_turn + 1
    )


def _one_fewer(left: Vehicle, whole: Vehicle) -> Vehicle:
    if left.available == 0 and whole.available:
        raise InputError(
            f"more of {whole.name or 'the vehicles'} are under way than there are: to say which has stopped, "
            "give each a row of its own"
        )
    return left._replace(available=left.available - 1) if left.available else left
