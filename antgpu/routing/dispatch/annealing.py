"""The search behind `dispatch`: a few plans cool side by side, cut into parts in each generation."""

import math
from typing import NamedTuple

import numpy as np

from antgpu.backends import Backend
from antgpu.engine.problem import Gene
from antgpu.engine.streams import Purpose, stream
from antgpu.io.archive import State
from antgpu.kernels.dispatch.tables import FOLLOWS, Memory
from antgpu.routing.dispatch.encoding import Encoding, Layout
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.parts import cut, glued, shared_fleet, unserved_in
from antgpu.routing.dispatch.searches import RouteSearches
from antgpu.runs.evolution import Evolution

STOPS_PER_PART = 400
FEWEST_STOPS_PER_PART = 150  # if that gives every thread a part
FEWEST_ROUTES_PER_PART = 10
MOST_PARTS = 32
FEWEST_SEARCHES = 2
MOST_SEARCHED_STOPS = 1_000_000  # over all searches, which bounds their memory
MUTATION = 0.1

USUAL_ROUNDS = 2000  # of a search in a generation, if no time is given
FEWEST_ROUNDS = 5
FEWEST_GENERATIONS = 120  # in a time limit, so that it is kept and the parts change often
LONGEST_GENERATION_SECONDS = 0.2
SHORTEST_GENERATION_SECONDS = 0.004  # or handing out the work would take longer than the work
FASTEST_GROWTH = 3  # of the rounds, from one generation to the next

# In the cost of a usual leg between two stops.
FIRST_TEMPERATURE = 1.5
LAST_TEMPERATURE = 0.04
INITIAL_HEAD_START = 0.5  # of the cooling, so that a plan which was given is not melted down
PACKING_SHARE = 0.5  # of the search, in which serving every stop is all that counts
SELECTION_SHARES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # at which the worst plan gives way to the best


class Tactics(NamedTuple):
    """What the search uses. The ablation turns these off one by one."""

    evolution: bool = True
    cooling: bool = True
    cutting: bool = True
    held_at_zero: str = ""  # a gene


class Standing(NamedTuple):
    """Serving a stop comes before any cost, so these compare as tuples."""

    unserved: int
    cost: float


class Candidate(NamedTuple):
    standing: Standing
    layout: Layout


class Shape(NamedTuple):
    plans: int
    parts: int  # of each

    @property
    def searches(self) -> int:
        return self.plans * self.parts


