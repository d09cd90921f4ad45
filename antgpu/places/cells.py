"""What a column's cells look like, whatever it is called."""

import re
from collections.abc import Callable, Sequence

from antgpu.io.tabular.numbers import is_number
from antgpu.io.tabular.table import is_error
from antgpu.io.units import split_amount, words_of
from antgpu.places.fields import Quantity
from antgpu.places.times import clock_time, date_in, duration, one_end, ranges_of, sets_no_limit

YES = ("yes", "y", "true", "1", "1.0", "x", "ja", "oui", "\u2713", "\u2714")
NO = ("no", "n", "false", "0", "0.0", "nein", "non", "-")
SWITCHES = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
MOST_SAMPLED = 300  # different cells of a column, by which it is judged
_CURRENCY = re.compile(r"^([$\u20ac\u00a3\u20b9]|rs\.?)\s*|\s*([$\u20ac\u00a3]|eur|usd|gbp)$", re.IGNORECASE)


def phrase(cell: str) -> str:
    """`In-Transit` is `in transit`."""
    return " ".join(words_of(cell))


def sample_of(cells: Sequence[str]) -> list[str]:
    """Of those that say anything."""
    return [cell for cell in dict.fromkeys(cells) if cell and not is_error(cell)][:MOST_SAMPLED]


def without_currency(cell: str) -> str:
    return _CURRENCY.sub("", cell)


def has_currency(cell: str) -> bool:
    return without_currency(cell) != cell


def is_switch(cell: str) -> bool:
    return cell.casefold() in SWITCHES


def is_amount(cell: str) -> bool:
    """A number, with a unit or a currency or neither."""
    return is_number(split_amount(without_currency(cell))[0])


def _is_time_of_day(cell: str) -> bool:
    ends = one_end(cell, 0), one_end(cell, 1)
    return any(clock_time(end) or is_number(end) or date_in(end) for end in ends)


_TESTS: dict[Quantity, Callable[[str], object]] = {
    Quantity.LOAD: lambda cell: is_amount(cell) and not has_currency(cell),
    Quantity.TIME_OF_DAY: _is_time_of_day,
    Quantity.TIME_RANGE: ranges_of,
    Quantity.DURATION: lambda cell: is_number(cell) or duration(cell) is not None,
    Quantity.DATE: date_in,
    Quantity.TEXT: bool,
}


def could_hold(cells: Sequence[str], quantity: Quantity) -> bool:
    """One cell that fits is enough, so that the others are named as faults and not passed over."""
    sample = sample_of(cells)
    if quantity is Quantity.SWITCH:
        return all(map(is_switch, sample))
    if quantity is Quantity.DATE and any((time := clock_time(cell)) and time.minutes for cell in sample):
        return False
    stated = [cell for cell in sample if not sets_no_limit(cell)]
    return not stated or any(map(_TESTS.get(quantity, is_amount), stated))
