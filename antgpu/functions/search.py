"""A search of a user's space: it hands out points, and takes their results in any order.

It keeps to the budget and to the region, and pays for no point twice. Optimizers hear of results when a
whole proposal is in, or when more points are wanted. So the order in which results come matters only if
somebody asks for more before all are in.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from itertools import starmap
from time import perf_counter
from typing import NamedTuple

import numpy as np

from antgpu.backends.host import HostBackend
from antgpu.engine.generation import Proposal, Space
from antgpu.engine.measurements import (
    Floats,
    Measurement,
    Measurements,
    as_table,
    infeasible_costs,
    violations,
)
from antgpu.engine.space import middle, random_points
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.functions.admission import Admission
from antgpu.functions.halving import Halving
from antgpu.functions.incumbent import Incumbent, Progress
from antgpu.functions.options import SearchSettings
from antgpu.functions.outage import FEWEST_SUSPICIOUS, FailureStreak
from antgpu.functions.outsiders import averaged, with_stopped_behind, with_violation
from antgpu.functions.pending import (
    FAILED,
    KEY_BYTES,
    TURNED_AWAY,
    KnownPoints,
    PendingBatch,
    candidates_state,
    keys_of,
    stored_candidates,
)
from antgpu.functions.trials import EARLIER, Trials
from antgpu.functions.values import Candidate, Key, all_finite, has_failed
from antgpu.io.archive import State
from antgpu.optimizers import OPTIMIZERS, full_name
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.plans import Preferences
from antgpu.optimizers.portfolio import OUTSIDE, SPARE, Portfolio
from antgpu.options import MOST_COUNT

MOST_IDLE_PROPOSALS = 30  # in a row with nothing new, before random points fill in
MOST_IDLE_STAGES = 20  # in a row, after which a region is taken to have no new point
# Points that could not be repaired cost no evaluation. It may waste its budget's worth, and so many more:
SPARE_MISSES = 2000
MISSES_PER_HIT = 3
FILLING_BATCH = 64
DRAWS_PER_KNOWN_POINT = 20  # if so many random points are all known, so is the whole space
CHECK = b"\xff" * KEY_BYTES  # the key of a point that is tried again, to check for an outage


class Circumstances(NamedTuple):
    checks_for_outages: bool = False
    may_end_early: bool = False  # once it has converged
    yields: bool = False  # whether the function does


NOTHING_SPECIAL = Circumstances()


class Search:
    """Behind both `minimize` and `Optimizer`.

    Attributes:
        budget: The most evaluations.
    """

    saved = (
        "_proposed",
        "_serial_number",
        "_has_begun",
        "_idle_proposals",
        "_idle_stages",
        "_width",
        "is_exhausted",
    )

    def __init__(
        self,
        admission: Admission,
        settings: SearchSettings,
        budget: int,
        progress: Progress,
        circumstances: Circumstances = NOTHING_SPECIAL,
    ) -> None:
        self.admission = admission
        self.space = admission.space
        self.settings = settings
        self.budget = budget
        self._circumstances = circumstances
        self.progress = progress
        self.handed_out: dict[Key, Candidate] = {}
        self._horizon = budget  # the evaluations to plan on, which are fewer if the time will end first
        self._serial_number = 0  # of the next candidate under noise
        self._start_afresh(admission.start)

    def _start_afresh(self, start: Floats | None) -> None:
        settings = self.settings
        space = Space.unit(
            cube=self.space.cube,
            backend=HostBackend("serial", 1),
            seed=settings.seed,
            objectives=settings.objectives,
            is_noisy=settings.noisy,
            region=self.admission.region,
            active=self.space.active_axes if self.space.is_conditional else None,
            is_vast=self.space.is_vast,
            knows_spread=self.space.steps is not None,
        )
        self._start = start
        self.trials = Trials(len(self.space.scale.least), settings.signs)
        self._halving = Halving(settings.sign)
        preferences = Preferences(
            algorithm=full_name(settings.algorithm, for_functions=True),
            options=settings.model_dump(),
            population=settings.population,
            start=None if start is None else start[0].tolist(),
            experiments=MOST_COUNT if self._circumstances.yields else self.admission.experiments,
            may_end_early=self._circumstances.may_end_early,
        )
        self._portfolio = Portfolio(space, preferences)
        self.is_exhausted = False
        self._queue: deque[Candidate] = deque()
        self._batches: list[PendingBatch] = []
        self._known = KnownPoints()
        self._outsiders = KnownPoints()  # each its values, and then its violation
        self._streak = FailureStreak(space.axes)
        self._proposed = self.progress.evaluations  # candidates, ever
        self._has_begun = False
        self._idle_proposals = 0
        self._idle_stages = 0
        self._width = 0  # of a measurement, once one has worked

    # Asking

    @property
    def room(self) -> int:
        return self.budget - self.progress.evaluations - len(self.handed_out)

    @property
    def _unadmitted(self) -> PendingBatch | None:
        return self._batches[-1] if self._batches and not self._batches[-1].is_admitted else None

    @property
    def would_overtake(self) -> bool:
        """Whether the next points would have to be chosen without some results."""
        return bool(self.handed_out) and not (self._queue or self._unadmitted)

    def ask(self, most: int | None = None, deadline: float = math.inf) -> list[Candidate]:
        """The rest of one proposal, at most.

        It is empty at the end, while a race or a check awaits its results, and if no point of the region
        was found by the `deadline`.
        """
        most = min(self.room, self.budget if most is None else most)
        if most <= 0 or self._streak.has_failed_check or CHECK in self.handed_out:
            return []
        if not self._is_check_due():
            self._fill_queue(most, deadline)
        if self._is_check_due():
            self.handed_out[CHECK] = Candidate(CHECK, self.admission.decode(self._leaders().points[:1])[0])
            return [self.handed_out[CHECK]]
        candidates = [self._queue.popleft() for _ in range(min(len(self._queue), most))]
        if self._circumstances.yields:
            cutoffs = () if self._portfolio.is_racing else self._halving.cutoffs()
            candidates = [candidate._replace(cutoffs=cutoffs) for candidate in candidates]
        self.handed_out.update({candidate.key: candidate for candidate in candidates})
        return candidates

    def take_back(self) -> None:
        """Points that were handed out will not be told of, and so are handed out again."""
        if self.handed_out:
            self.handed_out.pop(CHECK, None)
            self._queue.extendleft(reversed(self.handed_out.values()))
            self.handed_out.clear()

    def plan_on(self, evaluations: int) -> None:
        """Under a time limit, as the pace becomes known. A stage that was far off is given up."""
        self._horizon = evaluations
        if self._portfolio.replan(self.progress.evaluations, min(self.budget, evaluations)):
            self._pass_on_partial_results()
            self._proposed -= len(self._queue)
            self._queue.clear()
            awaited = (batch.awaiting(self.handed_out.keys()) for batch in self._batches)
            self._batches = [batch for batch in awaited if batch.keys]

    def _fill_queue(self, wanted: int, deadline: float) -> None:
        while len(self._queue) < wanted and not self.is_exhausted:
            if batch := self._unadmitted:
                self._admit_more(batch, wanted, deadline)
                if perf_counter() > deadline:
                    return
            elif self._queue or not self._propose():
                return

    def _has_missed_too_often(self) -> bool:
        affordable = self.budget + SPARE_MISSES + MISSES_PER_HIT * self.admission.let_in
        return self.admission.turned_away > affordable * self.admission.cheapness

    def _propose(self) -> bool:
        self._pass_on_partial_results()
        offer: tuple[int, Proposal] | None
        planned = min(self.budget, self._horizon)
        if self._has_missed_too_often():
            self.is_exhausted = True
            return False
        if not self._has_begun and (first := self._first_point()) is not None:
            offer = OUTSIDE, Proposal.of(first)
        elif self._idle_proposals >= MOST_IDLE_PROPOSALS:
            self._portfolio.end_stage()
            offer = self._random_offer()
        elif self.handed_out and self._portfolio.would_begin_race(self._proposed, planned):
            offer = None  # the last points may be the best
        else:
            offer = self._portfolio.ask(self._proposed, planned)
        self._has_begun = True
        if offer:
            self._batches.append(PendingBatch(*offer))
            self._idle_proposals += 1
        return offer is not None

    def _first_point(self) -> Floats | None:
        is_middle_first = self.settings.algorithm == "auto" and self.settings.objectives == 1
        if self._start is None and is_middle_first and not self._portfolio.has_earlier:
            return middle(self.space.cube)
        return self._start

    def _random_offer(self) -> tuple[int, Proposal] | None:
        """Points that are new, if there are any. In a region that shows only once they are repaired."""
        seed = stream(self.settings.seed, Purpose.FILLING, self._proposed)
        rng = np.random.default_rng([int(seed), self._idle_stages])
        self._idle_proposals = 0
        self._idle_stages += 1
        known = len(self._known) + len(self._outsiders) + len(self.handed_out)
        draws = math.ceil(DRAWS_PER_KNOWN_POINT * (known + FILLING_BATCH) / FILLING_BATCH)
        for _ in range(draws if self._idle_stages <= MOST_IDLE_STAGES else 0):
            points = random_points(self.space.cube, FILLING_BATCH * self.admission.cheapness, rng)
            keys = keys_of(self.admission.decode(points))
            is_new = [
                key not in self._known and key not in self._outsiders and key not in self.handed_out
                for key in keys
            ]
            if any(is_new):
                return OUTSIDE, Proposal.of(points[is_new])
        self.is_exhausted = True
        return None

    def _keys_for(self, coordinates: Floats) -> list[Key]:
        if not self.settings.noisy:
            return keys_of(coordinates)
        first = self._serial_number  # every repeat is news
        self._serial_number += len(coordinates)
        return [number.to_bytes(KEY_BYTES) for number in range(first, self._serial_number)]

    def _admit_more(self, batch: PendingBatch, wanted: int, deadline: float) -> None:
        """Nothing changes until the repair is done, since a user's constraint may raise."""
        admitted = self.admission.admit(batch.proposal.points[len(batch.keys) :], wanted, deadline)
        keys = self._keys_for(admitted.coordinates)
        known = KnownPoints()
        if admitted.violations is not None and admitted.violations.any():
            keys = [TURNED_AWAY if it else key for key, it in zip(keys, admitted.violations, strict=True)]
            known[TURNED_AWAY] = FAILED
        new = dict(zip(keys, admitted.coordinates, strict=True))
        known.update({key: self._known[key] for key in new.keys() & self._known.keys()})
        if self._outsiders:
            known.update(
                {key: self._recalled(key) for key in (new.keys() & self._outsiders.keys()) - known.keys()}
            )
        for key in known.keys() | (new.keys() & self.handed_out.keys()) | (new.keys() & batch.missing):
            del new[key]
        self._queue.extend(starmap(Candidate, new.items()))
        self._proposed += len(new)
        if batch.source == SPARE:
            self._portfolio.excuse(len(new))
        if new or admitted.came_nearer:
            self._idle_proposals = self._idle_stages = 0
        batch.admit(admitted.points, admitted.violations, keys, known)
        if batch.is_whole:
            self._batches.pop()
            self._pass_on(batch)

    # Outages

    def _has_a_point_that_worked(self) -> bool:
        return bool(np.isfinite(self._leaders().measured.values[:1, 0]).any())

    def _is_check_due(self) -> bool:
        """A shorter streak is checked too if the search would otherwise end with it."""
        streak = self._streak
        if not streak.unchecked:
            return False
        is_last_chance = self.is_exhausted or (self.room == 1 and streak.unchecked >= FEWEST_SUSPICIOUS)
        is_wanted = is_last_chance or streak.is_suspicious(self.budget, self.progress.evaluations)
        return is_wanted and self._has_a_point_that_worked()

    @property
    def has_failed_check(self) -> bool:
        return self._streak.has_failed_check

    @property
    def has_nothing_to_ask(self) -> bool:
        return self.is_exhausted and not self.handed_out and not self._is_check_due()

    @property
    def lost_to_outage(self) -> int:
        """How many of the last evaluations failed because nothing worked any more."""
        return self._streak.length if self._streak.is_outage(self.budget, self.progress.evaluations) else 0

    def _follow_streak(self, measurements: Mapping[Key, Measurement]) -> None:
        streak = self._streak
        for key, measurement in measurements.items():
            has_worked = not has_failed(measurement) and self.settings.sign * measurement[0] < math.inf
            if key == CHECK:
                if not has_worked:
                    streak.lengthen(streak.points[:0], has_failed(measurement))
                streak.note_check(has_worked)
            elif not has_worked:
                batch = next(it for it in self._batches if key in it.missing)
                streak.lengthen(batch.point_of(key), has_failed(measurement))
            elif streak.length and not streak.has_failed_check:
                streak.end()

    def try_again(self) -> None:
        """On resuming. What was lost to an outage counts no more, and what was in the way may be gone."""
        if lost := self.lost_to_outage:
            self.progress.excuse(lost, self._streak.failures)
        if self._has_missed_too_often():
            self.admission.forget_misses()
            self.is_exhausted = False
        if not self._has_a_point_that_worked() and (lost or self.is_exhausted):
            self._start_afresh(self._start)
        elif lost:
            self._retry_streak()

    def _retry_streak(self) -> None:
        points = self._streak.points
        self._streak.end(is_excused=True)
        self.is_exhausted = False
        coordinates = self.admission.decode(points)
        keys = self._keys_for(coordinates)
        for key in keys:
            self._known.pop(key, None)
        retries = PendingBatch(OUTSIDE, Proposal.of(points))
        retries.admit(points, None, keys, KnownPoints())
        self._batches.insert(0, retries)
        self._queue = deque([*map(Candidate, keys, coordinates), *self._queue])

    # Telling

    def fits(self, measurement: Measurement) -> bool:
        """Whether it has as many constraint values as those before it."""
        return self._width in (0, len(measurement)) or has_failed(measurement)

    def check(self, measurement: Measurement) -> None:
        if len(measurement) != self._width and not has_failed(measurement):
            if self._width:
                before, now = (width - self.settings.objectives for width in (self._width, len(measurement)))
                raise InputError(f"the constraints gave {now} values at one point, and {before} at others")
            self._width = len(measurement)

    def check_all(self, measurements: Collection[Measurement]) -> None:
        """If one does not fit, none has changed anything."""
        width = self._width
        try:
            if set(map(len, measurements)) != {width}:
                for measurement in measurements:
                    self.check(measurement)
        except InputError:
            self._width = width
            raise

    def _count(self, keys: Iterable[Key], measurements: Collection[Measurement]) -> None:
        self.check_all(measurements)
        self.progress.count(measurements)
        if not self.settings.noisy:
            self._known.update(zip(keys, measurements, strict=True))
            self._known.forget_oldest(self._width)

    def _note_trials(self, coordinates: list[Floats], measurements: list[Measurement]) -> None:
        """Once they are counted."""
        last = self.progress.evaluations + self.progress.excused
        self.trials.add(range(last - len(measurements) + 1, last + 1), coordinates, measurements)

    def tell(self, measurements: Mapping[Key, Measurement]) -> None:
        """Of points that were handed out, with the objectives as the user's function gave them."""
        as_given = list(measurements.values())
        if self._circumstances.yields:
            measurements = self._halving.judged(measurements)
        self._count(measurements, measurements.values())
        self._note_trials([self.handed_out[key].coordinates for key in measurements], as_given)
        if self._circumstances.checks_for_outages and (
            self._streak.length or not all_finite(measurements.values())
        ):
            self._follow_streak(measurements)
        for key in measurements:
            del self.handed_out[key]
        for batch in self._batches:
            batch.take(measurements)
        if whole := [batch for batch in self._batches if batch.is_whole]:
            self._batches = [batch for batch in self._batches if not batch.is_whole]
            for batch in whole:
                self._pass_on(batch)
            self.note_progress()

    def adopt(self, coordinates: Floats, measurements: list[Measurement]) -> None:
        """Count evaluations of its own that it has not asked for again. They may be the best."""
        as_given = measurements
        measurements = list(self._halving.judged(dict(enumerate(measurements))).values())
        self._count(keys_of(coordinates), measurements)
        self._note_trials(list(coordinates), as_given)
        self._proposed += len(measurements)
        self._portfolio.tell(
            OUTSIDE, Proposal.of(self.space.encode(coordinates)), self._measured(measurements)
        )
        self.note_progress()

    # Results that it did not ask for

    def learn(self, coordinates: Floats, measurements: list[Measurement]) -> None:
        """They do not count against the budget, and may have had other constraints, or none.

        One outside the region ranks as infeasible.
        """
        if not measurements:
            return
        self.trials.add([EARLIER] * len(measurements), list(coordinates), measurements)
        region = self.admission.region
        outside = np.array([region is not None and not region.contains(it) for it in coordinates], float)
        inside = [FAILED if is_out else it for it, is_out in zip(measurements, outside, strict=True)]
        objectives = self.settings.objectives
        summed = [with_violation(it, objectives) for it in with_stopped_behind(inside, self.settings.sign)]
        if not self.settings.noisy:
            self._outsiders.update(zip(keys_of(coordinates), summed, strict=True))
        table = as_table(summed, objectives + 1)
        table[:, :objectives] *= self.settings.signs
        measured = Measurements.of(table if table[:, objectives].any() else table[:, :objectives], objectives)
        measured.costs[outside > 0] = infeasible_costs(outside[outside > 0, None])
        self._portfolio.learn(self.admission.remember(coordinates), measured)
        self.average_repeats()
        if self.progress.evaluations:
            self.note_progress()

    def _recalled(self, key: Key) -> Measurement:
        """An outsider's, with as many constraint values as the search's own have."""
        *values, violation = self._outsiders[key]
        count = max(0, self._width - len(values)) if self._width else int(violation > 0)
        return (*values, *[violation, *[0.0] * count][:count]) if count or violation == 0 else FAILED

    def expect(self, coordinates: Floats) -> None:
        """Experiments that are under way, and that it will not be told of. It proposes others."""
        if len(coordinates):
            self._known.update(dict.fromkeys(keys_of(coordinates), FAILED))
            self._portfolio.expect(self.admission.remember(coordinates))

    def amend(self, key: Key, coordinates: Floats) -> None:
        """A point that was handed out has been run with these settings in its place."""
        (point,) = self.admission.remember(coordinates[None])
        self.handed_out[key] = Candidate(key, coordinates)
        for batch in self._batches:
            batch.move(key, point)

    def refile(self, key: Key, coordinates: Floats) -> None:
        """Once such a point has been told."""
        if key in self._known:
            self._known[keys_of(coordinates[None])[0]] = self._known.pop(key)

    def average_repeats(self) -> None:
        """A point with several results ranks by their mean. Under noise the race sees to that."""
        if self.settings.noisy or not (found := averaged(self.trials.all(), self.settings.signs)):
            return
        coordinates, measured = found
        if region := self.admission.region:
            are_inside = np.array(list(map(region.contains, coordinates)))
            coordinates, measured = coordinates[are_inside], measured.rows(are_inside)
        if not len(coordinates):
            return
        means = dict(zip(keys_of(coordinates), (self.settings.signs * measured.values).tolist(), strict=True))
        for results in self._known, *(batch.measurements for batch in self._batches):
            for key in results.keys() & means.keys():
                results[key] = *means[key], *results[key][self.settings.objectives :]
        leaders = self._portfolio.leaders
        are_others = np.array(
            [key not in means for key in keys_of(self.admission.decode(leaders.points))], bool
        )
        others = leaders._replace(
            points=leaders.points[are_others], measured=leaders.measured.rows(are_others)
        )
        self._portfolio.leaders = others.merged(self.admission.remember(coordinates), measured)

    def forget_values(self) -> None:
        """The function has changed. Begin again at the best point."""
        best = self._best()[0][:1]
        if lost := self.lost_to_outage:
            self.progress.excuse(lost, self._streak.failures)
        self.admission.forget_misses()
        self._start_afresh(best if len(best) else self._start)

    def _measured(self, measurements: list[Measurement], outside: Floats | None = None) -> Measurements:
        """`outside` is how far each point is from the region."""
        objectives = self.settings.objectives
        # An outsider may have been recalled before the search's own had shown their constraints.
        table = as_table(measurements, max(self._width, objectives), 0.0 if self._outsiders else np.nan)
        if self.settings.maximize or self.settings.directions:
            table[:, : self.settings.objectives] *= self.settings.signs
        measured = Measurements.of(table, self.settings.objectives)
        if outside is not None:
            measured.costs[outside > 0] = infeasible_costs(outside[outside > 0, None])
        return measured

    def _pass_on(self, batch: PendingBatch) -> None:
        proposal, measurements, outside = batch.answered()
        self._portfolio.tell(batch.source, proposal, self._measured(measurements, outside))

    def _pass_on_partial_results(self) -> None:
        for index, batch in enumerate(self._batches):
            if batch.measurements:
                self._batches[index] = batch.awaiting(batch.missing)
                self._pass_on(batch)

    def settle(self) -> None:
        """At an end. A winner's measurements count, though their batch may not be whole."""
        if self._portfolio.is_measuring:
            self._pass_on_partial_results()
        if not self.progress.is_up_to_date:
            self.note_progress()

    # Where it stands

    def _leaders(self) -> Leaders:
        leaders = self._portfolio.leaders
        for batch in self._batches:
            if batch.measurements:
                proposal, measurements, _ = batch.answered()
                leaders = leaders.merged(proposal.points, self._measured(measurements))
        return leaders

    def _best(self) -> tuple[Floats, Measurements]:
        """The winner of a race with its mean, or else the best point, or the front."""
        winner = self._portfolio.winner()
        if winner and len(winner.table):
            mean = (winner.table / len(winner.table)).sum(axis=0, keepdims=True)
            return winner.point[None], Measurements.of(mean, 1)
        leaders = self._leaders()
        shown = slice(None if self.settings.objectives > 1 else 1)
        return leaders.points[shown], leaders.measured.rows(shown)

    def best_feasible_value(self) -> float:
        """Lower is better."""
        return self._leaders().best_feasible_value

    def has_reached_target(self) -> bool:
        target = self.settings.target
        return target is not None and self.best_feasible_value() <= self.settings.sign * target

    def note_progress(self) -> None:
        leaders = self._leaders()
        if not len(leaders.points):
            self.progress.add_row([math.nan] * self.settings.objectives, math.nan)
            return
        values, constraints, _ = leaders.measured
        best = values.min(axis=0) if self.settings.objectives > 1 else values[0]
        violation = float(violations(constraints[0])) if constraints.size else 0.0
        self.progress.add_row((self.settings.signs * best).tolist(), violation)

    def _stages(self) -> dict[str, int]:
        stages: dict[str, int] = {}
        for entry in self._portfolio.entries(self.progress.evaluations):
            title = OPTIMIZERS[entry.optimizer].title or entry.optimizer
            stages[title] = stages.get(title, 0) + max(0, entry.evaluations)
        stages["other points"] = max(0, self.progress.evaluations - sum(stages.values()))
        return stages

    @property
    def has_converged(self) -> bool:
        return self._portfolio.has_converged and self._circumstances.may_end_early and not self.handed_out

    def _other_minima(self, best: Floats) -> Floats:
        others = self._portfolio.minima.others(best)
        return np.column_stack([self.admission.decode(others[:, :-1]), others[:, -1]])

    def incumbent(self) -> Incumbent:
        winner = self._portfolio.winner()
        points, measured = self._best()
        has_one_best = len(points) > 0 and self.settings.objectives == 1
        return Incumbent(
            coordinates=self.admission.decode(points),
            values=measured.values,
            violations=violations(measured.constraints),
            stages=self._stages(),
            repeats=winner.table[:, 0] if winner else None,
            failed_repeats=winner.failures if winner else 0,
            nearest_miss=None if len(points) or self.progress.failed else self.admission.nearest_miss,
            lost_to_outage=self.lost_to_outage,
            has_region=self.admission.region is not None,
            has_given_up=self.is_exhausted and self._has_missed_too_often(),
            constraints=measured.constraints if self._portfolio.leaders.most == 1 else None,
            other_minima=self._other_minima(points[0]) if has_one_best else None,
            is_at_minimum=has_one_best and self._portfolio.minima.has(points[0]),
            trials=self.trials.snapshot(),
        )

    def state(self) -> State:
        values = {
            "start": None if self._start is None else self._start.tolist(),
            "batches": len(self._batches),
        }
        parts = {
            "admission": self.admission.state(),
            "portfolio": self._portfolio.state(),
            "progress": self.progress.state(),
            "streak": self._streak.state(),
            "halving": self._halving.state(),
            "known": self._known.state(),
            "outsiders": self._outsiders.state(),
            "queue": candidates_state(list(self._queue)),
            "handed_out": candidates_state(list(self.handed_out.values())),
            **{f"batch_{index}": batch.state() for index, batch in enumerate(self._batches)},
        }
        return State.of_attributes(self, self.saved) | State.of(values, parts)

    def restore(self, state: State) -> None:
        values = state.values
        self._start_afresh(None if values["start"] is None else np.array(values["start"]))
        state.set_attributes(self, self.saved)
        self._batches = [
            PendingBatch.from_state(state.part(f"batch_{it}")) for it in range(values["batches"])
        ]
        self.admission.restore(state.part("admission"))
        self._portfolio.restore(state.part("portfolio"))
        self.progress.restore(state.part("progress"))
        self._streak.restore(state.part("streak"))
        self._halving.restore(state.part("halving"))
        self._known = KnownPoints.from_state(state.part("known"))
        self._outsiders = KnownPoints.from_state(state.part("outsiders"))
        self._queue = deque(stored_candidates(state.part("queue")))
        self.handed_out = {it.key: it for it in stored_candidates(state.part("handed_out"))}
