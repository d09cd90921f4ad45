"""The search behind `dispatch`: a few plans cool side by side, cut into parts in each generation."""

import math
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np

from antgpu.backends import Backend
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.dispatch.search import AnnealingStep, PlanScore
from antgpu.kernels.dispatch.tables import FOLLOWS, ProblemData
from antgpu.routing.dispatch.encoding import EncodedPlan, PlanEncoding
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.parts import cut, shared_fleet
from antgpu.routing.dispatch.searches import FIRST_STEP, USUAL_RUIN, RouteSearches, ScoredPlan, joined_plan

STOPS_PER_PART = 400
FEWEST_STOPS_PER_PART = 150  # if that gives every thread a part
FEWEST_ROUTES_PER_PART = 10
MOST_PARTS = 32
FEWEST_SEARCHES = 2
MOST_PLANS = 16
SECONDS_TO_COOL = 5e-5  # one plan, times the square of its stops
SLOWDOWN_BY_RULES = 3
MOST_SEARCHED_STOPS = 1_000_000  # over all searches, which bounds their memory

FIRST_PLAN_ROUNDS = 30
USUAL_ROUNDS = 2000  # of a search in a generation, if no time is given
FEWEST_ROUNDS = 5
FEWEST_GENERATIONS = 120  # in a time limit, so that it is kept and the parts change often
LONGEST_GENERATION_SECONDS = 0.2
SHORTEST_GENERATION_SECONDS = 0.004  # or handing out the work would take longer than the work
FASTEST_GROWTH = 3  # of the rounds, from one generation to the next

# In the cost of a usual leg between two stops.
FIRST_TEMPERATURE = 1.5
LAST_TEMPERATURE = 0.04
WARMER_WITH_CHOICES = 3  # a change then moves a break or a window, which costs more than a leg
INITIAL_HEAD_START = 0.5  # of the cooling, so that a plan which was given is not melted down
PACKING_SHARE = 0.5  # of the search, in which serving every stop is all that counts
SELECTION_SHARES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # at which the worst plan gives way to the best
REPLACED_SHARE = 0.25  # of the plans, at each of those
CROSSING_RATE = np.float32(0.4)
MOST_HOPE = 10  # see `recreate`

# A balanced search first charges for shifts that come near the longest so far, and then only for longer ones.
LEVELLING_SHARE = 0.75  # of the search
FIRST_TARGET_SHARE = 0.9  # of the longest shift
LAST_TARGET_SHARE = 0.99
OVERTIME_RATE = 2  # times what a unit of time costs otherwise
FINAL_OVERTIME_RATE = 1e6
FINAL_TARGET_SHARE = 1 + 1e-7  # since the longest shift is rounded


class Techniques(NamedTuple):
    """What the search uses. The ablation turns these off one by one."""

    cooling: bool = True
    decomposition: bool = True
    split_strings: bool = True
    crossing: bool = True
    population: bool = True


class Decomposition(NamedTuple):
    plans: int
    parts: int  # of each

    @property
    def searches(self) -> int:
        return self.plans * self.parts


def _has_choices(data: ProblemData) -> bool:
    return bool(data.rules and data.rules.has_choices)


def population_for(data: ProblemData, time: float | None) -> int:
    """A small plan cools in a fraction of the time, so that several can, each to its own end."""
    seconds = SECONDS_TO_COOL * len(data.demands) ** 2 * (SLOWDOWN_BY_RULES if data.rules else 1)
    fewest = 1 if time and _has_choices(data) else FEWEST_SEARCHES
    return int(np.clip((time or 0) / seconds, fewest, MOST_PLANS))


