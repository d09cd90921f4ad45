"""Who may use a street, by its OpenStreetMap tags."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Travel = Literal["drive", "bicycle", "foot"]


class Traveller(NamedTuple):
    manner: str  # as a message says it
    barred_highways: frozenset[str]
    access_tags: tuple[str, ...]  # the first that a street has decides


_UNBUILT = frozenset({"abandoned", "construction", "planned", "proposed", "razed"})
_MOTORWAYS = frozenset({"motorway", "motorway_link"})
_SPECIAL_TRACKS = frozenset({"bus_guideway", "busway", "raceway"})
_STEPS = frozenset({"steps", "escalator", "ladder", "via_ferrata"})
_PATHS = frozenset(
    {"bridleway", "corridor", "cycleway", "elevator", "footway", "path", "pedestrian", "platform"}
)
_CLOSED = _UNBUILT | _SPECIAL_TRACKS

TRAVELLERS: Mapping[Travel, Traveller] = {
    "drive": Traveller(
        "by road", _CLOSED | _STEPS | _PATHS, ("motorcar", "motor_vehicle", "vehicle", "access")
    ),
    "bicycle": Traveller("by bicycle", _CLOSED | _STEPS | _MOTORWAYS, ("bicycle", "vehicle", "access")),
    "foot": Traveller("on foot", _CLOSED | _MOTORWAYS, ("foot", "access")),
}
TAGS = frozenset({"highway"}.union(*(traveller.access_tags for traveller in TRAVELLERS.values())))
_BLANKS = {"none", "nan", "na"}  # as Python and pandas write a missing tag


@lru_cache(maxsize=1024)
def _values(tag: str) -> frozenset[str]:
    """An edge that OSMnx has joined from several ways has a list of values, or that list's text."""
    return frozenset(re.findall(r"\w+", tag.lower())) - _BLANKS


def _may_use(traveller: Traveller, tags: Mapping[str, str]) -> bool:
    if _values(tags.get("highway", "")) & traveller.barred_highways:
        return False
    stated = (_values(tags.get(name, "")) for name in traveller.access_tags)
    return "no" not in next(filter(None, stated), ())


def open_edges(edges: Sequence[Mapping[Any, Any]], tags: Sequence[str]) -> dict[Travel, NDArray[np.bool_]]:
    """Whether each traveller may use each edge. `tags` are those that any edge has."""
    kinds: dict[tuple[str, ...], int] = {}  # a map has only a few
    columns = ([str(edge.get(tag)) for edge in edges] for tag in tags)
    kind_of_edge = np.array([kinds.setdefault(kind, len(kinds)) for kind in zip(*columns, strict=True)], int)
    tagged = [dict(zip(tags, kind, strict=True)) for kind in kinds]
    return {
        travel: np.array([_may_use(traveller, kind) for kind in tagged], bool)[kind_of_edge]
        for travel, traveller in TRAVELLERS.items()
    }
