"""The result of `solve`."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.access import TRAVELLERS
from antgpu.places.distances import GLOBE, PLANE
from antgpu.places.places import UNKNOWN_UNIT, Places
from antgpu.places.storage import fingerprint, for_json
from antgpu.runs.result import RunResult
from antgpu.text import counted, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EARLIER_SHARE = 0.75
FAST_GAIN = 0.001
DECIMALS = {"m": 0, "feet": 0, "s": 0, "min": 1, "km": 2, "miles": 2, "h": 2}
FEWEST_DIGITS = 3
HISTORY_COLUMNS = np.dtype(
    [("generation", "i8"), ("seconds", "f8"), ("colonies", "i8"), ("best", "f8"), ("mean", "f8")]
)


def length_text(length: float, unit: str) -> str:
    """With its unit and the digits that suit it. A length in an unknown unit stands alone."""
    if isinstance(length, int):
        number = f"{length:,}"
    elif unit not in DECIMALS:
        number = f"{length:,.8g}"
    elif abs(length) * 10 ** DECIMALS[unit] < 10 ** (FEWEST_DIGITS - 1):
        number = rounded(length, FEWEST_DIGITS)
    else:
        number = f"{length:,.{DECIMALS[unit]}f}"
    return number if unit == UNKNOWN_UNIT else f"{number} {unit}"


@dataclass(frozen=True, eq=False)
class Itinerary:
    """An order of places, by their indices."""

    places: Places
    order: list[int]
    is_closed: bool

    @property
    def stops(self) -> list[int]:
        """With the start again if it is closed."""
        return self.order + self.order[:1] if self.is_closed else self.order

    @cached_property
    def walk(self) -> list[int]:
        return self.places.walk(self.stops)

    def basis(self) -> str | None:
        """How its lengths were measured, where that could surprise."""
        if self.places.metric == GLOBE:
            return "Lengths are great-circle kilometres, not road distances."
        if (network := self.places.network) and network.weight:
            manner = f" {TRAVELLERS[network.travel].manner}" if network.travel else ""
            return f"Lengths are sums of {network.weight!r} along the graph's shortest paths{manner}."
        return None


@dataclass(frozen=True, eq=False)
class Tour(RunResult):
    """What `solve` returns.

    Attributes:
        length: The sum of `legs`, from the input's own distances. An int if they are whole.
        unit: `km` on the globe; what a graph measures in, such as `m` or `s`; or `input units`.
        closed: Whether the tour returns to its start.
        gap: The share by which `length` exceeds the `optimum` that was given, or None.
        stopped_by: `time`, `generations`, `callback`, `interrupt`, or `exhaustion` for three places or fewer.
        seconds: `total`, for preparing and searching.
        tour: The places in order, by their ids. The start is not repeated.
        legs: The length from each place to the next, and last the way home if `closed`.
        history: A structured array with a row per generation: the best length so far, and the mean.
        itinerary: What the files and pictures are made from. It is not part of the stable interface.
    """

    command = "solve"

    length: float
    unit: str
    closed: bool
    gap: float | None
    tour: list[Hashable] = field(repr=False)
    legs: list[float] = field(repr=False)
    itinerary: Itinerary = field(repr=False)
    _optimum: float | None = field(repr=False)

    @property
    def path(self) -> list[Hashable]:
        """Every place passed, the return included. On a graph that takes in the nodes between stops."""
        places = self.itinerary.places
        names = places.network.nodes if places.network else places.ids
        return [names[node] for node in self.itinerary.walk]

    @property
    def recent_gain(self) -> float:
        """The share by which the tour shortened in the last quarter of the search's time."""
        if not (len(self.history) and self.length):
            return 0.0
        earlier = np.searchsorted(self.history["seconds"][1:], EARLIER_SHARE * self.history["seconds"][-1])
        return float((self.history["best"][earlier] - self.history["best"][-1]) / abs(self.length))

    @property
    def still_improving(self) -> bool:
        """Whether the time ran out while the tour was getting shorter fast, or before it could."""
        is_fast = len(self.history) == 1 or self.recent_gain >= FAST_GAIN
        return self.stopped_by == "time" and is_fast

    @property
    def skipped(self) -> list[Hashable]:
        """The places that `skip_unreachable` left out."""
        return list(self.itinerary.places.skipped)

    def _own_summary(self) -> dict[str, Any]:
        names = "length", "unit", "closed", "gap", "still_improving"
        return {name: getattr(self, name) for name in names} | {
            "generations": len(self.history),
            "tour": for_json(self.tour),
            "skipped": for_json(self.skipped),
            "name": self.itinerary.places.name,
            "identity": fingerprint(self.itinerary.places),
        }

    def plot_tour(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tour on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.routing.tours.plots import draw_tour

        return draw_tour(axes_or_new(ax), self.itinerary, self.headline())

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.routing.tours.plots import draw_lengths

        return draw_lengths(ax, self.history, self.length, self.unit, self._optimum)

    def headline(self) -> str:
        """One line on the tour, for people."""
        length = length_text(self.length, self.unit)
        line = f"{'Tour' if self.closed else 'Path'} of {counted(len(self.tour), 'place')}: {length}"
        if self.gap is None:
            return line
        return f"{line}, {abs(self.gap):.3%} {'below' if self.gap < 0 else 'above'} the optimum"


def _legs(itinerary: Itinerary) -> NDArray[Any]:
    places = itinerary.places
    stops = itinerary.stops
    lengths = places.lengths(stops[:-1], stops[1:])
    if (forbidden := np.flatnonzero(np.isinf(lengths))).size:
        tail, head = (places.ids[place] for place in stops[forbidden[0] : forbidden[0] + 2])
        raise InputError(
            f"found no {'tour' if itinerary.is_closed else 'path'} without a forbidden arc: the best has "
            f"{len(forbidden)}, such as from {tail!r} to {head!r}. There may be none; if there is, more ",
            *(Option("time"), " may find it"),
        )
    fits_integers = bool(((lengths % 1 == 0) & (lengths < 2**63)).all())
    return lengths.astype(np.int64) if fits_integers and places.metric not in (PLANE, GLOBE) else lengths


def make_tour(
    itinerary: Itinerary, history: Sequence[Any], optimum: float | None, **about_the_run: Any
) -> Tour:
    """Score the order again on the host, with the distances as they were given."""
    legs = _legs(itinerary)
    length = sum(legs.tolist()) if legs.dtype.kind == "i" else math.fsum(legs.tolist())
    return Tour(
        length=length,
        unit=itinerary.places.unit,
        closed=itinerary.is_closed,
        gap=length / optimum - 1 if optimum else None,
        tour=[itinerary.places.ids[place] for place in itinerary.order],
        legs=legs.tolist(),
        history=np.array(list(map(tuple, history)), HISTORY_COLUMNS),
        itinerary=itinerary,
        _optimum=optimum,
        **about_the_run,
    )
