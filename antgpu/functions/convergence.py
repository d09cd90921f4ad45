"""Whether a search of one objective is still gaining, judged by its history."""

import math
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from antgpu.text import counted

# A change of the best value is a *gain* if it is more than a share of that value, or of all that was gained
# if that is less. Near zero every change would be a large share, so there is a floor too.
PATIENCE_SHARE = 1e-6
VERDICT_SHARE = 1e-4
FLOOR = 1e-12
RECENT_SHARE = 0.25  # of the evaluations
FEWEST_IDLE = 20  # evaluations, and so many more for each gene, that may be taken for convergence:
FEWEST_IDLE_PER_GENE = 5
UNCONFIRMED_IDLE_PER_GENE = 200
MOST_NEEDED_IDLE = 10_000

Verdict = Literal["converged", "improving", "never improved", "unclear"]


class LastGain:
    """It is shown each row of the history."""

    def __init__(self, share: float = PATIENCE_SHARE) -> None:
        self.evaluations = 0
        self.count = 0  # of the gains since the first value
        self._share = share
        self._first = self._best = self._violation = math.nan

    def note(self, evaluations: int, best: float, violation: float) -> None:
        if math.isnan(best):
            return
        if not math.isfinite(self._best) or (violation == 0) != (self._violation == 0):
            is_gain = best != self._best or violation != self._violation
            self._first = best
        elif violation > 0:
            is_gain = self._violation - violation > self._share * violation
        else:
            gained = abs(best - self._first)
            is_gain = abs(best - self._best) > max(
                self._share * min(abs(best), gained), FLOOR * min(1, gained)
            )
        if is_gain:
            self.count += not math.isnan(self._best)
            self.evaluations, self._best, self._violation = evaluations, best, violation

    @classmethod
    def of(cls, history: NDArray[Any], share: float = PATIENCE_SHARE) -> "LastGain":
        last = cls(share)
        if "best" in (history.dtype.names or ()):
            for row in history[["evaluations", "best", "violation"]].tolist():
                last.note(*row)
        return last


class Convergence(NamedTuple):
    verdict: Verdict
    sentence: str = ""


UNCLEAR = Convergence("unclear")


def convergence_of(
    history: NDArray[Any], genes: int, is_out_of_patience: bool, is_at_minimum: bool
) -> Convergence:
    """Unless an optimizer has converged on the best point, it takes a longer time without a gain."""
    if len(history) < 2:
        return UNCLEAR
    last = LastGain.of(history, VERDICT_SHARE)
    total = int(history["evaluations"][-1])
    idle = total - last.evaluations
    is_long = idle >= min(MOST_NEEDED_IDLE, FEWEST_IDLE + FEWEST_IDLE_PER_GENE * genes)
    if not last.count:
        first = "point" if last.evaluations == 1 else counted(last.evaluations, "point")
        return Convergence(
            "never improved", f"It never improved on the best that it knew after its first {first}"
        )
    if idle < RECENT_SHARE * total and not is_out_of_patience:
        return Convergence(
            "improving", f"It was still improving: its last gain was at evaluation {last.evaluations:,}"
        )
    is_very_long = idle >= max(total / 2, min(MOST_NEEDED_IDLE, UNCONFIRMED_IDLE_PER_GENE * genes))
    if is_long and (is_at_minimum or is_out_of_patience or is_very_long):
        return Convergence(
            "converged", f"It has converged: the last {idle:,} evaluations gained next to nothing"
        )
    return Convergence(
        "unclear",
        f"The last {counted(idle, 'evaluation')} gained nothing: too few to tell if it has converged",
    )
