"""Optimizers one after another, as `plans` chooses them."""

import math
from itertools import zip_longest

import numpy as np

from antgpu.engine.generation import Proposal, Space, Stage
from antgpu.engine.measurements import Measurements
from antgpu.engine.space import middle
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.search.tables import PERMUTATION
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.nsga2 import USUAL_SIZE, Nsga2
from antgpu.optimizers.plans import NextStage, PastStage, Planner, Preferences
from antgpu.optimizers.racing import MOST_RUNNERS, Race, Winner
from antgpu.optimizers.stage import RunningStage

# A proposal's source is the number of its stage, or one of these.
OUTSIDE = -1  # no optimizer made it
SPARE = -2

RACE_SHARE = 0.25  # of a noisy search's budget, beyond what any search needs:
LEAST_FOR_SEARCHING = 24
FEWEST_REPEATS = 2  # for an interval
# A stage is given up, as a *pilot*, if the time leaves so many times more or fewer evaluations than planned.
PILOT = "pilot"
MISPLANNED = 3
MOST_PILOTS = 4
SPARE_STAGE_NUMBER = 2**32
MOST_OVERHEARD = 150  # of the first evaluations, which each new stage hears of


class Portfolio:
    """While the current optimizer waits for results, a *spare* one can keep other workers busy."""

    saved = (
        "_past",
        "_favourites",
        "_first_results",
        "_has_outsiders",
        "_has_constraints",
        "_role",
        "_spent_before",
        "_cost_before",
        "_planned_budget",
    )

    def __init__(self, space: Space, preferences: Preferences) -> None:
        self.space = space
        self._preferences = preferences
        most_leaders = (preferences.population or USUAL_SIZE) if space.objectives > 1 else 1
        self.leaders = Leaders.none_yet(space, MOST_RUNNERS if space.is_noisy else most_leaders)
        self.current: RunningStage | None = None
        self._spare: RunningStage | None = None
        self._past: list[PastStage] = []
        self._favourites: list[list[float]] = []
        self._first_results = np.empty((0, space.axes + 1))  # a point, then its cost
        self._has_outsiders = False
        self._has_constraints = False
        # Of the current stage:
        self._role = ""
        self._spent_before = 0
        self._cost_before = np.inf
        self._planned_budget = 0

    def _started(self, stage: Stage) -> RunningStage:
        return RunningStage(self.space._replace(stage=stage), self._preferences.options)

    def _restored(self, state: State) -> RunningStage | None:
        if not state.values:
            return None
        running = self._started(Stage(*state.values["stage"]))
        running.restore(state)
        return running

    @property
    def _race_now(self) -> Race | None:
        optimizer = self.current and self.current.optimizer
        return optimizer if isinstance(optimizer, Race) else None

    def _entry(self, current: RunningStage, spent: int) -> PastStage:
        has_improved = self.leaders.best_cost < self._cost_before
        return PastStage(self._role, current.stage.optimizer, spent - self._spent_before, has_improved)

    def entries(self, spent: int) -> list[PastStage]:
        return [*self._past, self._entry(self.current, spent)] if self.current else []

    def _search_budget(self, budget: int) -> int:
        if not self.space.is_noisy:
            return budget
        for_race = max(FEWEST_REPEATS, int(RACE_SHARE * (budget - LEAST_FOR_SEARCHING)))
        return budget - min(for_race, budget // 2)

    def _best(self) -> list[float] | None:
        if len(self.leaders.points):
            return self.leaders.points[0].tolist()
        is_middle_first = self._preferences.start is None and self._preferences.algorithm == "auto"
        if is_middle_first and not len(self._first_results):  # it is handed out, and its result is not in yet
            return middle(self.space.cube)[0].tolist()
        return self._preferences.start

    def _race(self, evaluations: int, favourites: list[list[float]]) -> NextStage:
        if self.space.region and favourites:
            points, violations = self.space.region.repair(np.array(favourites))
            favourites = points[violations == 0].tolist()
        # A short race has room for only the first few. A model's favourite then beats the luckiest point.
        leaders = self.leaders.points.tolist()
        has_model = self.current and self.current.stage.optimizer == "bayesian"
        pairs = zip_longest(favourites, leaders) if has_model else zip_longest(leaders, favourites)
        runners = dict.fromkeys(tuple(point) for pair in pairs for point in pair if point)
        start = [number for runner in runners for number in runner]
        return NextStage("race", Stage("race", evaluations, start=start))

    def _begin_stage(self, spent: int, budget: int) -> RunningStage:
        """Nothing changes until the optimizer is there, since Ctrl-C may come while it compiles."""
        past = self.entries(spent)
        favourites = self._favourites
        if self.current and self.space.is_noisy:
            favourites = [*self.current.optimizer.favourites().tolist(), *favourites][:MOST_RUNNERS]
        search_budget = self._search_budget(budget)
        if self._is_time_to_race(spent, budget):
            role, stage = self._race(budget - spent, favourites)
        else:
            rng = np.random.default_rng(stream(self.space.seed, Purpose.PLANNING, len(past)))
            left = max(1, search_budget - spent)
            is_constrained = bool(self.space.region) or self._has_constraints
            in_earnest = [entry for entry in past if entry.role != PILOT]
            planner = Planner(
                self.space,
                self._preferences,
                in_earnest,
                search_budget,
                left,
                self._best(),
                is_constrained,
                rng,
            )
            role, stage = planner.next()
        self.current = self._started(stage._replace(number=len(past)))
        self.current.optimizer.overhear(self._first_results[:, :-1], self._first_results[:, -1])
        self._past = past
        self._favourites = favourites
        self._role = role
        self._spent_before = spent if past else 0
        self._cost_before = self.leaders.best_cost
        self._planned_budget = budget
        return self.current

    def _is_time_to_race(self, spent: int, budget: int) -> bool:
        return self.space.is_noisy and spent >= self._search_budget(budget) and len(self.leaders.points) > 0

    @property
    def is_measuring(self) -> bool:
        return bool(self._race_now and len(self._race_now.runners) == 1)

    def would_begin_race(self, spent: int, budget: int) -> bool:
        return not self._race_now and self._is_time_to_race(spent, budget)

    def _is_over(self, current: RunningStage, spent: int, budget: int) -> bool:
        if self._race_now:  # only a larger budget ends it, and not a flicker in its estimate
            return spent < self._search_budget(self._search_budget(budget))
        if self._role == PILOT:
            return True
        if self.space.objectives > 1:  # a front gains nothing from a restart, unless it would get no points
            return current.optimizer.is_done and not current.optimizer.is_asynchronous
        is_spent = spent - self._spent_before >= current.optimizer.evaluations
        return current.optimizer.is_done or is_spent or self._is_time_to_race(spent, budget)

    def replan(self, spent: int, budget: int) -> bool:
        """Fit the current stage to a new estimate of the budget. Return whether it is given up instead."""
        current = self.current
        if current is None or self._race_now or self._role == PILOT:
            return False
        change = max(1, budget - self._spent_before) / max(1, self._planned_budget - self._spent_before)
        current.optimizer.evaluations = math.ceil(change * current.stage.evaluations)
        pilots = sum(entry.role == PILOT for entry in self._past)
        if 1 / MISPLANNED < change < MISPLANNED or 2 * spent > budget or pilots >= MOST_PILOTS:
            return False
        self._role = PILOT
        self._has_outsiders = True
        return True

    def end_stage(self) -> None:
        """For an optimizer that proposes only what is known already."""
        if self.current and not self._race_now:
            self.current.optimizer.is_done = True

    def ask(self, spent: int, budget: int) -> tuple[int, Proposal] | None:
        """A proposal with its source. `spent` counts the evaluations that have been asked for."""
        current = self.current
        if current is None or self._is_over(current, spent, budget):
            current = self._begin_stage(spent, budget)
        proposal = current.ask()
        if self._race_now:
            most = budget - spent if self.is_measuring and spent < budget else None
            return proposal and (current.stage.number, proposal.rows(slice(most)))
        if proposal is None:
            return SPARE, self._ask_spare(budget - spent)
        if self.space.is_noisy:  # so that the race gets its share
            proposal = proposal.rows(slice(max(1, self._search_budget(budget) - spent)))
        return current.stage.number, proposal

    def _ask_spare(self, left: int) -> Proposal:
        if self._spare is None or self._spare.optimizer.is_done:
            name = "mixed-ga" if (self.space.cube.kinds == PERMUTATION).any() else "cmaes"
            number = self._spare.stage.number + 1 if self._spare else SPARE_STAGE_NUMBER
            self._spare = self._started(Stage(name, max(1, left), start=self._best(), number=number))
        proposal = self._spare.ask()
        assert proposal is not None  # neither of the two ever waits
        return proposal

    def excuse(self, evaluations: int) -> None:
        """So many were the spare optimizer's, and do not count against the current stage."""
        self._spent_before += evaluations

    def tell(self, source: int, proposal: Proposal, measured: Measurements) -> None:
        if len(self._first_results) < MOST_OVERHEARD:
            results = np.column_stack([proposal.points, measured.cost])
            self._first_results = np.vstack([self._first_results, results])[:MOST_OVERHEARD]
        if self.current and source != self.current.stage.number:
            self.current.optimizer.overhear(proposal.points, measured.cost)
        self._has_outsiders |= source == OUTSIDE
        self._has_constraints |= measured.constraints.size > 0
        current = self.current
        # NSGA-II ranks its population anyway, which serves as the front if it has seen every point.
        is_its_own = self.space.objectives > 1 and not self._has_outsiders
        ranker = current and current.optimizer
        if is_its_own and current and isinstance(ranker, Nsga2) and ranker.size == self.leaders.most:
            current.tell(proposal, measured)
            self.leaders = Leaders(*ranker.front(), self.leaders.most)
            return
        self.leaders = self.leaders.merged(proposal.points, measured)
        if source == SPARE and self._spare:
            self._spare.tell(proposal, measured)
        elif current and source == current.stage.number:
            current.tell(proposal, measured)

    def winner(self) -> Winner | None:
        return self._race_now.winner() if self._race_now else None

    def state(self) -> State:
        stages = {"current": self.current, "spare": self._spare}
        running = State.of({}, {name: stage.state() for name, stage in stages.items() if stage})
        leaders = State({}, {"leaders": self.leaders.points, "leaders_table": self.leaders.measured.table})
        return State.of_attributes(self, self.saved) | running | leaders

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self._past = [PastStage(*entry) for entry in self._past]
        measured = Measurements.of(state.arrays["leaders_table"], self.space.objectives)
        self.leaders = self.leaders._replace(points=state.arrays["leaders"], measured=measured)
        self.current = self._restored(state.part("current"))
        self._spare = self._restored(state.part("spare"))
