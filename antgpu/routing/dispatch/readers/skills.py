"""Which vehicles may serve a stop: by their skills, or by their names."""

import re
from collections.abc import Iterator
from dataclasses import replace

from antgpu.places import fields
from antgpu.places.cells import is_switch, phrase
from antgpu.places.headers import header_words, is_about
from antgpu.places.times import sets_no_limit
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.vehicles import TIE

_LIST_MARKS = re.compile(r"[,;/|+&\n]")
AROUND_A_SKILL = {"is", "has", "needs", "need", "requires", "require", "required", "can", "with", "only"}
DRIVER_WORDS = "driver technician engineer rider courier crew name id type"

Skills = list[set[str]]  # for each row


def _items(cell: str) -> list[str]:
    """`Tail-lift; FRIDGE` lists tail lift and fridge."""
    parts = (part.strip() for part in _LIST_MARKS.split(cell.strip("[]{}()")))
    return [phrase(part) for part in parts if not sets_no_limit(cell) and phrase(part)]


def _listed_skills(sheet: Sheet) -> Skills | None:
    columns = [
        it for it in sheet.columns_of(fields.SKILLS) if not all(map(is_switch, filter(None, sheet.cells(it))))
    ]
    if not columns:
        return None
    return [{item for column in columns for item in _items(row[column])} for row in sheet.rows]


def _switch_columns(sheet: Sheet) -> dict[str, int]:
    """By the skill that each would be."""
    columns = [it for it in range(len(sheet.header)) if it not in sheet.used and it not in sheet.ignored]
    return {
        " ".join(word for word in header_words(sheet.header[column]) if word not in AROUND_A_SKILL): column
        for column in columns
        if all(map(is_switch, filter(None, sheet.cells(column))))
    }


def _add_switches(sheet: Sheet, skills: Skills, columns: dict[str, int], known: set[str]) -> None:
    for name in sorted(known.intersection(columns)):
        for own, has_it in zip(skills, sheet.switches(sheet.use(columns[name], "skill"), False), strict=True):
            own.update([name] * has_it)


def _skills(stops: Sheet, fleet: Sheet) -> tuple[Skills, Skills]:
    """Those that each stop needs, and those that each row of the fleet has."""
    listed_needs, listed_skills = _listed_skills(stops), _listed_skills(fleet)
    needs = listed_needs or [set() for _ in stops.rows]
    skills = listed_skills or [set() for _ in fleet.rows]
    of_stops, of_fleet = _switch_columns(stops), _switch_columns(fleet)
    of_fleet = {name: column for name, column in of_fleet.items() if name}
    wanted = {name for name, column in of_stops.items() if any(stops.cells(column))}.union(*needs)
    offered = set(of_fleet).union(*skills)
    _add_switches(stops, needs, of_stops, offered)
    _add_switches(fleet, skills, of_fleet, wanted)
    if any(needs) and (any(skills) or fleet.columns_of(fields.SKILLS) or wanted & offered):
        for sheet in stops, fleet:
            for column in sheet.columns_of(fields.SKILLS) if _listed_skills(sheet) else ():
                sheet.use(column)
    return needs, skills


def _rows_by_name(fleet: Sheet) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
    """The rows of the fleet that go by each name, and the columns in which it stands."""
    rows: dict[str, set[int]] = {}
    columns: dict[str, set[int]] = {}
    for column, header in enumerate(fleet.header):
        if column in fleet.columns_of(fields.NAME) or (
            column in fleet.others() and is_about(header, DRIVER_WORDS)
        ):
            for row, cell in enumerate(fleet.cells(column)):
                rows.setdefault(phrase(cell), set()).add(row)
                columns.setdefault(phrase(cell), set()).add(column)
    return rows, columns


def _ties(stops: Sheet, fleet: Sheet) -> Iterator[tuple[str, list[int], set[int]]]:
    """Each as a skill, with the stops that need it and the rows of the fleet that have it."""
    rows_called, columns_with = _rows_by_name(fleet)
    for column in stops.columns_of(fields.VEHICLE):
        cells = stops.cells(stops.use(column))
        for cell in dict.fromkeys(cell for cell in cells if not sets_no_limit(cell)):
            names = [phrase(cell)] if phrase(cell) in rows_called else _items(cell)
            if strays := [name for name in names if name not in rows_called]:
                stops.doubts[column] = f"the fleet has no {strays[0]!r}"
                continue
            for named in {it for name in names for it in columns_with[name]} - fleet.used.keys():
                fleet.use(named, fields.NAME.name)
            tied = [row for row, own in enumerate(cells) if own == cell]
            yield TIE + cell, tied, set().union(*(rows_called[name] for name in names))


def with_skills(orders: Orders, stops: Sheet, fleet: Sheet | None) -> Orders:
    """With no fleet, such columns stay unused, and so are doubted."""
    if not (fleet and stops.header):
        return orders
    needs, skills = _skills(stops, fleet)
    for skill, tied, rows in _ties(stops, fleet):
        for own in *(needs[row] for row in tied), *(skills[row] for row in rows):
            own.add(skill)
    for pickup, dropoff in orders.shipments:  # one vehicle serves both
        needs[pickup] = needs[dropoff] = needs[pickup] | needs[dropoff]
    if not (needed := set().union(*needs)):
        return orders
    vehicles = [
        it._replace(skills=tuple(sorted(own & needed))) for it, own in zip(orders.fleet, skills, strict=True)
    ]
    return replace(orders, skills=[tuple(sorted(own)) for own in needs], fleet=vehicles)
