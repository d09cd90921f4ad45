"""The *fields* that a column may hold, each declared once. Reading, messages and the docs' tables follow.

A header names a field if it has all the words of one of its `names`, in any order, and otherwise only
words that may stand `around` it, fillers and a unit.
"""

from enum import Enum
from typing import NamedTuple

from antgpu.io.units import Dimension, spellings_of


class Quantity(Enum):
    """Each value is how the docs say that it is written."""

    LOAD = "a load"
    TIME_OF_DAY = "a time of day"
    TIME_RANGE = "a range of times"
    DURATION = "a duration"
    LENGTH = "a length"
    SPEED = "a speed"
    MONEY = "money"
    MONEY_PER_LENGTH = "money for a length"
    COUNT = "a whole number"
    SWITCH = "yes or no"
    DATE = "a date"
    COORDINATE = "a coordinate"
    TEXT = "text"


DIMENSIONS: dict[Quantity, tuple[Dimension, ...]] = {
    Quantity.LOAD: ("mass", "volume"),
    Quantity.TIME_OF_DAY: ("time",),
    Quantity.TIME_RANGE: ("time",),
    Quantity.DURATION: ("time",),
    Quantity.LENGTH: ("length",),
    Quantity.MONEY_PER_LENGTH: ("length",),
    Quantity.SPEED: ("speed",),
    Quantity.COORDINATE: ("length",),
}


class Field(NamedTuple):
    name: str  # as the docs and `--column` call it
    meaning: str
    quantity: Quantity
    names: str  # further ones, parted by commas
    around: str = ""
    weak_names: str = ""  # which count only if no other column holds the field


# A header's words are spelled out in this way first.
SYNONYMS = {
    "maximum": "max",
    "qty": "quantity",
    "wt": "weight",
    "wgt": "weight",
    "weights": "weight",
    "vol": "volume",
    "dist": "distance",
    "cap": "capacity",
    "capacities": "capacity",
    "svc": "service",
    "dur": "duration",
    "est": "estimated",
    "avg": "average",
    "num": "number",
    "no": "number",
    "nr": "number",
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "long": "longitude",
    "demands": "demand",
    "loads": "load",
    "costs": "cost",
    "times": "time",
    "windows": "window",
    "tw": "window",
    "labor": "labour",
    "opens": "open",
    "opening": "open",
    "closes": "close",
    "closing": "close",
    "starts": "start",
    "starting": "start",
    "ends": "end",
    "ending": "end",
    "working": "work",
    "cust": "customer",
    "veh": "vehicle",
    "dest": "destination",
    "avail": "available",
    "canceled": "cancelled",
    "appt": "appointment",
    "finishes": "finish",
    "tech": "technician",
    "lorry": "truck",
}
FILLERS = "of in the at for is total estimated expected planned average approx"


def _units(dimension: Dimension) -> str:
    return ", ".join(spellings_of(dimension))


PIECES = "parcels packages boxes crates cases items pieces pcs units cartons bags totes cages kegs passengers"
PIECE = "parcel package box crate case item piece carton pallet"
_PIECES = ", ".join(
    [*PIECES.split(), *(f"{it} count, {it} quantity" for it in PIECE.split() if it != "pallet")]
)
_ORDER = "order delivery customer client stop job task visit shipment drop dropoff location node site store"
_LOAD = f"{_ORDER} demand load quantity cargo goods size required gross net number n amount parts ordered"
_CLOCK = "time hh mm ss hhmm 24 h 1"
_WINDOW = (
    f"{_ORDER} {_CLOCK} window slot preferred requested promised booked appointment service arrival deliver "
    "available 2 3 4 first second third"
)
_JOB = f"{_ORDER} time duration length required per service"
_VEHICLE = "vehicle van truck car fleet driver rider courier technician"
_CAPACITY = f"{_VEHICLE} capacity max limit load payload cargo carrying number"
_SHIFT = f"{_VEHICLE} {_CLOCK} shift work available availability window route day operating duty"
_MOST = f"{_VEHICLE} route trip tour travel daily day per allowed"
_CURRENCIES = "usd eur euro gbp inr rs aud cad chf brl idr vnd"
_MONEY = f"{_VEHICLE} {_CURRENCIES}"
_PLACE = "coord coordinate location position gps deg degrees"
AROUND_A_COORDINATE = f"{_ORDER} {_PLACE} address destination pickup origin decimal geo"
_START = f"{_VEHICLE} {_PLACE} start depot home base origin current initial garage warehouse"

