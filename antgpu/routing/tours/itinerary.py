"""The order in which a tour visits its places."""

from dataclasses import dataclass
from functools import cached_property

from antgpu.places.distances import GLOBE
from antgpu.places.places import Places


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
            return f"Lengths are sums of {network.weight!r} along the graph's shortest paths{network.manner}."
        return None