def shape_for(stops: int, routes: int, threads: int) -> Shape:
    """More searches than threads share their time, so there are only as many as pay for themselves."""
    wanted = math.ceil(max(1, stops // STOPS_PER_PART) / threads) * threads
    parts = max(1, min(wanted, MOST_PARTS, stops // FEWEST_STOPS_PER_PART, routes // FEWEST_ROUTES_PER_PART))
    searches = min(threads, MOST_SEARCHED_STOPS // stops)
    return Shape(max(math.ceil(FEWEST_SEARCHES / parts), searches // parts), parts)


def _candidate_state(candidate: Candidate) -> State:
    return State({"standing": candidate.standing}, candidate.layout._asdict())


def _stored_candidate(state: State) -> Candidate:
    return Candidate(Standing(*state.values["standing"]), Layout(**state.arrays))


class Annealing:
    """With no time to plan for, its shape depends on the problem alone, so every backend gives one result."""

    def __init__(
        self, orders: Orders, encoding: Encoding, backend: Backend, seed: int, tactics: Tactics
    ) -> None:
        self.encoding = encoding
        self.best: Candidate | None = None
        self.plans: list[Candidate] = []
        self._orders = orders
        self._backend = backend
        self._seed = seed
        self._tactics = tactics
        self._generation = 0
        self._rounds = float(FEWEST_ROUNDS)
        self._leg_cost = 0.0
        self._share = 0.0
        self._begin(Shape(1, 1))

    def _begin(self, shape: Shape) -> None:
        self.shape = shape
        problem = RouteSearches(self.encoding.task, shape.searches)
        problem.genes = tuple(
            Gene(it.name, 0, 0) if it.name == self._tactics.held_at_zero else it for it in problem.genes
        )
        problem.first_budget = shape.searches + 1
        rates = {"mutation": MUTATION} if self._tactics.evolution else {"mutation": 1, "elitism": 0}
        self._evolution = Evolution.on(
            self._backend, problem, colonies=shape.searches, seed=self._seed, **rates
        )

    def _temperature(self) -> float:
        """Rounded, since machines differ in a power's last digit."""
        head_start = INITIAL_HEAD_START if self._orders.initial else 0
        cooling = (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** (head_start + (1 - head_start) * self._share)
        return (
            float(np.float32(self._leg_cost * FIRST_TEMPERATURE * cooling)) if self._tactics.cooling else 0.0
        )

    def _hand_out(self, parts: list[list[Layout]], rounds: int, rng: np.random.Generator) -> None:
        memory = Memory(*self._evolution.latest.buffers.state)
        layouts = [part for plan in parts for part in plan]
        sizes = np.array([len(layout.stops) for layout in layouts])
        is_filled = np.arange(self.encoding.size) < sizes[:, None]
        whole = glued(layouts)
        for target, values in (memory.stops, whole.stops), (memory.marks, whole.marks):
            rows = np.zeros(is_filled.shape, values.dtype)
            rows[is_filled] = values
            self._backend.write(target, rows)
        write = self._backend.write
        write(memory.size, sizes)
        write(memory.spare, np.concatenate([shared_fleet(self.encoding.task, plan, rng) for plan in parts]))
        write(memory.rounds, np.ceil(rounds * sizes / sizes.mean()).clip(min(1, rounds)).astype(np.int64))
        write(memory.temperature, np.full(len(sizes), self._temperature()))
        write(memory.is_packing, np.full(len(sizes), self._share < PACKING_SHARE))

    def _collect(self) -> None:
        memory = Memory(*self._evolution.snapshot().state)
        self.plans = []
        for first in range(0, self.shape.searches, self.shape.parts):
            rows = [row for row in range(first, first + self.shape.parts) if memory.size[row]]
            now, best = (
                glued(
                    [Layout(stops[row, : memory.size[row]], marks[row, : memory.size[row]]) for row in rows]
                )
                for stops, marks in ((memory.stops, memory.marks), (memory.best_stops, memory.best_marks))
            )
            self.plans.append(Candidate(Standing(unserved_in(now), math.fsum(memory.cost[rows])), now))
            standing = Standing(unserved_in(best), math.fsum(memory.best_cost[rows]))
            if self.best is None or standing < self.best.standing:
                self.best = Candidate(standing, best)

    def _usual_leg_cost(self, plan: Candidate) -> float:
        """Legs to and from a depot say little about what a change costs."""
        layout = plan.layout
        places = self.encoding.place_of[layout.stops]
        inner = np.flatnonzero(layout.marks == FOLLOWS)
        legs = self._orders.distances(places[inner - 1], places[inner])
        rate = float(np.median(self.encoding.task.kinds["distance_cost"]))
        return rate * math.fsum(legs) / max(1, len(legs)) or plan.standing.cost / self.encoding.size

    def _make_first_plan(self, time: float | None, rng: np.random.Generator) -> None:
        self._hand_out([[self.encoding.encode(self._orders.initial)]], 0, rng)
        self._evolution.advance()
        self._collect()
        (plan,) = self.plans
        self._leg_cost = self._usual_leg_cost(plan)
        routes = int((plan.layout.marks >= 0).sum()) if self._tactics.cutting else 1
        self._begin(shape_for(self.encoding.size, routes, self._backend.most_workers() if time else 1))
        self.plans *= self.shape.plans

    def _select(self, share: float) -> None:
        if any(self._share < it <= share for it in SELECTION_SHARES):
            ranked = sorted(self.plans, key=lambda plan: plan.standing)
            replaced = math.ceil(len(ranked) / 4) if len(ranked) > 1 else 0
            self.plans = ranked[: len(ranked) - replaced] + ranked[:replaced]

    def _fit_rounds_to(self, seconds: float) -> None:
        growth = max(seconds, SHORTEST_GENERATION_SECONDS) / float(
            self._evolution.history.rows["seconds"][-1]
        )
        self._rounds = max(FEWEST_ROUNDS, self._rounds * min(FASTEST_GROWTH, growth))

    def advance(self, share: float, time: float | None) -> None:
        """One generation, at this share of the whole search."""
        rng = np.random.default_rng(stream(self._seed, Purpose.PLANNING, self._generation))
        if not self.plans:
            self._make_first_plan(time, rng)
        else:
            self._select(share)
            self._share = share
            parts = [cut(self.encoding.task, plan.layout, self.shape.parts, rng) for plan in self.plans]
            self._hand_out(parts, round(self._rounds) if time else USUAL_ROUNDS, rng)
            self._evolution.advance()
            self._collect()
            if time:
                self._fit_rounds_to(min(LONGEST_GENERATION_SECONDS, time / FEWEST_GENERATIONS))
        self._generation += 1

    def state(self) -> State:
        assert self.best
        values = {
            "shape": self.shape,
            "generation": self._generation,
            "rounds": self._rounds,
            "leg_cost": self._leg_cost,
            "share": self._share,
        }
        state = State(values) | _candidate_state(self.best).named("best")
        for number, plan in enumerate(self.plans):
            state |= _candidate_state(plan).named(f"plan_{number}")
        return (
            state | self._evolution.state().named("evolution")
            if self._evolution.history.generation
            else state
        )

    def restore(self, state: State) -> None:
        self._begin(Shape(*state.values["shape"]))
        self._generation = state.values["generation"]
        self._rounds = state.values["rounds"]
        self._leg_cost = state.values["leg_cost"]
        self._share = state.values["share"]
        self.best = _stored_candidate(state.part("best"))
        self.plans = [_stored_candidate(state.part(f"plan_{number}")) for number in range(self.shape.plans)]
        if (evolution := state.part("evolution")).values:
            self._evolution.restore(evolution)