WEIGHT = Field("weight", "A load", Quantity.LOAD, f"mass, {_units('mass')}", f"{_LOAD} package parcel")
VOLUME = Field("volume", "A load", Quantity.LOAD, f"cube, {_units('volume')}", f"{_LOAD} package parcel")
PALLETS = Field("pallets", "A load", Quantity.LOAD, "pallet, pallet count", f"{_LOAD} spaces")
DEMAND = Field(
    "demand",
    "Any other load",
    Quantity.LOAD,
    f"load, quantity, {_PIECES}",
    _LOAD,
    weak_names="amount, delivery, deliveries, size",
)
LOADS = (WEIGHT, VOLUME, PALLETS, DEMAND)
READY = Field(
    "ready",
    "The earliest start of service",
    Quantity.TIME_OF_DAY,
    "open, earliest, from, start, early, begin, after, not before, open from, ready from",
    f"{_WINDOW} start date",
)
DUE = Field(
    "due",
    "The latest start of service",
    Quantity.TIME_OF_DAY,
    "close, latest, deadline, to, end, late, until, till, before, by, not after, open until, open to",
    f"{_WINDOW} end start date by",
)
WINDOW = Field(
    "window",
    "Both, as `9:00-12:30`; or several windows",
    Quantity.TIME_RANGE,
    "slot, open hours, hours, time, appointment, availability, between, receiving",
    f"{_WINDOW} range business receiving operating",
)
SERVICE = Field(
    "service",
    "How long a stop takes. At a depot, the loading",
    Quantity.DURATION,
    "duration, on site, dwell, unload, unloading, handling, labour, work, processing, onsite, installation, "
    "stop time, visit time, job time, task time, job length, visit length, drop time, dropoff duration",
    _JOB,
    weak_names="hours, hrs, minutes, mins",
)
STATUS = Field(
    "status", "A stop that is done or cancelled is left out", Quantity.TEXT, "", f"{_ORDER} current package"
)
DONE = Field(
    "done", "Yes leaves it out", Quantity.SWITCH, "delivered, completed, complete, cancelled, skip", _ORDER
)
ACTIVE = Field("active", "No leaves it out", Quantity.SWITCH, "include, enabled", _ORDER)
DATE = Field(
    "date",
    "The day of delivery",
    Quantity.DATE,
    "day, weekday, order due date",
    "delivery due service visit job scheduled requested route run dispatch ship week",
)
PRIORITY = Field(
    "priority",
    "Who is served first if the fleet is short: the highest number",
    Quantity.TEXT,
    "vip, urgent, urgency, importance",
    f"{_ORDER} level high flag score class rank",
)
RANK = Field("rank", "The same, with the lowest number first", Quantity.COUNT, "", f"{_ORDER} priority")
PRIZE = Field(
    "prize",
    "What it costs to leave it out. Blank or 0: it must be served",
    Quantity.MONEY,
    "drop penalty, skip penalty, skip cost, unserved penalty",
    f"{_ORDER} {_CURRENCIES} optional",
)
OPTIONAL = Field("optional", "No makes its prize count for nothing", Quantity.SWITCH, "", _ORDER)
PICKUP = Field(
    "pickup",
    "A load that is taken on there, and brought to the depot",
    Quantity.LOAD,
    "pickups, pick up, empties, returns, return, collect, collection, backhaul, uplift, empties collect",
    f"to load quantity demand cargo goods size weight volume pallets pallet {PIECES}",
)
PICKUP_MARK = Field(
    "is pickup", "Yes: its load is taken on, not delivered", Quantity.SWITCH, "pickup, collection", "flag"
)
SHIPMENT = Field(
    "shipment", "Joins a pickup to its delivery", Quantity.TEXT, "pair", "id number ref reference"
)
RELEASE = Field(
    "release",
    "When its goods are ready at the depot",
    Quantity.TIME_OF_DAY,
    "released, goods ready, ready depot, ready warehouse, available depot",
    f"{_ORDER} {_CLOCK} goods from",
)
SKILLS = Field(
    "skills",
    "A list. A vehicle needs all of a stop's",
    Quantity.TEXT,
    "skill, requires, needs, requirements, equipment, qualifications, certifications, capabilities",
    f"{_VEHICLE} {_ORDER} required req needed set",
)
VEHICLE = Field(
    "vehicle",
    "Only this one may serve it, or one of this list",
    Quantity.TEXT,
    "van, truck, driver, technician, engineer, vehicles",
    "only assigned allowed locked fixed required id name type",
)
DEPOT_MARK = Field("depot", "Yes marks a depot", Quantity.SWITCH, "warehouse, hub", "flag")
TYPE = Field(
    "type",
    "`depot` marks a depot, and `pickup` a load that is taken on",
    Quantity.TEXT,
    "kind, role, action, activity",
    "stop location node point place job task visit",
)
DEPOT_LATITUDE = Field(
    "depot lat",
    "The depot's position, if it has no row",
    Quantity.COORDINATE,
    "hub latitude, warehouse latitude",
)
DEPOT_LONGITUDE = Field("depot lon", "Likewise", Quantity.COORDINATE, "hub longitude, warehouse longitude")
STOP_FIELDS = (
    *LOADS,
    DATE,
    READY,
    DUE,
    WINDOW,
    SERVICE,
    STATUS,
    DONE,
    ACTIVE,
    PRIORITY,
    RANK,
    PRIZE,
    OPTIONAL,
    PICKUP,
    PICKUP_MARK,
    SHIPMENT,
    RELEASE,
    SKILLS,
    VEHICLE,
    DEPOT_MARK,
    TYPE,
    DEPOT_LATITUDE,
    DEPOT_LONGITUDE,
)

