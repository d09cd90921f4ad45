"""The words that people keep in a column of statuses or of kinds of place."""


def _phrases(text: str) -> frozenset[str]:
    return frozenset(text.split(", "))


SERVED = _phrases("done, delivered, complete, completed, finished, closed, served, visited, fulfilled")
FINISHED = SERVED | _phrases(
    "cancelled, canceled, void, deleted, rejected, refunded, inactive, on hold, hold, on stop, postponed"
)
TO_DO = _phrases(
    "open, pending, new, todo, to do, planned, unplanned, scheduled, unscheduled, confirmed, booked, ready, "
    "active, waiting, queued, created, placed, received, approved, accepted, unassigned, packed, picked, "
    "processing, paid, not delivered, undelivered, not started, at hub, at the hub, at depot, in warehouse, "
    "ready to ship, ready for delivery, ready for dispatch, awaiting delivery, to deliver, ok"
)
ON_THE_ROAD = _phrases(
    "available, active, idle, ready, free, ok, operational, in service, on duty, online, yes"
)
OFF_THE_ROAD = _phrases(
    "unavailable, not available, inactive, maintenance, in maintenance, under maintenance, repair, "
    "in repair, workshop, out of service, off road, off the road, vor, broken, broken down, breakdown, "
    "retired, sold, off, day off, off duty, offline, on leave, leave, holiday, on holiday, vacation, absent, "
    "sick, off sick, no"
)
EXCHANGES = _phrases("exchange, swap")
PICKUPS = EXCHANGES | _phrases(
    "pickup, pick up, pickups, collection, collect, uplift, return, backhaul, inbound, in"
)
DELIVERIES = _phrases(
    "delivery, deliver, deliveries, dropoff, drop off, drop, linehaul, outbound, out, customer, stop, service"
)
# The highest comes first.
PRIORITY_LEVELS = {
    word: level
    for level, words in enumerate(
        (
            "lowest, very low",
            "low, economy, minor",
            "normal, standard, medium, regular, routine, med",
            "high, important, priority, express, vip",
            "very high, urgent, rush",
            "highest, critical, emergency",
        ),
        start=-2,
    )
    for word in _phrases(words)
}
PARTS_OF_THE_DAY = _phrases("am, pm, a m, p m, morning, afternoon, evening, night, early, late, first thing")
DEPOTS = _phrases("depot, warehouse, hub, base, yard, dc, distribution center, distribution centre, garage")
