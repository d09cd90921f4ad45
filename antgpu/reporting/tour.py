"""The result of `solve`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend
from antgpu.errors import InputError, Option
from antgpu.formats.run_folder import provenance
from antgpu.problems.tours.distances import GLOBE, PLANE
from antgpu.problems.tours.places import Ends, Places
from antgpu.problems.tours.search import Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HISTORY = np.dtype(
    [("generation", "i8"), ("seconds", "f8"), ("colonies", "i8"), ("best", "f8"), ("mean", "f8")]
)


def _for_json(ids: list[Hashable]) -> list[int | str]:
    return [id_ if type(id_) is int else str(id_) for id_ in ids]


@dataclass(frozen=True, eq=False)
class Tour:
    """What `solve` returns.

    Attributes:
        length: The sum of `legs`, from the input's own distances. An int if they are whole.
        unit: `km`, or `input units`.
        closed: Whether the tour returns to its start.
        gap: The share by which `length` exceeds the `optimum` that was given, or None.
        backend: `cuda`, `cpu` or `serial`.
        stopped_by: `time`, `generations`, `interrupt`, or `exhaustion` for three places or fewer.
        seconds: `total`, for preparing and searching.
        tour: The places in order, by their ids. The start is not repeated.
        legs: The length from each place to the next, and last the way home if `closed`.
        history: A structured array with a row per generation: the best length so far, and the mean.
    """

    length: float
    unit: str
    closed: bool
    gap: float | None
    backend: str
    stopped_by: str
    seconds: dict[str, float]
    tour: list[Hashable] = field(repr=False)
    legs: list[float] = field(repr=False)
    history: NDArray[Any] = field(repr=False)
    _places: Places = field(repr=False)
    _stops: list[int] = field(repr=False)  # with the start again if closed
    _optimum: float | None = field(repr=False)

    @property
    def path(self) -> list[Hashable]:
        """Every place passed, the return included. On a graph that takes in the nodes between stops."""
        network = self._places.network
        names = network.nodes if network else self._places.ids
        return [names[node] for node in self._walk]

    @property
    def skipped(self) -> list[Hashable]:
        """The places that `skip_unreachable` left out."""
        return list(self._places.skipped)

    @cached_property
    def _walk(self) -> list[int]:
        return self._places.walk(self._stops)

    def summary(self) -> dict[str, Any]:
        """The object that `--json` prints and `summary.json` holds."""
        names = "length", "unit", "closed", "gap", "backend", "stopped_by", "seconds"
        return {name: getattr(self, name) for name in names} | {
            "generations": len(self.history),
            "tour": _for_json(self.tour),
            "skipped": _for_json(self.skipped),
            **provenance(),
        }

    def plot_tour(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tour on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.reporting.style import axes_or_new
        from antgpu.reporting.tour_map import draw_tour

        return draw_tour(axes_or_new(ax), self._places, self._stops, self._walk, self.closed, self.headline())

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the length by time on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.reporting.style import axes_or_new
        from antgpu.reporting.tour_map import draw_lengths

        return draw_lengths(axes_or_new(ax), self.history, self.length, self.unit, self._optimum)

    def headline(self) -> str:
        """One line on the tour, for people."""
        length = f"{self.length:,}" if isinstance(self.length, int) else f"{self.length:,.8g}"
        places = f"{len(self.tour):,} place{'s' * (len(self.tour) > 1)}"
        line = f"{'Tour' if self.closed else 'Path'} of {places}: {length}"
        line += " km" * (self.unit == "km")
        return (
            line
            if self.gap is None
            else f"{line}, {abs(self.gap):.3%} {'below' if self.gap < 0 else 'above'} the optimum"
        )


def make_tour(
    places: Places,
    ends: Ends,
    order: list[int],
    optimum: float | None,
    backend: Backend,
    search: Search | None,
    stopped_by: str,
) -> Tour:
    """Score the order again on the host, with the distances as they were given."""
    stops = order if ends.is_open else order + order[:1]
    lengths = places.lengths(stops[:-1], stops[1:])
    if (forbidden := np.flatnonzero(np.isinf(lengths))).size:
        tail, head = (places.ids[place] for place in stops[forbidden[0] : forbidden[0] + 2])
        raise InputError(
            f"found no {'path' if ends.is_open else 'tour'} without a forbidden arc: the best has "
            f"{len(forbidden)}, such as from {tail!r} to {head!r}. There may be none; if there is, more ",
            Option("time"),
            " may find it",
        )
    is_whole = places.metric not in (PLANE, GLOBE) and bool(((lengths % 1 == 0) & (lengths < 2**63)).all())
    legs = (lengths.astype(np.int64) if is_whole else lengths).tolist()
    length = sum(legs) if is_whole else math.fsum(legs)
    history = np.array([tuple(row) for row in search.history] if search else [], HISTORY)
    if search:
        for column in "best", "mean":
            history[column] = search.encoding.true_length(history[column])
    return Tour(
        length=length,
        unit=places.unit,
        closed=not ends.is_open,
        gap=length / optimum - 1 if optimum else None,
        backend=backend.name,
        stopped_by=stopped_by,
        seconds={"total": search.seconds if search else 0.0},
        tour=[places.ids[place] for place in order],
        legs=legs,
        history=history,
        _places=places,
        _stops=stops,
        _optimum=optimum,
    )
