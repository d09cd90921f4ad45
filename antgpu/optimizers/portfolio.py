"""Optimizers one after another, as `plans` chooses them."""

import math
from itertools import zip_longest

import numpy as np

from antgpu.engine.generation import Proposal, Space, Stage
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.space import middle
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.search.tables import HIGHEST_FEASIBLE_COST, LEAST_VIOLATION, MOST_VIOLATION, PERMUTATION
from antgpu.optimizers import OPTIMIZERS
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.minima import Minima
from antgpu.optimizers.nsga2 import USUAL_SIZE, Nsga2
from antgpu.optimizers.plans import (
    CHECK,
    FIRST,
    POLISH,
    NextStage,
    PastStage,
    Planner,
    Preferences,
    is_confirmed,
)
from antgpu.optimizers.racing import MOST_RUNNERS, Race, Winner
from antgpu.optimizers.stage import RunningStage

# A proposal's source is the number of its stage, or one of these.
OUTSIDE = -1  # no optimizer made it
SPARE = -2
HILL_TEST = -3

RACE_SHARE = 0.25  # of a noisy search's budget, beyond what any search needs:
LEAST_FOR_SEARCHING = 24
FEWEST_REPEATS = 2  # for an interval
# A stage is given up, as a *pilot*, if the time leaves so many times more or fewer evaluations than planned.
PILOT = "pilot"
MISPLANNED = 3
OVERTAKEN = "overtaken"  # likewise, if results that it did not ask for are better than its own
MOST_PILOTS = 4
RESTARTS = ("wide", "narrow", "descent")
CONVERGING = ("local", "cmaes", "de", "nes")  # those that are done only at a minimum
SPARE_STAGE_NUMBER = 2**32
MOST_OVERHEARD = 150  # of the first evaluations, which each new stage hears of
MOST_EARLIER = 300  # likewise, of the results that it did not ask for
# A descent agrees with the best value if it ends within the less of these: of all that it gained, and of 1.
AGREEING_SHARE = 1e-8
AGREEING_GAP = 1e-6


