"""Which optimizer runs next, and for how long. `auto` is here; docs/guides/minimize.md has it in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.generation import Space, Stage
from antgpu.engine.space import is_open
from antgpu.kernels.search.tables import CHOICE, PERMUTATION
from antgpu.optimizers.cmaes import MOST_CORRELATED_AXES, usual_population
from antgpu.optimizers.local import MOST_CONSTRAINED_AXES
from antgpu.optimizers.natural import LEAST_SIZE

# Bayesian optimization costs tens of milliseconds a point, and pays only while evaluations are few.
MOST_BAYESIAN_AXES = 30
MOST_BAYESIAN_EVALUATIONS = 150
SMALL_BUDGET = 200
SMALL_MIXED_BUDGET = 600

# In evaluations for each axis.
LEAST_FOR_A_DESCENT = 8
LEAST_FOR_A_LONE_DESCENT = 2  # where no model can be fitted, one gradient is better than anything else
MOST_FOR_A_DESCENT = 120
MOST_FOR_A_POLISH = 40
MOST_FOR_COORDINATES = 200
LEAST_FOR_MANY_GENES = 100  # with fewer, the natural evolution strategy is ahead
LEAST_FOR_EVOLUTION = 900
AMPLE_FOR_EVOLUTION = 2000
LEAST_FOR_A_WIDE_START = 1000  # with scouts, and a larger population
MOST_FOR_A_SCOUT = 15
MOST_FOR_A_RUN = 900  # of CMA-ES, up to so many axes. It may crawl for ever along a rough valley
USUAL_AXES = 10
LEAST_FOR_CONSTRAINED_EVOLUTION = 300

OTHER_FIRST_STARTS = 4
FIRST_OFFSET = 0.15  # of the cube: how far from its middle those lie
FIRST_DESCENT_SHARE = 0.6  # of the budget, at most
COORDINATE_SHARE = 0.4
LAST_POLISH_SHARE = 0.03
EVOLUTION_SHARE = 0.25  # for differential evolution, which goes last
MOST_EVOLUTION_SHARE = 0.65  # likewise, where that is less than ample
CONSTRAINED_EVOLUTION_SHARE = 0.7
MIXED_FIRST_SHARE = 0.3
# Between CMA-ES's first run and that: each kind of restart's share while it has the best result, and else.
RESTART_SHARES = {"wide": (1.0, 0.6), "narrow": (0.6, 0.2), "descent": (0.8, 0.05)}
LEVEL = 1e-9  # costs that differ by less than this share are equally good
SCOUTS = 4  # short descents from random points, before CMA-ES
# CMA-ES's population, in usual ones: of its first run, of its second, and from then on each time.
FIRST_GROWTH = 3
SECOND_GROWTH = 6
GROWTH = 2
FEWEST_GENERATIONS = 40  # that a large population must be able to afford, and so many more for each axis:
GENERATIONS_PER_AXIS = 5
MOST_GROWTHS = 8
MOST_RESIDENT_POPULATION = 1024  # unless it is given
MOST_CONSTRAINED_CMAES_AXES = 10_000
LINE_SEARCHES = 50  # evaluations, beside those for a short descent's gradients
# What CMA-ES needs to overtake the natural evolution strategy: with many genes, and with few.
LEAST_MEMBERS_PER_AXIS = 2
LEARNING_GENERATIONS = 10
LEARNING_GENERATIONS_PER_AXIS = 2
NOISY_GENERATIONS = 30  # and so many more for each axis:
NOISY_GENERATIONS_PER_AXIS = 5


# The roles of the first descent, and of those that check whether there is any other minimum.
FIRST = "first"
CHECK = "check"
POLISH = "polish"  # of a descent from a point that another optimizer has found
FEWEST_AGREEING = 5
AMPLE_AGREEING = 20  # they miss a basin that is a fifth of the space once in a hundred searches
AMPLE_FOR_CHECKS = 5000  # evaluations, after which the fewest will do


def is_confirmed(agreements: int, descents: int, spent: int) -> bool:
    return agreements == descents >= (FEWEST_AGREEING if spent >= AMPLE_FOR_CHECKS else AMPLE_AGREEING)


class Preferences(NamedTuple):
    """What the user has asked for."""

    algorithm: str = "auto"
    population: int | None = None
    start: list[float] | None = None
    options: Mapping[str, Any] = {}  # of that algorithm
    experiments: int = 0  # so many first evaluations are run by hand, and cannot measure a slope
    may_end_early: bool = False  # whether it is to stop once it has converged


class PastStage(NamedTuple):
    """A stage that has run."""

    role: str
    optimizer: str
    evaluations: int
    has_improved: bool
    cost: float = math.inf  # its least


class NextStage(NamedTuple):
    role: str
    stage: Stage


def _has_many_reals(space: Space) -> bool:
    return space.axes > MOST_CORRELATED_AXES and not space.cube.levels.any()


def _resident_choice(space: Space, wanted: Stage, is_constrained: bool) -> str:
    """CMA-ES ends up ahead wherever it has the generations, and the samples, to learn a shape."""
    if space.objectives > 1:
        return "nsga2"
    size = wanted.population or usual_population(space.axes)
    if space.cube.levels.any() or size < LEAST_SIZE:
        return "cmaes"
    if is_constrained and space.axes <= MOST_CONSTRAINED_CMAES_AXES:
        return "cmaes"  # mirrored pairs that straddle an edge show nothing of the slope along it
    generations = wanted.evaluations / size
    if _has_many_reals(space):
        can_learn = size >= LEAST_MEMBERS_PER_AXIS * space.axes and generations >= space.axes
    else:
        can_learn = generations >= LEARNING_GENERATIONS + LEARNING_GENERATIONS_PER_AXIS * space.axes
    return "cmaes" if can_learn else "nes"


def resident_stage(space: Space, wanted: Stage, best: Any, is_constrained: bool) -> Stage:
    """For a search that stays on its backend: one optimizer, started again whenever it is done.

    `wanted` has what the user gave, and the number of this start.
    """
    name = _resident_choice(space, wanted, is_constrained) if wanted.optimizer == "auto" else wanted.optimizer
    start = wanted.start
    if wanted.number:
        start = best if name == "nes" or wanted.number % 2 == 0 else None
    elif start is None and name in ("cmaes", "nes"):
        start = np.full(space.axes, 0.5)
    size = wanted.population
    if name == "cmaes" and not size:
        growth = GROWTH ** min(wanted.number, MOST_GROWTHS)
        size = (
            _noisy_population(space, wanted.evaluations)
            if space.is_noisy
            else usual_population(space.axes) * growth
        )
        size = min(size, MOST_RESIDENT_POPULATION)
    return wanted._replace(optimizer=name, start=start, population=size)


def _noisy_population(space: Space, evaluations: int) -> int:
    """A large population averages the noise out."""
    generations = NOISY_GENERATIONS + NOISY_GENERATIONS_PER_AXIS * space.axes
    return max(usual_population(space.axes), evaluations // generations)


@dataclass
class Planner:
    space: Space
    preferences: Preferences
    past: Sequence[PastStage]
    budget: int  # for the whole search
    left: int
    best: list[float] | None
    is_constrained: bool
    rng: np.random.Generator
    agreements: int  # descents that have ended at the best value
    has_news: bool  # whether it was just told of a better point

    def next(self) -> NextStage:
        algorithm = self.preferences.algorithm
        if algorithm == "cmaes":
            return self._noisy_cmaes() if self.space.is_noisy else self._cmaes_restart(self.left)
        if algorithm != "auto":
            return self._evolution(algorithm, self.left)
        if self.space.objectives > 1:
            return self._bayesian() or self._evolution("nsga2", self.left)
        if self._has_few_evaluations_for_its_genes():
            return self._many_genes()
        if self.space.is_noisy:
            return self._under_noise()
        if choice := self._check() or self._descent() or self._bayesian() or self._along_axes():
            return choice
        room = max(1, self.left - self._kept_for_last_polish())
        if self._has(PERMUTATION):
            return self._evolution("mixed-ga", room)
        if self.is_constrained and not self.space.cube.levels.any() and self._suits_long_evolution():
            return self._evolution("de", min(room, int(CONSTRAINED_EVOLUTION_SHARE * self.budget)))
        if self.space.cube.levels.any() or self.is_constrained:
            return self._mixed(room)
        return self._real(room)

    def _has(self, kind: int) -> bool:
        return bool((self.space.cube.kinds == kind).any())

    def _runs(self, role: str) -> int:
        return sum(entry.role == role for entry in self.past)

    def _spent(self, role: str) -> int:
        return sum(entry.evaluations for entry in self.past if entry.role == role)

    @property
    def _reals(self) -> int:
        return int(np.count_nonzero(self.space.cube.levels == 0))

    @property
    def _is_by_hand(self) -> bool:
        return self.budget - self.left < self.preferences.experiments

    @property
    def _can_descend(self) -> bool:
        if self._is_by_hand:
            return False
        is_too_large = self.is_constrained and self._reals > MOST_CONSTRAINED_AXES
        least = LEAST_FOR_A_DESCENT if self._suits_a_model() else LEAST_FOR_A_LONE_DESCENT
        return self._reals > 0 and not is_too_large and self.budget >= least * (self._reals + 1)

    def _kept_for_last_polish(self) -> int:
        kept = min(MOST_FOR_A_POLISH * self._reals, int(LAST_POLISH_SHARE * self.budget))
        return kept if self._can_descend and 2 * self._reals < kept < self.left / 2 else 0

    def _first_starts(self, best: list[float]) -> list[float]:
        """One after another. Without `x0` there are several, or every seed would find the same minimum."""
        if self.preferences.start:
            return best
        offsets = self.rng.uniform(-FIRST_OFFSET, FIRST_OFFSET, (OTHER_FIRST_STARTS, self.space.axes))
        return [*best, *(best + offsets).clip(0, 1).ravel().tolist()]

    def _descent(self) -> NextStage | None:
        """At the start, and whenever another optimizer has found a better point."""
        if not self._can_descend or self.best is None:
            return None
        if not self.past and not self.space.cube.levels.any():
            most = self._most_for_a_descent
            is_alone = self.budget < LEAST_FOR_A_DESCENT * (self._reals + 1)
            share = self.budget if is_alone else int(FIRST_DESCENT_SHARE * self.budget)
            return NextStage(FIRST, Stage("local", min(most, share), start=self._first_starts(self.best)))
        if self.has_news or (
            self.past and self.past[-1].has_improved and self.past[-1].role not in (FIRST, POLISH)
        ):
            return NextStage(POLISH, Stage("local", MOST_FOR_A_POLISH * self._reals, start=self.best))
        return None

    def _check(self) -> NextStage | None:
        """Descents from random points, for as long as all end at one value."""
        if not self.preferences.may_end_early or not 0 < self.agreements == len(self.past):
            return None
        return NextStage(CHECK, Stage("local", self._most_for_a_descent))

    @property
    def _most_for_a_descent(self) -> int:
        return max(MOST_FOR_A_DESCENT * self._reals, self.budget // 20)

    def _has_few_evaluations_for_its_genes(self) -> bool:
        is_short = self.budget < LEAST_FOR_MANY_GENES * self.space.axes
        return _has_many_reals(self.space) and is_short and not self.is_constrained

    def _many_genes(self) -> NextStage:
        """In a box, two gradients come first, since they may settle a simple function.

        The rest starts where that did: a long first step would leave a network's units saturated.
        """
        if not (self.past or self.space.is_noisy or is_open(self.space.cube)) and (first := self._descent()):
            most = min(self.budget, LEAST_FOR_A_LONE_DESCENT * (self._reals + 1) + LINE_SEARCHES)
            return first._replace(stage=first.stage._replace(evaluations=most))
        start = self.best if self._runs("nes") else self.preferences.start
        return NextStage("nes", Stage("nes", self.left, self.preferences.population, start))

    def _suits_a_model(self) -> bool:
        small = SMALL_MIXED_BUDGET if self.space.cube.levels.any() else SMALL_BUDGET
        is_small = self.budget <= small or self._is_by_hand
        return is_small and self.space.axes <= MOST_BAYESIAN_AXES and not self._has(PERMUTATION)

    def _bayesian(self) -> NextStage | None:
        if self._runs("model") or not self._suits_a_model():
            return None
        return NextStage("model", Stage("bayesian", min(self.budget, MOST_BAYESIAN_EVALUATIONS)))

    def _along_axes(self) -> NextStage | None:
        most = min(MOST_FOR_COORDINATES * self.space.axes, int(COORDINATE_SHARE * self.budget))
        is_possible = self.best is not None and not self._has(PERMUTATION) and not self.is_constrained
        is_affordable = most >= LEAST_FOR_A_DESCENT * self.space.axes
        if self._runs("axes") or self._is_by_hand or not (is_possible and is_affordable):
            return None
        return NextStage("axes", Stage("coordinate", most, start=self.best))

    def _evolution(self, optimizer: str, evaluations: int) -> NextStage:
        """Later ones are there to look elsewhere, so they start afresh. But `nes` cannot afford to."""
        is_first = self.has_news or all(entry.role == "model" for entry in self.past)
        start = self.best if (is_first and self.space.objectives == 1) or optimizer == "nes" else None
        if self.space.objectives > 1 and not self.past:
            start = self.preferences.start
        return NextStage(optimizer, Stage(optimizer, evaluations, self.preferences.population, start))

    def _least_cost(self, role: str) -> float:
        return min((entry.cost for entry in self.past if entry.role == role), default=math.inf)

    def _restart_role(self, roles: list[str]) -> str:
        """The one that is furthest below its share. That share is large for those that do best."""
        least = min(map(self._least_cost, roles))

        def share(role: str) -> float:
            is_leading = self._least_cost(role) <= least + LEVEL * abs(least)
            return RESTART_SHARES[role][not is_leading]

        return min(roles, key=lambda role: self._spent(role) / share(role))

    def _longest_run(self, room: int, growth: float) -> int:
        axes = self.space.axes
        return min(room, int(MOST_FOR_A_RUN * axes * math.sqrt(growth * max(1, axes / USUAL_AXES))))

    def _first_cmaes(self, room: int, usual: int, with_descents: bool) -> NextStage:
        """Descents have settled a smooth function by now, and a rugged one wants a larger population."""
        axes = self.space.axes
        start = self.best or [0.5] * axes
        if not with_descents or room <= LEAST_FOR_A_WIDE_START * axes:
            return NextStage("wide", Stage("cmaes", room, usual, start))
        if self._runs("descent") < SCOUTS and not self.has_news:
            return NextStage("descent", Stage("local", MOST_FOR_A_SCOUT * self._reals + LINE_SEARCHES))
        size = self.preferences.population or FIRST_GROWTH * usual
        return NextStage("wide", Stage("cmaes", self._longest_run(room, 1), size, start))

    def _cmaes_restart(self, room: int, with_descents: bool = False) -> NextStage:
        """Hansen's BIPOP (2009): ever larger populations take turns with small ones in small regions."""
        axes = self.space.axes
        usual = self.preferences.population or usual_population(axes)
        wide_runs = self._runs("wide")
        if not wide_runs or self.has_news:
            return self._first_cmaes(room, usual, with_descents)
        role = self._restart_role(list(RESTART_SHARES) if with_descents else ["wide", "narrow"])
        wanted = (SECOND_GROWTH if with_descents else GROWTH) * GROWTH ** min(wide_runs - 1, MOST_GROWTHS)
        affordable = max(1, room / (usual * (FEWEST_GENERATIONS + GENERATIONS_PER_AXIS * axes)))
        growth = 1.0 if self.preferences.population else min(wanted, affordable)
        if role == "wide":
            most = self._longest_run(room, growth) if with_descents else room
            return NextStage(role, Stage("cmaes", most, int(usual * growth)))
        if role == "descent":
            return NextStage(role, Stage("local", min(room, MOST_FOR_A_POLISH * self._reals + LINE_SEARCHES)))
        size = int(usual * max(1, growth / 2) ** (self.rng.random() ** 2))
        spread = Stage._field_defaults["spread"] * 0.01 ** self.rng.random()
        start = self.best if self._runs("narrow") % 2 == 0 else None
        return NextStage(
            role,
            Stage(
                "cmaes",
                min(self._longest_run(room, 1), self._spent("wide") // 2 + usual),
                size,
                start,
                spread,
            ),
        )

    def _real(self, room: int) -> NextStage:
        axes = self.space.axes
        wanted = max(EVOLUTION_SHARE * self.budget, AMPLE_FOR_EVOLUTION * axes)
        for_evolution = int(min(wanted, MOST_EVOLUTION_SHARE * self.budget))
        if for_evolution < LEAST_FOR_EVOLUTION * axes or self._spent("de") > for_evolution / 2:
            return self._cmaes_restart(room, self._can_descend)
        if self.left <= for_evolution:
            return self._evolution("de", room)
        return self._cmaes_restart(
            self.left - for_evolution if self._runs("wide") else room, self._can_descend
        )

    def _suits_long_evolution(self) -> bool:
        """Once, since descents settle smooth constrained problems, and what is left has many minima."""
        return not self._runs("de") and self.budget >= LEAST_FOR_CONSTRAINED_EVOLUTION * self.space.axes

    def _mixed(self, room: int) -> NextStage:
        """No one optimizer suits all of these, so the one that has had least goes next."""
        turn = min(room, math.ceil(MIXED_FIRST_SHARE * self.budget))
        evolutions = ["mixed-ga", "de"] if self._has(CHOICE) else ["de"]
        if self.space.axes > MOST_CORRELATED_AXES and not self._has(CHOICE):
            return self._cmaes_restart(room)
        spent = {name: self._spent(name) for name in evolutions}
        optimizer = min(spent, key=spent.__getitem__)
        if self._spent("wide") + self._spent("narrow") <= spent[optimizer]:
            return self._cmaes_restart(turn)
        return self._evolution(optimizer, turn)

    def _noisy_cmaes(self) -> NextStage:
        size = self.preferences.population or _noisy_population(self.space, self.left)
        return NextStage("wide", Stage("cmaes", self.left, size, None if self._runs("wide") else self.best))

    def _under_noise(self) -> NextStage:
        if self._has(PERMUTATION):
            return self._evolution("mixed-ga", self.left)
        return self._bayesian() or self._noisy_cmaes()
