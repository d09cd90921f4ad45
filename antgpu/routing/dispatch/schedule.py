"""A route's timetable, in plain Python: which window each stop gets, when to rest, and when to leave."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import add
from typing import NamedTuple

from antgpu.routing.dispatch.orders import IndexedRoute, Orders, TimeWindow
from antgpu.routing.dispatch.trips import loads_along, trips_of
from antgpu.routing.dispatch.vehicles import Break, Vehicle, Visit

TOLERANCE = 1e-9  # of a limit, for rounding
HAIR = 1e-13  # of a time, by which one sum may differ from the same in another order
TIME_IN_HAND = 60  # minutes between an arrival and the end of its window, which are worth some waiting


class RouteCall(NamedTuple):
    """A leg, and what is to be done at its end: a stop, a reload, or the route's end."""

    place: int
    leg: float
    travel: float
    windows: Sequence[TimeWindow]
    stay: float
    is_stop: bool


class Arrangement(NamedTuple):
    """What was chosen for a call."""

    window: TimeWindow
    breaks: Sequence[Break] = ()  # those with windows. The first may fall anywhere in the leg
    rests: Sequence[float] = ()  # of the other kind: how much of the leg is driven before each


class Activity(NamedTuple):
    """Something that must begin within a window, after some travel."""

    travel: float
    window: TimeWindow
    duration: float
    is_stop: bool = False


class PartialSchedule(NamedTuple):
    """One way through a route's first calls. Leaving at `t`, it is done at `max(finish, t + duration)`."""

    first_leaving: float
    last_leaving: float
    duration: float
    finish: float
    worked: float  # since the last rest
    breaks_behind: int
    arrangements: tuple[Arrangement, ...]

    @property
    def shortest(self) -> float:
        """With the waiting that leaving late cannot spare."""
        return max(self.duration, self.finish - self.last_leaving)

    def is_as_good_as(self, other: "PartialSchedule") -> bool:
        hair = HAIR * other.finish
        return (
            self.breaks_behind == other.breaks_behind
            and self.worked <= other.worked + hair
            and self.finish <= other.finish + hair
            and self.shortest <= other.shortest + hair
            and self.last_leaving >= other.last_leaving - hair
        )


class Timetable(NamedTuple):
    visits: list[Visit]  # with its depots, and with what a vehicle that is under way has done
    lacks_a_break: bool = False  # as it must if no timetable with them keeps the windows and the hours


def exceeds(value: float, limit: float) -> bool:
    return value == math.inf or value > limit + TOLERANCE * max(1, abs(limit))


def _calls(orders: Orders, route: IndexedRoute) -> list[RouteCall]:
    vehicle = orders.fleet[route.vehicle]
    places = orders.places_along(route)
    legs = orders.distances(places[:-1], places[1:]).tolist()
    travels = (orders.travel_times(places[:-1], places[1:]) * vehicle.slowness).tolist()
    releases = (orders.release_of(trip) for trip in trips_of(orders, route.stops)[1:])
    calls = []
    for turn, place in enumerate(places[1:]):
        is_stop = not orders.is_depot(place)
        if is_stop:
            windows = orders.windows_of(place)
            stay = float(orders.service[place]) + orders.setup_time(places[turn], place)
        elif turn < len(route.stops):
            opens, closes = orders.reload_hours(place)
            windows = [TimeWindow(max(opens, next(releases)), closes)]
            stay = orders.reload_time(vehicle, place)
        else:
            windows = [TimeWindow(0.0, math.inf)]
            stay = 0.0
        calls.append(RouteCall(place, legs[turn], travels[turn], windows, stay, is_stop))
    return calls


def _activities(vehicle: Vehicle, call: RouteCall, arrangement: Arrangement) -> Iterator[Activity]:
    travel = call.travel + vehicle.rest * len(arrangement.rests)
    for pause in arrangement.breaks:
        yield Activity(0.0, TimeWindow(pause.earliest - travel, pause.latest), travel + pause.length)
        travel = 0.0
    yield Activity(travel, arrangement.window, call.stay, call.is_stop)


def _arrangements(
    vehicle: Vehicle, call: RouteCall, timing: PartialSchedule
) -> Iterator[tuple[Arrangement, float]]:
    """Each with the work since the last rest, after the call. Those that pause least come first."""
    for window in call.windows:
        if not vehicle.rest:
            ahead = vehicle.breaks[timing.breaks_behind :]
            yield from ((Arrangement(window, ahead[:count]), 0.0) for count in range(len(ahead) + 1))
            continue
        rests = []
        worked = timing.worked + call.travel
        while exceeds(worked, vehicle.most_work):
            worked -= vehicle.most_work
            rests.append(max(0.0, call.travel - worked))
        yield Arrangement(window, rests=rests), worked + call.stay
        yield Arrangement(window, rests=[*rests, call.travel]), call.stay


