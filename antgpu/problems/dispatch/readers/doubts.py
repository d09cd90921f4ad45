"""Columns that were not understood: which are only text for the drivers, and which may state a rule."""

import re
from collections.abc import Collection, Iterator, Sequence

from antgpu.errors import InputError, Option
from antgpu.io.tabular.numbers import is_number
from antgpu.io.units import split_amount, unit_named
from antgpu.places import topics
from antgpu.places.cells import SWITCHES, is_amount, is_switch, phrase, sample_of
from antgpu.places.fields import FLEET_FIELDS, NAME, PRIORITY, TYPE
from antgpu.places.headers import header_words, is_about
from antgpu.places.statuses import FINISHED, OFF_THE_ROAD, PICKUPS
from antgpu.places.times import date_in, duration, sets_no_limit, states_a_time
from antgpu.problems.dispatch.readers.columns import Sheet

_COORDINATE = r"-?\d{1,3}\.\d{3,}"
_COORDINATE_PAIR = re.compile(rf"\D{{0,8}}?{_COORDINATE}[,; ]+{_COORDINATE}\)?")
_FINE_DEGREES = re.compile(r"-?\d{1,3}[.,]\d{4,8}")
SHARED_FREELY = (topics.NAMES, topics.NUMBERS, topics.ADDRESSES, topics.RECORDS)


def _is_text_for_people(header: str, cells: Sequence[str]) -> bool:
    last = " ".join(header_words(header)[-1:])
    is_door_code = last == "code" and is_about(header, "access gate door entry")
    is_prose = is_about(last, topics.NOTES, topics.CONTACTS) or is_about(header, topics.PHONES)
    return is_door_code or (is_prose and not (len(cells) > 0 and all(phrase(it) in FINISHED for it in cells)))


def _says_nothing(cells: Sequence[str]) -> bool:
    return all(SWITCHES.get(cell.casefold()) is False or sets_no_limit(cell) for cell in cells)


def _names_a_unit(header: str) -> bool:
    words = header_words(header)
    return any(unit_named(word) for word in words[1:] or words) or "kwh" in words


def _cause_in_name(sheet: Sheet, column: int, cells: Sequence[str]) -> str:
    header = sheet.header[column]
    is_fleet = sheet.fields is FLEET_FIELDS
    has_numbers = any(map(is_amount, cells))
    if (has_numbers and is_about(header, topics.COORDINATES)) or any(map(_COORDINATE_PAIR.fullmatch, cells)):
        return "further coordinates"
    if is_about(header, topics.RULES, "" if is_fleet else topics.STOP_RULES):
        return "its name suggests a rule"
    if has_numbers and is_about(header, topics.MEASURES):
        return "its name suggests a rule"
    if is_about(header, "shipment pair") and len(
        set(filled := list(filter(None, sheet.cells(column))))
    ) < len(filled):
        return "it may join stops"
    return ""


def _cause_in_cells(header: str, cells: Sequence[str], is_fleet: bool) -> str:
    phrases = set(map(phrase, cells))
    if phrases & PICKUPS:
        return "pickups"
    if phrases & (OFF_THE_ROAD - {"no"} if is_fleet else FINISHED):
        return "a status"
    if all(map(is_switch, cells)):
        return "yes and no"
    if any(map(states_a_time, cells)):
        return "times"
    if len(set(filter(None, map(date_in, cells)))) > 1 and not is_fleet:
        return "several dates"
    has_units = [split_amount(cell)[1] or (duration(cell) is not None) for cell in cells]
    if 2 * sum(map(bool, has_units)) > len(cells) or (_names_a_unit(header) and any(map(is_number, cells))):
        return "amounts with a unit"
    if all(map(_FINE_DEGREES.fullmatch, cells)):
        return "perhaps further coordinates"
    return "numbers" if is_fleet and any(map(is_amount, cells)) else ""


def _has_known_topic(header: str, cells: Sequence[str], is_fleet: bool) -> bool:
    """Its cells may then look like anything, as a house number looks like a length."""
    if is_fleet:
        last = " ".join(header_words(header)[-1:])
        is_count = header_words(header)[:1] == ["number"]
        return is_about(header, topics.ENGINES) or (
            not is_count and is_about(last, topics.NAMES, topics.NUMBERS, topics.ADDRESSES, "year make model")
        )
    is_status = is_about(header, "state") and bool(set(map(phrase, cells)) & FINISHED)
    if is_about(header, topics.PRICES, topics.RECORDS, topics.ADDRESSES):
        return not is_status
    return is_about(" ".join(header_words(header)[-1:]), topics.NAMES, topics.NUMBERS)


def _cause_in_both(sheet: Sheet, column: int, cells: Sequence[str], other: Sheet) -> str:
    header = sheet.header[column]
    twins = [at for at, name in enumerate(other.header) if header_words(name) == header_words(header)]
    shares_cells = any(set(cells) & set(other.cells(twin)) for twin in twins)
    is_free = is_about(header, *SHARED_FREELY) or (is_about(header, TYPE.name) and not shares_cells)
    if header and twins and not is_free and not other.ignored.issuperset(twins):
        return "both tables have it"
    vehicles = {cell for it in other.columns_of(NAME) for cell in other.cells(it) if not is_number(cell)}
    return "it names vehicles" if vehicles.issuperset(cells) else ""


def _cause_of_doubt(sheet: Sheet, column: int, other: Sheet | None) -> str:
    header = sheet.header[column]
    cells = sample_of(sheet.cells(column))
    is_fleet = sheet.fields is FLEET_FIELDS
    if column in sheet.columns_of(PRIORITY, NAME):
        return ""
    if _is_text_for_people(header, cells) or _says_nothing(cells):
        return ""
    if cause := _cause_in_name(sheet, column, cells) or (
        other and _cause_in_both(sheet, column, cells, other)
    ):
        return cause
    return "" if _has_known_topic(header, cells, is_fleet) else _cause_in_cells(header, cells, is_fleet)


def _doubts(sheet: Sheet, other: Sheet | None) -> Iterator[tuple[str, str]]:
    judged = {it: _cause_of_doubt(sheet, it, other) for it in sheet.others() if it not in sheet.ignored}
    for column, cause in sorted((judged | sheet.doubts).items()):
        if cause:
            yield sheet.header[column], f"{sheet.header[column] or column + 1!r} of {sheet.title} ({cause})"


def refuse_doubts(stops: Sheet, fleet: Sheet | None, others: Collection[tuple[str | Option, ...]]) -> None:
    """One message for all. `others` are doubts that concern no one column."""
    doubts = [*_doubts(stops, fleet), *(_doubts(fleet, stops) if fleet else ())]
    sentences = list(others)
    if doubts:
        first = doubts[0][0]
        opening = "a column may state a rule" if len(doubts) == 1 else "some columns may state rules"
        sentences.insert(
            0,
            (
                f"{opening} that the plan would not keep: {', '.join(text for _, text in doubts)}. Say what "
                "one means with ",
                Option("column", f"{first}=FIELD"),
                ", or plan without its rule with ",
                Option("ignore", first),
            ),
        )
    if sentences:
        parts = [part for sentence in sentences for part in (". Also, ", *sentence)]
        raise InputError(*parts[1:])
