"""How much of the space of objectives a front dominates."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from antgpu.engine.measurements import Floats

MARGIN = 0.1  # of each objective's range, beyond its worst value, so that a front's ends count too
MOST_EXACT_OBJECTIVES = 5  # with more, the exact figure can take hours


class ReferenceBox(NamedTuple):
    """What several fronts are measured in. Lower values are better."""

    ideal: Floats
    reference: Floats

    @classmethod
    def around(cls, fronts: Sequence[Floats]) -> Self:
        points = np.concatenate(fronts)
        best, worst = points.min(axis=0), points.max(axis=0)
        ranges = np.where(worst > best, worst - best, np.maximum(np.abs(worst), 1))
        # Rounding must not put the reference point on the worst value.
        return cls(best, np.maximum(worst + MARGIN * ranges, np.nextafter(worst, np.inf)))

    def hypervolume(self, front: Floats) -> float:
        """The share of the box that the front dominates, which is the same at any scale."""
        import moocore

        shares = (front - self.ideal) / (self.reference - self.ideal)
        measure = moocore.hypervolume if front.shape[1] <= MOST_EXACT_OBJECTIVES else moocore.hv_approx
        return float(measure(shares, ref=np.ones(front.shape[1])))