def _extended(vehicle: Vehicle, call: RouteCall, timing: PartialSchedule) -> Iterator[PartialSchedule]:
    for arrangement, worked in _arrangements(vehicle, call, timing):
        _, last_leaving, duration, finish, *_ = timing
        is_late = exceeds(worked, vehicle.most_work)
        for travel, (ready, due), stay, _ in _activities(vehicle, call, arrangement):
            is_late |= exceeds(max(finish + travel, ready), due)
            last_leaving = min(last_leaving, due - duration - travel)
            finish = max(finish + travel, ready) + stay
            duration += travel + stay
        if not is_late:
            behind = timing.breaks_behind + len(arrangement.breaks)
            arrangements = (*timing.arrangements, arrangement)
            yield PartialSchedule(
                timing.first_leaving, last_leaving, duration, finish, worked, behind, arrangements
            )


def _unbeaten(timings: Iterator[PartialSchedule]) -> list[PartialSchedule]:
    kept: list[PartialSchedule] = []
    for timing in timings:
        if not any(other.is_as_good_as(timing) for other in kept):
            kept = [*(other for other in kept if not timing.is_as_good_as(other)), timing]
    return kept


def _best_timing(
    orders: Orders, route: IndexedRoute, calls: Sequence[RouteCall], leaving: TimeWindow
) -> PartialSchedule | None:
    """Of all that keep the windows, hours and breaks: the shortest if that matters, else the first."""
    vehicle = orders.fleet[route.vehicle]
    starts = accumulate([leaving.ready, *(it.spared_from for it in vehicle.breaks)], max)
    worked = orders.work_before(vehicle, route.depot) if vehicle.rest else 0.0
    timings = [
        PartialSchedule(start, leaving.due, 0.0, start, worked, spared, ())
        for spared, start in enumerate(starts)
        if not exceeds(start, leaving.due)
    ]
    for call in calls:
        timings = _unbeaten(later for timing in timings for later in _extended(vehicle, call, timing))
    if not vehicle.returns:  # its last break may follow its last stop
        halt = RouteCall(calls[-1].place, 0.0, 0.0, [TimeWindow(0.0, math.inf)], 0.0, False)
        timings += [
            later
            for it in timings
            for later in _extended(vehicle, halt, it)
            if later.breaks_behind > it.breaks_behind
        ]
    _, closing = orders.hours_of(vehicle, route.depot)
    longest = orders.longest_time_away(vehicle, route.depot)

    def is_complete(timing: PartialSchedule) -> bool:
        deadlines = [closing, *(it.spared_until for it in vehicle.breaks[timing.breaks_behind :])]
        return min(deadlines) > -math.inf and not exceeds(timing.finish, min(deadlines))

    def rank(timing: PartialSchedule) -> tuple[float, float]:
        matters = orders.minds_duration(vehicle) or exceeds(timing.shortest, longest)
        return (timing.shortest if matters else 0.0), timing.finish

    return min(filter(is_complete, timings), key=rank, default=None)


def _first_open_windows(calls: Sequence[RouteCall], leaving: float) -> list[Arrangement]:
    """With no breaks. A stop that is reached too late has its last."""
    arrangements = []
    time = leaving
    for call in calls:
        time += call.travel
        window = next((it for it in call.windows if not exceeds(time, it.due)), call.windows[-1])
        arrangements.append(Arrangement(window))
        time = max(time, window.ready) + call.stay
    return arrangements


def _best_delay(
    orders: Orders, route: IndexedRoute, activities: Sequence[Activity], leaving: TimeWindow
) -> float:
    """After the earliest departure.

    The vehicle leaves so that its tightest stop has as much time in hand as it can, and each other an hour
    if it can. Within that, and as far as its shift or its pay demands, it leaves later to wait less.
    """
    vehicle = orders.fleet[route.vehicle]
    time = leaving.ready
    waited = [0.0]  # before each activity, and after the last
    slacks = []
    for travel, (ready, due), duration, _ in activities:
        wait = max(0.0, ready - time - travel)
        waited.append(waited[-1] + wait)
        slacks.append(due - (time + travel + wait))
        time += travel + wait + duration
    if time == math.inf:
        return 0.0
    harmless = min(waited[-1], leaving.due - leaving.ready, *map(add, waited[1:], slacks))
    if orders.minds_duration(vehicle):
        return harmless
    stops = [turn for turn, activity in enumerate(activities) if activity.is_stop]
    wanted = max(min((slacks[it] for it in stops), default=0), TIME_IN_HAND if orders.is_clock else 0)
    margins = [max(waited[it], waited[it + 1] + slacks[it] - wanted) for it in stops if slacks[it] < math.inf]
    needed = time - leaving.ready - orders.longest_time_away(vehicle, route.depot)
    return min(harmless, max(min(margins, default=math.inf), needed))


