"""Whether the difference between two groups of runs could be chance."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from antgpu.runs.report.groups import Group
from antgpu.runs.report.run import Measure

LEVEL = 0.05


class Comparison(NamedTuple):
    first: Group
    second: Group
    u: float  # the pairs of runs in which the first group's is worse, with a tie as a half
    p: float
    adjusted_p: float
    measure: Measure

    @property
    def verdict(self) -> str:
        if self.adjusted_p >= LEVEL:
            return "no difference shown"
        pairs = len(self.first.evidence) * len(self.second.evidence)
        winner = self.first if 2 * self.u < pairs else self.second
        # Where runs fall short by different amounts, the better group's value may well look worse.
        are_alike = len({run.shortfall.amount for run in (*self.first.runs, *self.second.runs)}) == 1
        return f"{winner.name} is {self.measure.direction if are_alike else 'better'}"


def _test(first: Group, second: Group, measure: Measure) -> tuple[float, float]:
    samples = [list(map(measure.rank, group.scores(measure))) for group in (first, second)]
    places = {rank: place for place, rank in enumerate(sorted({*samples[0], *samples[1]}))}
    test = mannwhitneyu(*([places[rank] for rank in sample] for sample in samples), alternative="two-sided")
    return float(test.statistic), float(np.nan_to_num(test.pvalue, nan=1))


def compare_groups(groups: Sequence[Group], measure: Measure) -> list[Comparison]:
    """A two-sided Mann-Whitney test for each pair of groups of runs, adjusted by Holm's method."""
    pairs = list(combinations([group for group in groups if len(group.evidence) > 1], 2))
    tests = [_test(*pair, measure) for pair in pairs]
    p = np.array([own for _, own in tests])
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return [
        Comparison(*pair, *test, float(own), measure)
        for pair, test, own in zip(pairs, tests, adjusted, strict=True)
    ]