class Portfolio:
    """While the current optimizer waits for results, a *spare* one can keep other workers busy."""

    saved = (
        "_past",
        "_favourites",
        "_first_results",
        "_refuge",
        "_refuge_depth",
        "_has_outsiders",
        "_has_constraints",
        "_role",
        "_spent_before",
        "_cost_before",
        "_planned_budget",
        "_earlier",
        "_stage_best",
        "_stage_first_cost",
        "_stage_cost",
        "_agreements",
        "has_converged",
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
        self._first_results = np.empty((0, space.axes + space.objectives))  # a point, then its costs
        self._earlier = self._first_results  # best first
        self.minima = Minima(space.axes)
        self._agreements = 0  # descents that have ended at the best value
        self.has_converged = False
        self._refuge: list[float] = []  # under noise, the point that lies deepest inside the constraints
        self._refuge_depth = -np.inf
        self._has_outsiders = False
        self._has_constraints = False
        # Of the current stage:
        self._role = ""
        self._spent_before = 0
        self._cost_before = np.inf
        self._planned_budget = 0
        self._stage_best = np.empty(0)  # a point, then its cost
        self._stage_first_cost = np.nan
        self._stage_cost = np.inf  # its least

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
        return PastStage(
            self._role, current.stage.optimizer, spent - self._spent_before, has_improved, self._stage_cost
        )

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
            in_earnest = [entry for entry in past if entry.role not in (PILOT, OVERTAKEN)]
            planner = Planner(
                self.space,
                self._preferences,
                in_earnest,
                search_budget,
                left,
                self._best(),
                is_constrained,
                rng,
                self._agreements,
                has_news=self._role == OVERTAKEN,
            )
            role, stage = planner.next()
            is_rival = role in RESTARTS and stage.start is None
            if (
                is_rival
                and self._preferences.algorithm == "auto"
                and not (is_constrained or self.space.is_noisy)
            ):
                stage = stage._replace(cost_to_beat=self.leaders.best_cost)
            if stage.start is not None or self.space.objectives > 1:
                stage = stage._replace(elites=self._elites(stage))
        self.current = self._started(stage._replace(number=len(past)))
        for results in self._earlier, self._first_results:
            self.current.optimizer.overhear(*np.hsplit(results, [self.space.axes]))
        if self._race_now:
            self._race_now.refuge = self._refuge
        self._past = past
        self._favourites = favourites
        self._role = role
        self._spent_before = spent if past else 0
        self._cost_before = self.leaders.best_cost
        self._planned_budget = budget
        self._stage_best = np.empty(0)
        self._stage_first_cost = np.nan
        self._stage_cost = np.inf
        return self.current

    def _elites(self, stage: Stage) -> list[list[float]] | None:
        """For a population that begins with results that were not its own."""
        inherits_a_front = self.space.objectives > 1 and self._role in ("model", PILOT)
        if not (OPTIMIZERS[stage.optimizer].has_population and (self.has_earlier or inherits_a_front)):
            return None
        has_value = self._earlier[:, self.space.axes] < np.inf
        points = [*self.leaders.points.tolist(), *self._earlier[has_value, : self.space.axes].tolist()]
        return list(map(list, dict.fromkeys(map(tuple, points))))

    def _agrees(self) -> bool:
        """Whether the stage has come down to the best value of those before it."""
        if not len(self._stage_best):
            return False
        least = self.leaders.best_cost
        gained = self._stage_first_cost - least
        tolerance = min(AGREEING_SHARE * gained, AGREEING_GAP * max(1, abs(least)))
        return gained > 0 and (
            self._role == FIRST or max(self._stage_best[-1], self._cost_before) - least <= tolerance
        )

    def _review_stage(self, current: RunningStage) -> None:
        """One that is over may have found a minimum. A plateau is none."""
        if len(self._stage_best) and self._stage_best[-1] <= HIGHEST_FEASIBLE_COST:
            agrees = self._role in (FIRST, CHECK) and self._agrees()
            self._agreements += bool(agrees)
            depth = self._stage_first_cost - self._stage_best[-1]
            is_done = current.optimizer.is_done and not current.optimizer.has_given_up
            has_converged = is_done and current.stage.optimizer in CONVERGING
            if (has_converged and (depth > 0 or self._role == POLISH)) or (agrees and self._role == CHECK):
                self.minima.add(
                    self._stage_best, depth if self._stage_first_cost <= HIGHEST_FEASIBLE_COST else 0
                )
        self._stage_best = np.empty(0)
        current.optimizer.is_done = True

    def _is_confirmed(self, spent: int) -> bool:
        descents = sum(entry.role in (FIRST, CHECK) for entry in self.entries(spent))
        is_wanted = self._preferences.may_end_early and self._role == CHECK
        return is_wanted and is_confirmed(self._agreements, descents, spent)

    def _is_time_to_race(self, spent: int, budget: int) -> bool:
        return self.space.is_noisy and spent >= self._search_budget(budget) and len(self.leaders.points) > 0

    @property
    def has_earlier(self) -> bool:
        return len(self._earlier) > 0

    @property
    def is_racing(self) -> bool:
        return self._race_now is not None

    @property
    def is_measuring(self) -> bool:
        return bool(self._race_now and len(self._race_now.runners) == 1)

    def would_begin_race(self, spent: int, budget: int) -> bool:
        return not self._race_now and self._is_time_to_race(spent, budget)

    def _is_over(self, current: RunningStage, spent: int, budget: int) -> bool:
        if self._race_now:  # only a larger budget ends it, and not a flicker in its estimate
            return spent < self._search_budget(self._search_budget(budget))
        if self._role in (PILOT, OVERTAKEN) or (self._role == CHECK and self._agrees()):
            return True
        if (
            self.space.objectives > 1 and current.optimizer.ranks_fronts
        ):  # a front gains nothing from a restart, unless it would get no points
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
        self.minima.give_up_test()
        return True

    def end_stage(self) -> None:
        """For an optimizer that proposes only what is known already."""
        if self.current and not self._race_now:
            self.current.optimizer.is_done = True

    def ask(self, spent: int, budget: int) -> tuple[int, Proposal] | None:
        """A proposal with its source. `spent` counts the evaluations that have been asked for."""
        current = self.current
        if current is None or self._is_over(current, spent, budget):
            if current:
                self._review_stage(current)
            if probes := self.minima.ask():
                return HILL_TEST, probes
            self.has_converged = self._is_confirmed(spent)
            if self.has_converged:
                return None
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

    def _seek_refuge(self, points: Floats, measured: Measurements) -> None:
        """Depth is the product of the slacks, which no constraint's unit changes, as a logarithm."""
        is_feasible = measured.cost <= HIGHEST_FEASIBLE_COST
        slacks = (-measured.constraints[is_feasible]).clip(LEAST_VIOLATION, MOST_VIOLATION)
        depths = np.log(slacks).sum(axis=1)
        if len(depths) and depths.max() > self._refuge_depth:
            self._refuge = points[is_feasible][depths.argmax()].tolist()
            self._refuge_depth = float(depths.max())

    def _follow_stage(self, points: Floats, costs: Floats) -> None:
        best = costs.argmin()
        if not len(self._stage_best) or costs[best] < self._stage_best[-1]:
            self._stage_best = np.append(points[best], costs[best])
            self._stage_cost = min(self._stage_cost, float(costs[best]))
        if math.isnan(self._stage_first_cost):
            self._stage_first_cost = float(costs[best])

    def _remember(self, points: Floats, costs: Floats) -> None:
        """Of too many, the best half of what fits, and an even sample of the rest."""
        results = np.vstack([self._earlier, np.hstack([points, costs])])
        results = results[results[:, self.space.axes].argsort(kind="stable")]
        half = MOST_EARLIER // 2
        if len(results) > MOST_EARLIER:
            results = results[np.r_[:half, np.linspace(half, len(results) - 1, half).astype(int)]]
        self._earlier = results
        if self.current:
            self.current.optimizer.overhear(*np.hsplit(results, [self.space.axes]))

    def expect(self, points: Floats) -> None:
        """Somebody is evaluating these, and will not say how that ends."""
        self._remember(points, np.full((len(points), self.space.objectives), np.nan))

    def learn(self, points: Floats, measured: Measurements) -> None:
        """Of results that it did not ask for. An optimizer that they beat starts again from them."""
        before = self.leaders.points
        self._remember(points, measured.costs)
        self._has_outsiders = True
        self._has_constraints |= measured.constraints.size > 0
        self.leaders = self.leaders.merged(points, measured)
        listens = self.current is None or self._race_now or self._role == "model"
        if not listens and not np.array_equal(before, self.leaders.points):
            self._role = OVERTAKEN

    def tell(self, source: int, proposal: Proposal, measured: Measurements) -> None:
        if len(self._first_results) < MOST_OVERHEARD:
            results = np.hstack([proposal.points, measured.costs])
            self._first_results = np.vstack([self._first_results, results])[:MOST_OVERHEARD]
        if self.current and source != self.current.stage.number:
            self.current.optimizer.overhear(proposal.points, measured.costs)
        elif self.space.objectives == 1 and not self.space.is_noisy:
            self._follow_stage(proposal.points, measured.cost)
        if source == HILL_TEST:
            self.minima.tell(measured.cost)
        self._has_outsiders |= source == OUTSIDE or self._role == "model"
        self._has_constraints |= measured.constraints.size > 0
        if self.space.is_noisy and measured.constraints.size:
            self._seek_refuge(proposal.points, measured)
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
        return State.of_attributes(self, self.saved) | running | leaders | self.minima.state().named("minima")

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self._past = [PastStage(*entry) for entry in self._past]
        self.minima.restore(state.part("minima"))
        measured = Measurements.of(state.arrays["leaders_table"], self.space.objectives)
        self.leaders = self.leaders._replace(points=state.arrays["leaders"], measured=measured)
        self.current = self._restored(state.part("current"))
        self._spare = self._restored(state.part("spare"))
