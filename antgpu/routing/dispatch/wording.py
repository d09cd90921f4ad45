"""A plan's times, lengths and loads, as its pages and pictures give them."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from antgpu.places.places import UNKNOWN_UNIT
from antgpu.places.times import MINUTES_IN_A_DAY
from antgpu.routing.dispatch.orders import Orders
from antgpu.text import rounded

PLAIN_DIGITS = 4  # of a figure in a unit of the user's own
NO_WAY = "no way"


def _plain(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 10**PLAIN_DIGITS else rounded(figure, PLAIN_DIGITS)


class Wording:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders

    @cached_property
    def has_times(self) -> bool:
        """Otherwise they are unknown, or would only repeat the lengths."""
        orders = self._orders
        are_stated = (
            orders.has_time_rules or orders.ready.any() or orders.service.any() or orders.releases is not None
        )
        return bool(orders.pace and (orders.is_clock or are_stated))

    @cached_property
    def has_times_of_day(self) -> bool:
        """If nothing says when the day begins, minutes count from the departure."""
        orders = self._orders
        has_shifts = any(
            it.earliest_start or math.isfinite(it.latest_end) or it.breaks for it in orders.fleet
        )
        has_windows = orders.ready.any() or np.isfinite(orders.due).any()
        return orders.is_clock and bool(has_shifts or has_windows or orders.releases is not None)

    def time(self, time: float) -> str:
        orders = self._orders
        if not (self.has_times and math.isfinite(time)):
            return ""
        if not orders.is_clock:
            return _plain(time)
        if not self.has_times_of_day:
            return f"+{orders.duration_text(time)}"
        days, minutes = divmod(round(time), MINUTES_IN_A_DAY)
        day = "" if not days else " next day" if days == 1 else f" on day {days + 1}"
        return orders.time_text(minutes) + day

    def duration(self, time: float) -> str:
        """It is blank for one too short to show."""
        if not (self.has_times and 0 < time < math.inf):
            return ""
        if not self._orders.is_clock:
            return _plain(time)
        return self._orders.duration_text(time) if round(time) else ""

    def span(self, start: float, end: float) -> str:
        opens = self.time(start) if start else ""
        closes = self.time(end)
        if opens and closes:
            return f"{opens}\u2013{closes}"
        return f"from {opens}" if opens else closes and f"by {closes}"

    def window(self, place: int) -> str:
        return ", ".join(self.span(*window) for window in self._orders.windows_of(place))

    def length(self, length: float) -> str:
        if not math.isfinite(length):
            return NO_WAY
        is_plain = self._orders.places.unit == UNKNOWN_UNIT
        return _plain(length) if is_plain else self._orders.length_text(length)

    def loads(self, amounts: Iterable[float]) -> list[str]:
        """Those that are not nothing. Among several, one with no unit is named."""
        orders = self._orders
        texts = []
        for load, amount in enumerate(amounts):
            if amount:
                text = orders.load_text(load, amount)
                is_unclear = " " not in text and len(orders.load_names) > 1
                texts.append(f"{text} ({orders.load_names[load]})" if is_unclear else text)
        return texts

    def remarks(self) -> list[str]:
        """What a driver must know to read the figures."""
        orders = self._orders
        remarks = []
        if orders.detour != 1 or (orders.places.latlon is not None and not orders.places.is_matrix):
            what = "Times and lengths" if self.has_times else "Lengths"
            remarks.append(f"{what} are estimates from straight lines, not from the roads.")
        elif self.has_times and orders.is_clock:
            remarks.append("Times are estimates.")
        if self.has_times and orders.is_clock and not self.has_times_of_day:
            remarks.append("Times count from the departure.")
        if self.has_times and not orders.is_clock:
            remarks.append("Times are in the input's own unit.")
        if orders.places.unit == UNKNOWN_UNIT:
            remarks.append("Lengths are in the input's own unit.")
        return remarks
