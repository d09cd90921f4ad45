"""What a driver is told: a *sheet* for each route, with a *card* for each visit."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from antgpu.places import fields, topics
from antgpu.places.headers import header_words, is_about
from antgpu.places.readers.places_table import coordinate_columns, id_column
from antgpu.routing.dispatch.links import Phone, directions_to, phones_in
from antgpu.routing.dispatch.orders import InputNotes
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.dispatch.routes import VehicleRoute
from antgpu.routing.dispatch.vehicles import Visit
from antgpu.routing.dispatch.wording import Wording
from antgpu.text import counted, listed, printable

START, RELOAD, END = "Start", "Reload", "End"
# These fields are read, and a driver needs them as they are written too.
SHOWN_FIELDS = tuple(it.name for it in (fields.PRIORITY, fields.RANK, fields.SKILLS, fields.SHIPMENT))
OTHER_ADDRESSES = "billing bill invoice sender pickup origin return depot warehouse seller id"
CUSTOMER_WORDS = "name customer client company recipient consignee"
DEGREE_DECIMALS = 6  # a tenth of a metre

# They are also found inside a word, as in `grossmargin`.
_FIRMS_MONEY = re.compile(
    r"cost|profit|margin|mark ?up|cogs|commission|revenue|earning|expense|payout|salary|\bwages?\b"
    r"|\b(purchase|buy|buying|wholesale|landed|our) ?(price|value|rate)|\bgp\b"
)
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")  # phones put them round a copied number


class Role(Enum):
    """What a card does with a column."""

    READ = auto()  # the plan has read it, and the card says the same in its own way
    WITHHELD = auto()
    CUSTOMER = auto()
    ADDRESS = auto()
    PHONE = auto()
    NOTE = auto()
    DETAIL = auto()


class Cell(NamedTuple):
    header: str
    text: str


class Card(NamedTuple):
    place: int
    turn: str  # the stop's number, as in routes.csv, or `START`, `RELOAD` or `END`
    name: str
    customer: str
    time: str
    pauses: list[str]
    window: str
    leg: str
    loads: list[str]  # to unload; at a depot, to load
    pickups: list[str]
    breaks: list[str]  # on the way here, or on arriving
    is_past: bool
    address: str
    notes: list[Cell]
    details: list[Cell]
    phones: list[Phone]
    directions: str

    @property
    def is_stop(self) -> bool:
        return self.turn not in (START, RELOAD, END)


class RouteSheet(NamedTuple):
    number: int
    name: str
    outline: str
    cautions: list[str]
    cards: list[Card]

    def has(self, field: str) -> bool:
        """Whether any card fills it."""
        return any(getattr(card, field) for card in self.cards)


def on_one_line(text: object) -> str:
    return printable(" ".join(_DIRECTION_MARKS.sub("", str(text)).split()))


def role_of(header: str) -> Role:
    """Of a column that the plan has not read."""
    words = header_words(header)
    if _FIRMS_MONEY.search(" ".join(words)):
        return Role.WITHHELD
    if is_about(" ".join(words[-1:]), topics.NOTES):
        return Role.NOTE
    if is_about(header, topics.PHONES, "contact"):
        return Role.PHONE
    if words and set(words) <= set(CUSTOMER_WORDS.split()):
        return Role.CUSTOMER
    is_address = is_about(header, topics.ADDRESSES) and not is_about(header, topics.CONTACTS, OTHER_ADDRESSES)
    return Role.ADDRESS if is_address else Role.DETAIL


def _is_read(header: str, notes: InputNotes) -> bool:
    """The fleet may have used a column of the same name as one that the stops have copied."""
    return (
        header not in notes.copied
        and header in notes.used
        and not notes.used[header].startswith(SHOWN_FIELDS)
    )


class RouteSheets:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.wording = Wording(plan.orders)
        places = plan.orders.places
        self._latlon = places.latlon
        self._id_column = id_column(places)
        own = {self._id_column, *coordinate_columns(places.columns)}
        self._roles = [
            Role.READ if column in own or _is_read(header, plan.orders.notes) else role_of(header)
            for column, header in enumerate(places.columns)
        ]
        if self._id_column is not None and role_of(places.columns[self._id_column]) is Role.ADDRESS:
            self._roles[self._id_column] = Role.ADDRESS

    @property
    def withheld(self) -> list[str]:
        """The headers of the columns that no driver sees."""
        columns = zip(self._plan.orders.places.columns, self._roles, strict=True)
        return [header for header, role in columns if role is Role.WITHHELD]

    def _cells(self, place: int, *roles: Role) -> list[Cell]:
        places = self._plan.orders.places
        cells = zip(places.columns, places.rows[place] if places.rows else (), self._roles, strict=False)
        return [Cell(header, on_one_line(text)) for header, text, role in cells if role in roles and text]

    def _directions(self, place: int, address: str) -> str:
        destination = address
        if self._latlon is not None:
            latitude, longitude = self._latlon[place].tolist()
            longitude = (longitude + 180) % 360 - 180
            destination = f"{latitude:.{DEGREE_DECIMALS}f},{longitude:.{DEGREE_DECIMALS}f}"
        network = self._plan.orders.places.network
        return destination and directions_to(destination, network.travel if network else None)

    def _pauses(self, **durations: float) -> list[str]:
        texts = {verb: self.wording.duration(time) for verb, time in durations.items()}
        return [f"{verb} {text}" for verb, text in texts.items() if text]

    def _break(self, visit: Visit, start: float, end: float) -> str:
        where = (
            "on the way" if start < visit.arrival else "on arriving" if start < visit.start else "afterwards"
        )
        return f"Break {self.wording.time(start)}\u2013{self.wording.time(end)}, {where}"

    def _card(self, route: VehicleRoute, turn: int) -> Card:
        orders = self._plan.orders
        wording = self.wording
        visit = route.visits[turn]
        place = visit.place
        name = on_one_line(orders.places.ids[place])
        address = ", ".join(cell.text for cell in self._cells(place, Role.ADDRESS))
        unloaded, collected = orders.exchange_at(place)
        action = self._plan.action(route, turn)
        card = Card(
            place=place,
            turn=str(turn),
            name=name,
            customer=", ".join(cell.text for cell in self._cells(place, Role.CUSTOMER) if cell.text != name),
            time=wording.time(visit.arrival),
            pauses=self._pauses(wait=visit.wait, stay=float(orders.service[place])),
            window=wording.window(place),
            leg=wording.length(visit.leg),
            loads=wording.loads(unloaded),
            pickups=wording.loads(collected) or ["the goods"] * (action == "pickup"),
            breaks=[self._break(visit, *pause) for pause in visit.breaks],
            is_past=self._plan.is_past(route, turn),
            address="" if address == name else address,
            notes=self._cells(place, Role.NOTE),
            details=self._cells(place, Role.PHONE, Role.DETAIL),
            phones=[phone for cell in self._cells(place, Role.PHONE) for phone in phones_in(cell.text)],
            directions=self._directions(place, address),
        )
        if turn == 0:
            loading = wording.duration(orders.loading_at(place))
            pauses = [f"after {loading} of loading"] if loading else []
            loads = wording.loads(visit.on_board)
            return card._replace(turn=START, pauses=pauses, window="", leg="", loads=loads, pickups=[])
        if action == "reload":
            pauses = [f"leave at {wording.time(visit.departure)}"] * wording.has_times
            loads = wording.loads(visit.on_board)
            return card._replace(
                turn=RELOAD, pauses=pauses, window="", loads=loads, pickups=[], notes=[], details=[]
            )
        if action == "end":
            return card._replace(
                turn=END, pauses=[], window="", loads=[], pickups=[], notes=[], details=[], phones=[]
            )
        return card

    def _outline(self, route: VehicleRoute) -> str:
        wording = self.wording
        parts = [
            counted(len(route.stops), "stop"),
            counted(len(route.trips), "trip") * bool(route.trips[1:]),
            wording.length(route.length),
        ]
        leaves, is_done = (route.visits[at].departure for at in (0, -1))
        if wording.time(is_done) and self._plan.orders.is_clock and not wording.has_times_of_day:
            parts.append(wording.duration(is_done - leaves))
        elif wording.time(is_done):
            parts.append(f"{wording.time(leaves)} to {wording.time(is_done)}")
        return ", ".join(filter(None, parts))

    def _breakdown(self, route: VehicleRoute) -> Iterator[str]:
        orders = self._plan.orders
        for vehicle in orders.fleet:
            if (own := vehicle.under_way) and own.is_off_the_road and orders.name_of(vehicle) == route.name:
                goods = listed([orders.places.ids[stop] for stop in own.goods])
                yield "Off the road" + f", with the goods for {goods} on board" * bool(own.goods)

    def sheet(self, number: int, route: VehicleRoute) -> RouteSheet:
        cautions = [it.message for it in self._plan.violations if it.route == number]
        cautions += self._breakdown(route)
        cards = [self._card(route, turn) for turn in range(len(route.visits))]
        return RouteSheet(number, on_one_line(route.name), self._outline(route), cautions, cards)