NAME = Field(
    "name",
    "What to call it",
    Quantity.TEXT,
    "id, vehicle, van, truck, plate, registration, reg, vehicle number, truck number, van number",
    f"{_VEHICLE} name id number license licence code label",
    weak_names="number, driver, rider, technician, type, kind, vehicle type, truck type",
)
AVAILABLE = Field(
    "available",
    "No keeps it at home",
    Quantity.SWITCH,
    "active, availability, enabled, service",
    f"{_VEHICLE} today",
)
COUNT = Field(
    "count",
    "How many there are",
    Quantity.COUNT,
    "quantity, vehicles, trucks, vans, available, fleet size",
    f"{_VEHICLE} number n available max",
)
CONDITION = Field(
    "status", "One that is off the road stays at home", Quantity.TEXT, "availability", f"{_VEHICLE} current"
)
MOST_WEIGHT = Field(
    "max weight", "What it holds", Quantity.LOAD, f"weight, mass, {_units('mass')}", _CAPACITY
)
MOST_VOLUME = Field("max volume", "Likewise", Quantity.LOAD, f"volume, cube, {_units('volume')}", _CAPACITY)
MOST_PALLETS = Field("max pallets", "Likewise", Quantity.LOAD, "pallets, pallet", f"{_CAPACITY} spaces")
CAPACITY = Field(
    "capacity",
    "Likewise, of the one load or of `demand`",
    Quantity.LOAD,
    f"payload, load, demand, seats, max quantity, {', '.join(PIECES.split())}",
    f"{_CAPACITY} {PIECE} quantity",
)
CAPACITIES = (MOST_WEIGHT, MOST_VOLUME, MOST_PALLETS, CAPACITY)
DEPOT = Field(
    "depot",
    "The id of the place where it starts",
    Quantity.TEXT,
    "base, home, warehouse, hub, start location, start node, start point",
    f"{_VEHICLE} start home assigned id name location address",
    weak_names="start, start from, start address",
)
END_DEPOT = Field(
    "end depot",
    "Where it ends, if not there",
    Quantity.TEXT,
    "end base, finish depot, return depot, end location, end node, end point",
    f"{_VEHICLE} id name",
    weak_names="end, finish, end address",
)
START_LATITUDE = Field(
    "start lat", "Where it starts, if not at a row of the stops", Quantity.COORDINATE, "latitude, y", _START
)
START_LONGITUDE = Field("start lon", "Likewise", Quantity.COORDINATE, "longitude, x", _START)
END_LATITUDE = Field("end lat", "Where it ends", Quantity.COORDINATE, "end y", f"{_PLACE} depot")
END_LONGITUDE = Field("end lon", "Likewise", Quantity.COORDINATE, "end x", f"{_PLACE} depot")
RETURNS = Field(
    "returns",
    "No ends its route at the last stop",
    Quantity.SWITCH,
    "return, round trip, closed",
    "to depot home base must",
)
OPEN_END = Field("open route", "The reverse", Quantity.SWITCH, "open")
FIXED_COST = Field(
    "fixed cost",
    "Paid if it is used",
    Quantity.MONEY,
    "startup cost, day rate, fixed, cost per day, daily cost, daily rate, day cost, setup cost, "
    "start up cost, base cost, activation cost, usage cost, dispatch cost, rental cost, cost per trip, "
    "cost per route, standing charge",
    f"{_MONEY} per day trip route use",
)
DISTANCE_COST = Field(
    "cost per km",
    "Paid for each unit of length",
    Quantity.MONEY_PER_LENGTH,
    "cost per mile, variable cost, distance cost, unit cost, per km, per mile, per mi, per m, per meter, "
    "per metre, per kilometer, per kilometre, km cost, km rate, mile cost, mile rate, mileage rate",
    f"{_MONEY} per unit rate price cost variable fuel running operating travel transport",
)
MOST_DISTANCE = Field(
    "max distance",
    "Its longest route",
    Quantity.LENGTH,
    "range, distance limit, max km, max miles, max length, longest distance, longest route, km limit",
    f"{_MOST} max battery driving",
)
SHIFT = Field(
    "shift", "Its working hours, as `8:00-17:00`", Quantity.TIME_RANGE, "hours, window, availability", _SHIFT
)
MOST_DURATION = Field(
    "max duration",
    "Its longest shift: loading, driving, waiting and service",
    Quantity.DURATION,
    "max shift, max hours, shift length, max time, max hrs, max minutes, max work, shift duration, "
    "longest shift, duration limit, time limit, shift, work hours, hours, work time, work minutes, "
    "available time",
    f"{_MOST} shift work time duration length limit available duty",
)
SHIFT_START = Field(
    "shift start",
    "When it may leave",
    Quantity.TIME_OF_DAY,
    "start, from, earliest, early, open, departure, begin, ready, clock in",
    f"{_SHIFT} earliest",
)
SHIFT_END = Field(
    "shift end",
    "When it must be done",
    Quantity.TIME_OF_DAY,
    "end, until, to, latest, late, close, finish, till, latest return, return by, clock out",
    f"{_SHIFT} latest",
)
SPEED = Field("speed", "Its own", Quantity.SPEED, _units("speed"), f"{_VEHICLE} speed travel")
HOURLY_COST = Field(
    "cost per hour",
    "Paid for its whole shift",
    Quantity.MONEY,
    "per hour, per h, per hr, hourly, hour cost, hour rate",
    f"{_MONEY} cost rate wage pay labour",
)
MOST_STOPS = Field(
    "max stops",
    "Over all its trips",
    Quantity.COUNT,
    "max jobs, max tasks, max drops, max visits, max deliveries, max orders, stop limit",
    f"{_VEHICLE} route daily day per allowed number",
)
TRIPS = Field(
    "trips",
    "The most trips from the depot (1)",
    Quantity.COUNT,
    "runs, rounds",
    f"{_VEHICLE} max daily day per allowed number",
)
RELOAD_TIME = Field(
    "reload time",
    "Between two trips. If blank, the depot's loading",
    Quantity.DURATION,
    "reload, reloading, turnaround",
    "time duration depot",
)
_BREAK = f"{_VEHICLE} break lunch rest meal"
BREAK = Field(
    "break", "The length of a rest", Quantity.DURATION, "lunch, rest", f"{_BREAK} time duration length"
)
BREAK_WINDOW = Field(
    "break window",
    "Within which the whole break lies",
    Quantity.TIME_RANGE,
    "lunch window, rest window, break between, lunch between",
    f"{_BREAK} time",
    weak_names="break, lunch, lunch break, break time, lunch time",
)
BREAK_START = Field(
    "break start",
    "The start of that window",
    Quantity.TIME_OF_DAY,
    "lunch start, break from, lunch from, break earliest",
    f"{_BREAK} time window",
)
BREAK_END = Field(
    "break end",
    "Its end",
    Quantity.TIME_OF_DAY,
    "lunch end, break to, lunch to, break until",
    f"{_BREAK} time window",
)
BREAK_AFTER = Field(
    "break after",
    "Or else the most work between two breaks",
    Quantity.DURATION,
    "rest after, break every",
    f"{_BREAK} work",
)
FLEET_FIELDS = (
    NAME,
    AVAILABLE,
    COUNT,
    CONDITION,
    *CAPACITIES,
    DEPOT,
    END_DEPOT,
    START_LATITUDE,
    START_LONGITUDE,
    END_LATITUDE,
    END_LONGITUDE,
    RETURNS,
    OPEN_END,
    FIXED_COST,
    DISTANCE_COST,
    MOST_DISTANCE,
    SHIFT,
    MOST_DURATION,
    SHIFT_START,
    SHIFT_END,
    SPEED,
    HOURLY_COST,
    MOST_STOPS,
    TRIPS,
    RELOAD_TIME,
    BREAK,
    BREAK_WINDOW,
    BREAK_START,
    BREAK_END,
    BREAK_AFTER,
    SKILLS,
)
# They look like a field, but say something else.
FALSE_FRIENDS = "vehicle weight, truck weight, van weight, vehicle length"