def decomposition_for(stops: int, routes: int, threads: int, population: int) -> Decomposition:
    """More searches than threads share their time, so there are only as many as pay for themselves."""
    wanted = math.ceil(max(1, stops // STOPS_PER_PART) / threads) * threads
    parts = max(1, min(wanted, MOST_PARTS, stops // FEWEST_STOPS_PER_PART, routes // FEWEST_ROUTES_PER_PART))
    searches = min(threads, MOST_SEARCHED_STOPS // stops)
    return Decomposition(max(math.ceil(population / parts), searches // parts), parts)


def _plan_state(plan: ScoredPlan) -> State:
    unserved, longest, cost = plan.score
    return State({"score": (unserved, cost), "longest": longest}, plan.encoded._asdict())


def _stored_plan(state: State) -> ScoredPlan:
    unserved, cost = state.values["score"]
    return ScoredPlan(
        PlanScore(unserved, state.values.get("longest", 0.0), cost), EncodedPlan(**state.arrays)
    )


class Annealing:
    """With no time to plan for, its parts depend on the problem alone, so every backend gives one result."""

    def __init__(
        self, orders: Orders, encoding: PlanEncoding, backend: Backend, seed: int, techniques: Techniques
    ) -> None:
        self.encoding = encoding
        self.incumbent: ScoredPlan | None = None
        self.plans: list[ScoredPlan] = []
        self._orders = orders
        self._backend = backend
        self._seed = seed
        self._techniques = techniques
        self._generation = 0
        self._rounds = float(FEWEST_ROUNDS)
        self._leg_cost = 0.0
        self._share = 0.0
        self._decompose(Decomposition(1, 1))

    def _decompose(self, decomposition: Decomposition) -> None:
        self.decomposition = decomposition
        self._searches = RouteSearches(self.encoding.data, self._backend, decomposition.searches)

    def _temperature(self) -> float:
        """Rounded, since machines differ in a power's last digit."""
        head_start = INITIAL_HEAD_START if self._orders.initial else 0
        cooling = (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** (head_start + (1 - head_start) * self._share)
        warmth = WARMER_WITH_CHOICES if _has_choices(self.encoding.data) else 1
        return float(np.float32(self._leg_cost * FIRST_TEMPERATURE * warmth * cooling))

    def _overtime(self) -> tuple[float, float]:
        """The target's share of the longest shift, and the rate for going past it."""
        assert self.incumbent
        _, longest, cost = self.incumbent.score
        routes = max(1, int((self.incumbent.encoded.marks >= 0).sum()))
        usual_rate = max(abs(cost), self._leg_cost) / (routes * longest) if longest else 0.0
        if self._share >= LEVELLING_SHARE:
            return FINAL_TARGET_SHARE, FINAL_OVERTIME_RATE * usual_rate
        target_share = np.interp(self._share, (0, LEVELLING_SHARE), (FIRST_TARGET_SHARE, LAST_TARGET_SHARE))
        return float(target_share), OVERTIME_RATE * usual_rate

    def _step(self) -> AnnealingStep:
        techniques = self._techniques
        ruin = USUAL_RUIN if techniques.split_strings else USUAL_RUIN._replace(split_rate=np.float32(0))
        if techniques.crossing and not self._orders.shipments:  # whose ends it would part
            ruin = ruin._replace(crossing_rate=CROSSING_RATE)
        target_share, overtime_rate = self._overtime()
        assert self.incumbent
        unserved, longest, cost = self.incumbent.score
        return AnnealingStep(
            temperature=np.float64(self._temperature() if techniques.cooling else 0),
            is_first=np.int64(False),
            is_packing=np.int64(self._share < PACKING_SHARE),
            parameters=ruin,
            most_hope=np.float64(MOST_HOPE),
            target_share=np.float64(target_share),
            overtime_rate=np.float64(overtime_rate),
            incumbent=PlanScore(np.int64(unserved), np.float64(longest), np.float64(cost)),  # type: ignore[arg-type]
        )

    def _joined(self, parts: list[ScoredPlan]) -> list[ScoredPlan]:
        each = self.decomposition.parts
        return [joined_plan(parts[first : first + each]) for first in range(0, len(parts), each)]

    def _improve(self, plans: list[EncodedPlan], rounds: int, step: AnnealingStep) -> float:
        """Cut the plans into parts, search those, and join them again. Return the seconds of the search."""
        data = self.encoding.data
        rng = np.random.default_rng(stream(self._seed, Purpose.PLANNING, self._generation))
        cut_plans = [cut(data, plan, self.decomposition.parts, rng) for plan in plans]
        vehicles = np.concatenate([shared_fleet(data, parts, rng) for parts in cut_plans])
        parts = [part for own in cut_plans for part in own]
        key = stream(self._seed, Purpose.SCORING, self._generation)
        started = perf_counter()
        self._searches.improve(parts, vehicles, rounds, step, key)
        seconds = perf_counter() - started
        self.plans = self._joined(self._searches.latest_parts())
        best_plans = self._joined(self._searches.best_parts())
        self.incumbent = min(filter(None, [self.incumbent, *best_plans]), key=lambda plan: plan.score)
        return seconds

    def _usual_leg_cost(self, plan: ScoredPlan) -> float:
        """Legs to and from a depot say little about what a change costs."""
        places = self.encoding.place_of[plan.encoded.numbers]
        inner = np.flatnonzero(plan.encoded.marks == FOLLOWS)
        vehicles = [self._orders.fleet[kind.row] for kind in self.encoding.kinds]
        cost = median(it.distance_cost for it in vehicles) * math.fsum(
            self._orders.distances(places[inner - 1], places[inner])
        )
        if time_rate := median((it.duration_cost + it.driving_cost) * it.slowness for it in vehicles):
            cost += time_rate * math.fsum(self._orders.travel_times(places[inner - 1], places[inner]))
        return cost / max(1, len(inner)) or abs(plan.score.cost) / self.encoding.size

    def _make_first_plan(self, time: float | None) -> None:
        self._improve([self.encoding.encode(self._orders.initial)], FIRST_PLAN_ROUNDS, FIRST_STEP)
        (plan,) = self.plans
        self._leg_cost = self._usual_leg_cost(plan)
        can_be_cut = (
            self._techniques.decomposition and not self._orders.is_balanced
        )  # a part has no say in the longest shift
        routes = int((plan.encoded.marks >= 0).sum()) if can_be_cut else 1
        threads = self._backend.most_workers() if time else 1
        population = population_for(self.encoding.data, time if self._techniques.population else None)
        self._decompose(decomposition_for(self.encoding.size, routes, threads, population))
        self.plans *= self.decomposition.plans

    def _select(self, share: float) -> None:
        assert self.incumbent
        if self._orders.is_balanced and self._share < LEVELLING_SHARE <= share:
            self.plans = [self.incumbent] * len(self.plans)
        if any(self._share < it <= share for it in SELECTION_SHARES):
            ranked = sorted(self.plans, key=lambda plan: plan.score)
            replaced = math.ceil(REPLACED_SHARE * len(ranked)) if len(ranked) > 1 else 0
            self.plans = ranked[: len(ranked) - replaced] + ranked[:replaced]

    def _fit_rounds(self, seconds: float, time: float) -> None:
        """To the whole `time`, after a generation that took so many seconds."""
        wanted = max(SHORTEST_GENERATION_SECONDS, min(LONGEST_GENERATION_SECONDS, time / FEWEST_GENERATIONS))
        self._rounds = max(FEWEST_ROUNDS, self._rounds * min(FASTEST_GROWTH, wanted / seconds))

    def advance(self, share: float, time: float | None) -> None:
        """One generation, at this share of the whole search."""
        if not self.plans:
            self._make_first_plan(time)
        else:
            self._select(share)
            self._share = share
            rounds = round(self._rounds) if time else USUAL_ROUNDS
            seconds = self._improve([plan.encoded for plan in self.plans], rounds, self._step())
            if time:
                self._fit_rounds(seconds, time)
        self._generation += 1

    def state(self) -> State:
        assert self.incumbent
        values = {
            "decomposition": self.decomposition,
            "generation": self._generation,
            "rounds": self._rounds,
            "leg_cost": self._leg_cost,
            "share": self._share,
        }
        plans = {f"plan_{number}": _plan_state(plan) for number, plan in enumerate(self.plans)}
        return State.of(values, {"incumbent": _plan_state(self.incumbent), **plans})

    def restore(self, state: State) -> None:
        self._decompose(Decomposition(*state.values["decomposition"]))
        self._generation = state.values["generation"]
        self._rounds = state.values["rounds"]
        self._leg_cost = state.values["leg_cost"]
        self._share = state.values["share"]
        self.incumbent = _stored_plan(state.part("incumbent"))
        self.plans = [
            _stored_plan(state.part(f"plan_{number}")) for number in range(self.decomposition.plans)
        ]