def _visit(vehicle: Vehicle, call: RouteCall, arrangement: Arrangement, leaving: float) -> Visit:
    """A break is taken on arriving if its window allows, else before leaving, else on the way."""
    breaks = []
    arrival = leaving + call.travel
    free = arrival
    for count, driven in enumerate(arrangement.rests):
        start = leaving + driven + count * vehicle.rest
        breaks.append((start, start + vehicle.rest))
        arrival += vehicle.rest * (driven < call.travel)
        free += vehicle.rest
    for pause in arrangement.breaks:
        start = max(free, pause.earliest)
        if exceeds(start, pause.latest) and not breaks:
            start = max(leaving, pause.earliest)
            arrival += pause.length
        breaks.append((start, start + pause.length))
        free = max(arrival, start + pause.length)
    start = max(free, arrangement.window.ready)
    return Visit(call.place, call.leg, call.travel, arrival, start, start + call.stay, tuple(breaks), ())


def _leaving_hours(orders: Orders, route: IndexedRoute) -> TimeWindow:
    vehicle = orders.fleet[route.vehicle]
    if vehicle.under_way:
        return TimeWindow(vehicle.under_way.resumes, vehicle.under_way.resumes)
    earliest, _ = orders.hours_of(vehicle, route.depot)
    latest = orders.last_departure(vehicle, route.depot)
    release = orders.release_of(trips_of(orders, route.stops)[0])
    return TimeWindow(max(earliest, release + orders.loading_at(route.depot)), latest)


def _with_last_break(visits: list[Visit], vehicle: Vehicle, last: Arrangement) -> list[Visit]:
    """An open route that ends with a break stays at its last stop until that is over."""
    stop = visits[-1]
    halt = _visit(vehicle, RouteCall(stop.place, 0.0, 0.0, (), 0.0, False), last, stop.departure)
    return [*visits[:-1], stop._replace(departure=halt.departure, breaks=(*stop.breaks, *halt.breaks))]


def timetable_of(orders: Orders, route: IndexedRoute, departure: float | None = None) -> Timetable:
    """`departure` is that of a plan which was made before."""
    vehicle = orders.fleet[route.vehicle]
    calls = _calls(orders, route)
    leaving = _leaving_hours(orders, route)
    has_breaks = bool(vehicle.breaks or vehicle.rest)
    has_choices = has_breaks or any(call.windows[1:] for call in calls)
    is_passable = math.isfinite(sum(call.travel for call in calls))
    timing = _best_timing(orders, route, calls, leaving) if calls and has_choices and is_passable else None
    arrangements = timing.arrangements if timing else _first_open_windows(calls, leaving.ready)
    if timing:
        leaving = TimeWindow(timing.first_leaving, leaving.due)
    if departure is None or vehicle.under_way:
        halt = RouteCall(route.depot, 0.0, 0.0, (), 0.0, False)
        arranged = zip([*calls, halt], arrangements, strict=False)
        activities = [it for call, arrangement in arranged for it in _activities(vehicle, call, arrangement)]
        departure = leaving.ready + max(0.0, _best_delay(orders, route, activities, leaving))
    first = orders.places_along(route)[0]
    visits = [Visit(first, 0.0, 0.0, departure, departure, departure, (), ())]
    for call, arrangement in zip(calls, arrangements, strict=False):
        visits.append(_visit(vehicle, call, arrangement, visits[-1].departure))
    if len(arrangements) > len(calls):
        visits = _with_last_break(visits, vehicle, arrangements[-1])
    visits = [it._replace(on_board=load) for it, load in zip(visits, loads_along(orders, route), strict=True)]
    if vehicle.past:
        visits = [*vehicle.past, *visits[1:]]
    return Timetable(visits, has_breaks and bool(calls) and not timing)


def timetable(orders: Orders, route: IndexedRoute, departure: float | None = None) -> list[Visit]:
    return timetable_of(orders, route, departure).visits
