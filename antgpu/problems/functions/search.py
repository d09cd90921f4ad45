"""A search of a user's space: it hands out points, and takes their results in any order.

It keeps to the budget, and pays for no point twice. Strategies hear of results when a whole proposal is
in, or when more points are wanted. So the order in which results come matters only if somebody asks for
more before all are in.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from antgpu.backends.host import HostBackend
from antgpu.engine.measurements import Floats, Measurements, Reading, as_table, violations
from antgpu.engine.space import SearchSpace, middle, random_points
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.io.archive import State
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.plans import Brief
from antgpu.optimizers.portfolio import OUTSIDE, SPARE, Portfolio, strategy_named
from antgpu.optimizers.strategy import Proposal, Task
from antgpu.problems.functions.ledger import (
    KEY_BYTES,
    Batch,
    Candidate,
    Key,
    Readings,
    candidates_state,
    keys_of,
    stored_candidates,
)
from antgpu.problems.functions.options import SearchSettings
from antgpu.problems.functions.standing import Progress, Standing

MOST_IDLE_PROPOSALS = 30  # in a row with nothing new, before random points fill in
FILLING_BATCH = 64
DRAWS_PER_KNOWN_POINT = 20  # if so many random points are all known, so is the whole space


class Search:
    """Behind both `minimize` and `Optimizer`.

    Attributes:
        budget: The most evaluations.
        horizon: How many it should plan on, which is fewer if the time will end first.
    """

    def __init__(self, space: SearchSpace, settings: SearchSettings, budget: int, x0: Floats | None) -> None:
        self.space = space
        self.settings = settings
        self.budget = budget
        self.horizon = budget
        self.progress = Progress(settings.objectives)
        self.is_exhausted = False
        self.handed_out: dict[Key, Candidate] = {}
        self._x0 = x0
        self._start = None if x0 is None else space.encode(x0[None])
        task = Task(space.cube, HostBackend("serial", 1), settings.seed, settings.objectives, settings.noisy)
        start = None if self._start is None else self._start[0].tolist()
        self._portfolio = Portfolio(task, Brief(settings.algorithm, settings.population, start))
        self._queue: deque[Candidate] = deque()
        self._batches: list[Batch] = []
        self._known = Readings()
        self._proposed = 0  # candidates, ever
        self._idle_proposals = 0
        self._width = 0  # of a reading, once one has worked

    # Asking

    @property
    def room(self) -> int:
        return self.budget - self.progress.evaluations - len(self.handed_out)

    @property
    def would_overtake(self) -> bool:
        """Whether the next points would have to be chosen without some results."""
        return bool(self.handed_out) and not self._queue

    def ask(self, most: int | None = None) -> list[Candidate]:
        """The rest of one proposal, at most. It is empty at the end, and while a race awaits its results."""
        if self.room > 0 and not self._queue:
            self._refill()
        count = min(len(self._queue), self.room, self.budget if most is None else most)
        candidates = [self._queue.popleft() for _ in range(count)]
        self.handed_out.update({candidate.key: candidate for candidate in candidates})
        return candidates

    def take_back(self) -> None:
        """Points that were handed out will not be told of, and so are handed out again."""
        if self.handed_out:
            self._queue.extendleft(reversed(self.handed_out.values()))
            self.handed_out.clear()

    def _refill(self) -> None:
        self._pass_on_partial_results()
        if not self._proposed and (first := self._first_point()) is not None:
            self._enqueue(OUTSIDE, Proposal.of(first))
        while not (self._queue or self.is_exhausted):
            if (offer := self._portfolio.ask(self._proposed, min(self.budget, self.horizon))) is None:
                return
            self._enqueue(*offer)
            self._idle_proposals = 0 if self._queue else self._idle_proposals + 1
            if self._idle_proposals >= MOST_IDLE_PROPOSALS:
                self._portfolio.end_stage()
                self._fill_at_random()

    def _first_point(self) -> Floats | None:
        if self._start is None and self.settings.algorithm == "auto" and self.settings.objectives == 1:
            return middle(self.space.cube)
        return self._start

    def _fill_at_random(self) -> None:
        rng = np.random.default_rng(stream(self.settings.seed, Purpose.FILLING, self._proposed))
        known = len(self._known) + len(self.handed_out)
        for _ in range(math.ceil(DRAWS_PER_KNOWN_POINT * (known + FILLING_BATCH) / FILLING_BATCH)):
            points = random_points(self.space.cube, FILLING_BATCH, rng)
            keys = keys_of(self.decode(points))
            if new := [
                row for row, key in enumerate(keys) if key not in self._known and key not in self.handed_out
            ]:
                self._enqueue(OUTSIDE, Proposal.of(points[new]))
                return
        self.is_exhausted = True

    def decode(self, points: Floats) -> Floats:
        coordinates = self.space.decode(points)
        if self._start is not None:  # which the way into the cube and back would round
            coordinates[(points == self._start).all(axis=1)] = self._x0
        return coordinates

    def _enqueue(self, source: int, proposal: Proposal) -> None:
        coordinates = self.decode(proposal.points)
        if self.settings.noisy:  # every repeat is news
            keys = [(self._proposed + row).to_bytes(KEY_BYTES) for row in range(len(coordinates))]
        else:
            keys = keys_of(coordinates)
        new = dict(zip(keys, coordinates, strict=True))
        known = Readings({key: self._known[key] for key in new.keys() & self._known.keys()})
        for key in known.keys() | (new.keys() & self.handed_out.keys()):
            del new[key]
        self._queue.extend(map(Candidate._make, new.items()))
        self._proposed += len(self._queue)
        if source == SPARE:
            self._portfolio.excuse(len(self._queue))
        batch = Batch(source, proposal, keys, known)
        if batch.missing:
            self._batches.append(batch)
        else:
            self._pass_on(batch)

    # Telling

    def check(self, reading: Reading) -> None:
        if len(reading) != self._width and not any(map(math.isnan, reading)):
            if self._width:
                before, now = (width - self.settings.objectives for width in (self._width, len(reading)))
                raise InputError(f"the constraints gave {now} values at one point, and {before} at others")
            self._width = len(reading)

    def _count(self, keys: Iterable[Key], readings: Collection[Reading]) -> None:
        width = self._width
        try:
            if set(map(len, readings)) != {width}:
                for reading in readings:
                    self.check(reading)
        except InputError:
            self._width = width
            raise
        self.progress.count(readings)
        if not self.settings.noisy:
            self._known.update(zip(keys, readings, strict=True))
            self._known.forget_oldest()

    def tell(self, readings: Mapping[Key, Reading]) -> None:
        """Of points that were handed out, with the objectives as the user's function gave them."""
        self._count(readings, readings.values())
        for key in readings:
            del self.handed_out[key]
        for batch in self._batches:
            for key in batch.missing.intersection(readings):
                batch.readings[key] = readings[key]
                batch.missing.remove(key)
        if whole := [batch for batch in self._batches if not batch.missing]:
            self._batches = [batch for batch in self._batches if batch.missing]
            for batch in whole:
                self._pass_on(batch)
            self.note_progress()

    def adopt(self, coordinates: Floats, readings: list[Reading]) -> None:
        """Count evaluations that it did not ask for. They may be the best."""
        self._count(keys_of(coordinates), readings)
        self._proposed += len(readings)
        self._portfolio.tell(OUTSIDE, Proposal.of(self.space.encode(coordinates)), self._measured(readings))
        self.note_progress()

    def _measured(self, readings: list[Reading]) -> Measurements:
        table = as_table(readings, max(self._width, self.settings.objectives))
        if self.settings.maximize:
            table[:, : self.settings.objectives] *= -1
        return Measurements.of(table, self.settings.objectives)

    def _pass_on(self, batch: Batch) -> None:
        proposal, readings = batch.answered()
        self._portfolio.tell(batch.source, proposal, self._measured(readings))

    def _pass_on_partial_results(self) -> None:
        for index, batch in enumerate(self._batches):
            if batch.readings:
                self._pass_on(batch)
                self._batches[index] = batch.unanswered()

    # Where it stands

    def _leaders(self) -> Leaders:
        leaders = self._portfolio.leaders
        for batch in self._batches:
            if batch.readings:
                proposal, readings = batch.answered()
                leaders = leaders.merged(proposal.points, self._measured(readings))
        return leaders

    def has_reached_target(self) -> bool:
        target = self.settings.target
        return target is not None and self._leaders().best_cost <= self.settings.sign * target

    def note_progress(self) -> None:
        leaders = self._leaders()
        if not len(leaders.points):
            self.progress.add_row([math.nan] * self.settings.objectives, math.nan)
            return
        values, constraints, _ = leaders.measured
        best = values.min(axis=0) if self.settings.objectives > 1 else values[0]
        violation = float(violations(constraints[0])) if constraints.size else 0.0
        self.progress.add_row([self.settings.sign * value for value in best.tolist()], violation)

    def standing(self) -> Standing:
        stages: dict[str, int] = {}
        for entry in self._portfolio.entries(self.progress.evaluations):
            title = strategy_named(entry.strategy).title
            stages[title] = stages.get(title, 0) + max(0, entry.evaluations)
        stages["other points"] = max(0, self.progress.evaluations - sum(stages.values()))
        if winner := self._portfolio.winner():
            point, table = winner
            mean = Measurements.of(table.mean(axis=0, keepdims=True), 1)
            return Standing(
                self.decode(point[None]), mean.values, violations(mean.constraints), stages, table[:, 0]
            )
        leaders = self._leaders()
        shown = slice(None if self.settings.objectives > 1 else 1)
        measured = leaders.measured.rows(shown)
        return Standing(
            self.decode(leaders.points[shown]), measured.values, violations(measured.constraints), stages
        )

    def state(self) -> State:
        values = {
            "proposed": self._proposed,
            "idle_proposals": self._idle_proposals,
            "width": self._width,
            "is_exhausted": self.is_exhausted,
            "batches": len(self._batches),
        }
        parts = {
            "portfolio": self._portfolio.state(),
            "progress": self.progress.state(),
            "known": self._known.state(),
            "queue": candidates_state(list(self._queue)),
            "handed_out": candidates_state(list(self.handed_out.values())),
            **{f"batch_{index}": batch.state() for index, batch in enumerate(self._batches)},
        }
        state = State(values)
        for name, part in parts.items():
            state |= part.named(name)
        return state

    def restore(self, state: State) -> None:
        self._proposed = state.values["proposed"]
        self._idle_proposals = state.values["idle_proposals"]
        self._width = state.values["width"]
        self.is_exhausted = state.values["is_exhausted"]
        self._batches = [Batch.from_state(state.part(f"batch_{it}")) for it in range(state.values["batches"])]
        self._portfolio.restore(state.part("portfolio"))
        self.progress.restore(state.part("progress"))
        self._known = Readings.from_state(state.part("known"))
        self._queue = deque(stored_candidates(state.part("queue")))
        self.handed_out = {it.key: it for it in stored_candidates(state.part("handed_out"))}
