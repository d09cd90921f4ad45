"""Where a tour starts and ends, and whether that is possible."""

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.network import find_nodes
from antgpu.places.places import Ends, Places
from antgpu.places.streets import OFFER_TO_SKIP
from antgpu.routing.tours.options import TourOptions


def _check_ways_back(places: Places) -> None:
    if places.network and (is_cut := np.isinf(places.values)).any():
        tail, head = (places.ids[place] for place in divmod(int(is_cut.argmax()), len(places.ids)))
        message = f"there is no round trip: one-way arcs leave no way from {tail!r} to {head!r}"
        raise InputError(message, *OFFER_TO_SKIP)


def _index(places: Places, place: object, role: str) -> int | None:
    if place is None:
        return None
    if str(place) in map(str, places.skipped):
        raise InputError(f"{place!r} cannot be both reached and left, so the tour cannot {role} there")
    return find_nodes(places.ids, [place], role)[0]


def settle_ends(places: Places, options: TourOptions) -> Ends:
    if options.any_start and options.start is not None:
        raise InputError("give ", Option("start"), " or ", Option("any_start", True), ", not both")
    ends = Ends(
        is_open=options.open or options.any_start or options.end is not None,
        start=None if options.any_start else _index(places, options.start, "start") or 0,
        end=_index(places, options.end, "end"),
    )
    if ends.end is not None and ends.start == ends.end and len(places.ids) > 1:
        raise InputError(
            f"the path would start and end at {places.ids[ends.end]!r}: for a round trip leave out ",
            *(Option("end"), ", or else give ", Option("start"), " or ", Option("any_start", True)),
        )
    if not ends.is_open:
        _check_ways_back(places)
    return ends
