"""Which rows of a table of stops are today's work."""

from collections.abc import Collection, Iterator

from antgpu.errors import InputError, Option
from antgpu.places.cells import phrase
from antgpu.places.fields import ACTIVE, DATE, DONE, DUE, READY, STATUS, WINDOW
from antgpu.places.headers import is_about
from antgpu.places.statuses import FINISHED, SERVED, TO_DO
from antgpu.places.times import date_in, range_of, sets_no_limit
from antgpu.routing.dispatch.readers.clock import day_of, ends_in
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.several_windows import window_rows
from antgpu.text import listed

ALL_DATES = "all"


def _finished(sheet: Sheet, depots: Collection[int]) -> Iterator[tuple[int, str]]:
    for column in sheet.columns_of(STATUS):
        sheet.use(column)
        for row, cell in enumerate(sheet.cells(column)):
            if row in depots or sets_no_limit(cell):
                continue
            if phrase(cell) in FINISHED:
                yield row, f"its {sheet.header[column]} is {cell}"
            elif phrase(cell) not in TO_DO:
                sheet.doubts.setdefault(column, f"{cell!r} may or may not be still to do: write open or done")
    for column in sheet.columns_of(DONE, ACTIVE):
        is_wanted = sheet.matches[sheet.use(column)].field is ACTIVE
        for row, says_yes in enumerate(sheet.switches(column, blank=is_wanted)):
            if says_yes != is_wanted and row not in depots:
                yield row, f"its {sheet.header[column]} is {sheet.rows[row][column]}"


def rows_served(sheet: Sheet) -> set[int]:
    """Of those that are finished, the ones that were not cancelled."""
    statuses = [sheet.cells(column) for column in sheet.columns_of(STATUS)]
    served = {row for cells in statuses for row, cell in enumerate(cells) if phrase(cell) in SERVED}
    for column in sheet.columns_of(DONE):
        if is_about(sheet.names[column], *SERVED):
            served.update(row for row, is_done in enumerate(sheet.switches(column, blank=False)) if is_done)
    return served


def _stated_dates(sheet: Sheet) -> list[str] | None:
    if (column := sheet.column_of(DATE)) is None:
        return None
    for row, cell in enumerate(sheet.cells(column)):
        if not (date_in(cell) or sets_no_limit(cell)):
            sheet.refuse(column, row, "write one date, like 2026-03-02")
    return list(map(date_in, sheet.cells(column)))


def _dates_of_windows(sheet: Sheet) -> list[str]:
    """Each row's is that on which its window opens, or else closes."""
    dates = [""] * len(sheet.rows)
    for side, field in enumerate((READY, DUE)):
        for column in sheet.columns_of(field, WINDOW):
            ends = ends_in(sheet, column, side)
            days = {end: day_of(end) for end in set(ends)}
            if not any(days.values()):  # beside times of day, a date alone is a midnight
                days = {end: date_in(end) for end in days}
            dates = [known or days[end] for known, end in zip(dates, ends, strict=True)]
    return dates


def _depot_spans_days(sheet: Sheet, depots: Collection[int]) -> bool:
    """Whether a depot's hours show that the work goes on past midnight."""
    for depot in depots:
        cells = [sheet.rows[depot][column] for column in sheet.columns_of(READY, DUE, WINDOW)]
        if len({day_of(end) for cell in cells for end in range_of(cell) or [cell]} - {""}) > 1:
            return True
    return False


def _on_other_dates(
    sheet: Sheet, chosen: str | None, rows: list[int], depots: Collection[int]
) -> dict[int, str]:
    stated = _stated_dates(sheet)
    dates = stated or _dates_of_windows(window_rows(sheet).sheet)
    found = list(dict.fromkeys(dates[row] for row in rows if dates[row] and row not in depots))
    if chosen is None and len(found) > 1 and (stated or not _depot_spans_days(sheet, depots)):
        source = repr(sheet.header[sheet.columns_of(DATE)[0]]) if stated else "their windows"
        raise InputError(
            f"by {source}, the stops are for different dates ({listed(found)}): choose one, as with ",
            *(Option("date", found[0]), ", or plan them together with ", Option("date", ALL_DATES)),
        )
    if chosen in (None, ALL_DATES):
        return {}
    if not (is_chosen := {date for date in found if date.casefold() == str(chosen).casefold()}):
        dated = f"the dates are {listed(found)}" if found else "the stops have no dates"
        raise InputError(Option("date"), f" is {chosen}, but {dated}")
    others = {row: f"it is for {dates[row]}" for row in rows if dates[row] and dates[row] not in is_chosen}
    is_depot_left = any(depot not in others for depot in depots)
    return {row: reason for row, reason in others.items() if is_depot_left or row not in depots}


def rows_left_out(sheet: Sheet, date: str | None, depots: Collection[int]) -> dict[int, str]:
    """With the reason for each. `depots` are the rows that look like one."""
    finished = dict(_finished(sheet, depots))
    rows = [row for row in range(len(sheet.rows)) if row not in finished]
    return dict(sorted((finished | _on_other_dates(sheet, date, rows, depots)).items()))
