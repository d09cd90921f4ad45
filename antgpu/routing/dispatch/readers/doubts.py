"""Columns that were not understood: which are only text for the drivers, and which may state a rule."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from antgpu.errors import InputError, Option
from antgpu.io.tabular.headers import columns_called
from antgpu.io.units import split_amount, unit_named
from antgpu.places import topics
from antgpu.places.cells import SWITCHES, could_hold, has_currency, is_amount, is_switch, phrase, sample_of
from antgpu.places.fields import FLEET_FIELDS, NAME, PRIORITY, SKILLS, TYPE, Quantity
from antgpu.places.headers import header_words, is_about, matches
from antgpu.places.statuses import FINISHED, OFF_THE_ROAD, PARTS_OF_THE_DAY, PICKUPS
from antgpu.places.times import date_in, duration, sets_no_limit, states_a_time
from antgpu.routing.dispatch.readers.columns import Sheet, qualified

_COORDINATE = r"-?\d{1,3}\.\d{3,}"
_COORDINATE_PAIR = re.compile(rf"\D{{0,8}}?{_COORDINATE}[,; ]+{_COORDINATE}\)?")
_FINE_DEGREES = re.compile(r"-?\d{1,3}[.,]\d{4,8}")
_HOUR = r"([01]?\d|2[0-4])(\.?[0-5]\d)?"
_BARE_TIMES = re.compile(rf"{_HOUR} ?(-|\u2013|to) ?{_HOUR}|[01]\d(00|15|30|45)")  # 9-5, or 0930
_WEEKDAY = re.compile(r"(?i)\b(mon|tues?|wed|thur?s?|fri)(s?day|nesday)?\b")
_LIST_MARKS = re.compile(r"[,;/|+&]")
BOTH_WAYS = ({"d", "c"}, {"d", "p"}, {"del", "col"}, {"del", "pu"})  # deliveries and collections, for short
SHARED_FREELY = (topics.NAMES, topics.NUMBERS, topics.ADDRESSES, topics.RECORDS)


class UnusedColumn(NamedTuple):
    """One that no field has taken."""

    header: str
    cells: Sequence[str]  # a sample of different ones, none of them blank
    is_fleet: bool

    @property
    def last_word(self) -> str:
        return " ".join(header_words(self.header)[-1:])

    @property
    def has_numbers(self) -> bool:
        return any(map(is_amount, self.cells))

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self.cells) > len(self.cells)


def _is_a_quantity(cell: str) -> bool:
    return states_a_time(cell) or bool(split_amount(cell)[1]) or duration(cell) is not None


def _is_text_for_people(column: UnusedColumn) -> bool:
    """`Window details` is, unless it holds nothing but windows."""
    header = column.header
    is_door_code = column.last_word == "code" and is_about(header, "access gate door")
    if is_door_code or is_about(header, topics.PHONES):
        return True
    if not is_about(column.last_word, topics.NOTES, topics.CONTACTS):
        return False
    is_status = all(phrase(cell) in FINISHED for cell in column.cells)
    names_a_rule = is_about(header, topics.RULES, topics.MEASURES)
    return not (is_status or (names_a_rule and all(map(_is_a_quantity, column.cells))))


def _says_nothing(column: UnusedColumn) -> bool:
    """No stop is chilled, say. But a no in the fleet may keep a vehicle at home."""
    is_harmless = not column.is_fleet or is_about(column.header, topics.RULES)
    return all(
        sets_no_limit(cell) or (is_harmless and SWITCHES.get(cell.casefold()) is False)
        for cell in column.cells
    )


def _is_about_money_or_papers(column: UnusedColumn) -> bool:
    """`Amount to collect` may be goods, but `Cash to collect` is not."""
    words = header_words(column.header)
    rest = " ".join(word for word in words if word not in topics.OWED.split())
    if column.is_fleet and "due" in words and all(map(date_in, column.cells)):
        return True
    if is_about(rest, topics.RULES) or (is_about(rest, "amount") and "collect" in words):
        return False
    return is_about(rest, topics.PRICES, topics.PAPERWORK) and not column.is_fleet


def _unit_in_header(column: UnusedColumn) -> bool:
    """A first word of one letter is no unit, nor is that of `Min order`."""
    words = header_words(column.header)
    if len(words) > 1 and (len(words[0]) == 1 or words[0] == "min"):
        words = words[1:]
    return any(map(unit_named, words)) or "kwh" in words


def _cause_in_field(sheet: Sheet, column: UnusedColumn) -> str:
    """Its header names a field, and none of its cells could be read as that."""
    for field, _, is_weak in matches(column.header, sheet.fields):
        if not (is_weak and all(map(has_currency, column.cells))) and field.quantity is not Quantity.TEXT:
            if could_hold(column.cells, field.quantity):
                return ""
            return f"it names the {field.name}, but {column.cells[0]!r:.40} is not {field.quantity.value}"
    return ""


def _cause_in_name(column: UnusedColumn, all_cells: Sequence[str]) -> str:
    header = column.header
    has_coordinates = column.has_numbers and is_about(header, topics.COORDINATES)
    if has_coordinates or any(map(_COORDINATE_PAIR.fullmatch, column.cells)):
        return "further coordinates"
    if header_words(header) == ["service", "address"]:
        return ""
    if header_words(header) in (["drop", "order"], ["stop", "order"], ["visit", "order"]):
        return "it may fix the order of the stops"
    if is_about(header, "priority rank urgency") and not column.is_fleet:
        return "it may be a priority, with the highest first, or a rank, with the lowest"
    names_a_measure = column.has_numbers and is_about(header, topics.MEASURES)
    if names_a_measure or is_about(header, topics.RULES, "" if column.is_fleet else topics.STOP_RULES):
        return "its name suggests a rule"
    filled = list(filter(None, all_cells))
    return "it may join stops" if is_about(header, "shipment pair") and len(set(filled)) < len(filled) else ""


def _cause_whatever_its_topic(column: UnusedColumn) -> str:
    phrases = set(map(phrase, column.cells))
    if column.is_fleet and phrases & (OFF_THE_ROAD - {"no"}):
        return "a status"
    is_finished = is_about(column.header, "state") and phrases & FINISHED
    if is_finished or (FINISHED & {*header_words(column.header)} and all(map(is_switch, column.cells))):
        return "a status"
    if any(map(states_a_time, column.cells)) and not is_about(column.header, topics.RECORDS):
        return "times"
    is_only_shown = is_about(column.header, "per distance", topics.ENGINES)
    has_amounts = _unit_in_header(column) and column.has_numbers
    return "amounts with a unit" if has_amounts and not is_only_shown else ""


def _has_known_topic(column: UnusedColumn) -> bool:
    """Its cells may then look like much else, as a house number looks like a length."""
    header = column.header
    if not column.is_fleet:
        is_topic = is_about(header, topics.PRICES, topics.RECORDS, topics.ADDRESSES)
        is_order_date = set(header_words(header)) == {"order", "date"}
        return is_topic or is_order_date or is_about(column.last_word, topics.NAMES, topics.NUMBERS)
    is_count = header_words(header)[:1] == ["number"]
    is_label = is_about(column.last_word, topics.NAMES, topics.NUMBERS, topics.ADDRESSES, "year make model")
    return is_about(header, topics.ENGINES) or (is_label and not is_count)


def _cause_in_cells(column: UnusedColumn) -> str:
    cells = column.cells
    phrases = set(map(phrase, cells))
    if phrases & PICKUPS or phrases in BOTH_WAYS:
        return "pickups"
    if phrases & FINISHED and not column.is_fleet:
        return "a status"
    if all(map(is_switch, cells)):
        return "yes and no"
    if phrases & PARTS_OF_THE_DAY or column.mostly(_BARE_TIMES.fullmatch):
        return "times"
    if column.is_fleet and column.mostly(_WEEKDAY.search):
        return "days of the week"
    if not column.is_fleet and len(set(filter(None, map(date_in, cells)))) > 1:
        return "several dates"
    if column.mostly(_is_a_quantity):
        return "amounts with a unit"
    if all(map(_FINE_DEGREES.fullmatch, cells)):
        return "perhaps further coordinates"
    return "numbers" if column.is_fleet and column.has_numbers else ""


def _items(cells: Sequence[str]) -> set[str]:
    """The words or phrases that cells list."""
    parts = (part.strip() for cell in cells for part in _LIST_MARKS.split(cell))
    return {phrase(it) for it in parts if not (is_amount(it) or is_switch(it) or sets_no_limit(it))} - {""}


def _cause_in_twin(column: UnusedColumn, twin: UnusedColumn) -> str:
    """Of the same header in the other table. One city for all, or two lists of ids, tie nothing together."""
    shares_cells = bool({*column.cells} & {*twin.cells})
    is_bare_id = all(is_about(word, topics.NUMBERS, "name") for word in header_words(column.header))
    is_uniform = len({*column.cells, *twin.cells}) == 1
    may_be_shared = is_about(column.header, *SHARED_FREELY, TYPE.name)
    is_free = may_be_shared and (is_bare_id or is_uniform or not shares_cells)
    return "" if is_free else "both tables have it"


def _cause_in_both(column: UnusedColumn, other: Sheet) -> str:
    is_cold = not column.is_fleet and any(is_about(cell, topics.COLD) for cell in column.cells)
    if is_cold and any(is_about(cell, topics.COLD, "dry ambient") for row in other.rows for cell in row):
        return "cold goods, which only some vehicles may carry"
    for at, header in enumerate(other.header):
        if at in other.ignored:
            continue
        twin = UnusedColumn(header, sample_of(other.cells(at)), not column.is_fleet)
        if header and header_words(header) == header_words(column.header):
            if cause := _cause_in_twin(column, twin):
                return cause
        elif shared := _items(column.cells) & _items(twin.cells):
            if at in other.columns_of(NAME) or (column.is_fleet and other.used.get(at) == "id"):
                if shared == _items(column.cells):
                    return "it names places" if column.is_fleet else "it names vehicles"
            elif (
                at in (*other.others(), *other.columns_of(SKILLS))
                and not _is_text_for_people(twin)
                and not _is_a_label(column, twin)
            ):
                return f"{header!r} of {other.title} has {min(shared)!r} too"
    return ""


def _is_a_label(*columns: UnusedColumn) -> bool:
    return all(is_about(column.header, topics.NAMES, topics.ADDRESSES) for column in columns)


def _cause_of_doubt(sheet: Sheet, at: int, other: Sheet | None) -> str:
    column = UnusedColumn(sheet.header[at], sample_of(sheet.cells(at)), sheet.fields is FLEET_FIELDS)
    if at in sheet.columns_of(PRIORITY, NAME) or _is_text_for_people(column) or _says_nothing(column):
        return ""
    if at in sheet.columns_of(SKILLS) and not all(map(is_switch, column.cells)):
        # What no stop asks for changes nothing.
        return "" if column.is_fleet else "it asks for skills, and no fleet lists any"
    if _is_about_money_or_papers(column) and not _cause_whatever_its_topic(column):
        return ""
    return (
        _cause_in_field(sheet, column)
        or _cause_in_name(column, sheet.cells(at))
        or (_cause_in_both(column, other) if other else "")
        or _cause_whatever_its_topic(column)
        or ("" if _has_known_topic(column) else _cause_in_cells(column))
    )


def _doubts(sheet: Sheet, other: Sheet | None) -> Iterator[tuple[str, str]]:
    """Each with the name by which an option would mean it, and no column that the other table has used."""
    judged = {it: _cause_of_doubt(sheet, it, other) for it in sheet.others() if it not in sheet.ignored}
    for column, cause in sorted((judged | sheet.doubts).items()):
        header = sheet.header[column]
        is_used_there = other and not other.used.keys().isdisjoint(columns_called(other.header, header))
        if cause:
            name = qualified(header, sheet.title) if is_used_there else header
            yield name, f"{header or column + 1!r} of {sheet.title} ({cause})"


def refuse_doubts(stops: Sheet, fleet: Sheet | None, other_doubt: Sequence[str | Option]) -> None:
    """One message for all. `other_doubt` concerns no one column, and may be empty."""
    if doubts := [*_doubts(stops, fleet), *(_doubts(fleet, stops) if fleet else ())]:
        first = doubts[0][0]
        opening = "a column may state a rule" if len(doubts) == 1 else "some columns may state rules"
        raise InputError(
            f"{opening} that the plan would not keep: {', '.join(text for _, text in doubts)}. Say what "
            "one means with ",
            Option("column", f"{first}=FIELD"),
            ", or plan without its rule with ",
            Option("ignore", first),
            *((". Also, ", *other_doubt) if other_doubt else ()),
        )
    if other_doubt:
        raise InputError(*other_doubt)
