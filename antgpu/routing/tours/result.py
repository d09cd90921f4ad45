"""The result of `solve`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.places.distances import GLOBE, PLANE
from antgpu.places.storage import fingerprint, for_json
from antgpu.places.writing import length_text
from antgpu.routing.tours.itinerary import Itinerary
from antgpu.runs.result import RunResult
from antgpu.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EARLIER_SHARE = 0.75
FAST_GAIN = 0.001
HISTORY_COLUMNS = np.dtype(
    [("generation", "i8"), ("seconds", "f8"), ("colonies", "i8"), ("best", "f8"), ("mean", "f8")]
)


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
        from antgpu.routing.convergence import draw_lengths

        return draw_lengths(ax, self.history, self.length, self.unit, self.gap)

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
    itinerary: Itinerary, history: NDArray[Any], optimum: float | None, **about_the_run: Any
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
        history=history.copy(),
        itinerary=itinerary,
        **about_the_run,
    )
