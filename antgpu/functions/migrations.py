"""Bringing the stored state of a minimization, or of an `Optimizer`, from format 2 to the present one.

In format 2 a wide gene had an even scale, and there was no region: all constraints were measured with the
function. A search with either keeps its counts, its best points and its pending ones, and begins a new stage.
"""

from typing import Any

import numpy as np

from antgpu.engine.generation import Proposal
from antgpu.engine.measurements import Floats, Measurement, Measurements, as_table, violations
from antgpu.engine.space import SearchSpace
from antgpu.functions.admission import Admission
from antgpu.functions.fingerprint import UNKNOWN
from antgpu.functions.objective import Objective
from antgpu.functions.outage import FailureStreak
from antgpu.functions.pending import FAILED, KnownPoints, PendingBatch, candidates_state, stored_candidates
from antgpu.functions.search import Search
from antgpu.functions.values import has_failed
from antgpu.io.archive import State
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.portfolio import OUTSIDE, PILOT

PRESENT_FORMAT = 3
OLD_TOLERANCE = 1.000001e-6  # of an equality. A search used to settle at its very edge
COMPILED_POINTS = ("strategy/lasting_0", "strategy/lasting_4")  # the pool, and any archive


def _rescaled(space: SearchSpace, points: Floats) -> Floats:
    """From the even scale."""
    scale = space.scale
    least = scale.least[scale.columns]
    numbers = least + points * (scale.most[scale.columns] - least)
    return np.where(scale.is_wide, (np.arcsinh(numbers) - scale.start) / scale.length, points).clip(0, 1)


def _rescaled_with_start(admission: Admission, points: Floats) -> Floats:
    """`x0` was evaluated as it was given, though the even scale could not hold it."""
    rescaled = _rescaled(admission.space, points)
    if admission.start is not None:
        scale = admission.space.scale
        above_least = (admission.decode(admission.start) - scale.least)[:, scale.columns]
        even = above_least / np.where(scale.is_wide, (scale.most - scale.least)[scale.columns], 1)
        rescaled[(points == np.where(scale.is_wide, even, admission.start)).all(axis=1)] = admission.start
    return rescaled


def remeasured(
    search: Search, objective: Objective | None, coordinates: Floats, measurement: Measurement
) -> Measurement:
    """With only the constraints that are measured now. A point outside the region has no value."""
    region = search.admission.region
    if not (region and objective) or has_failed(measurement):
        return measurement
    values = region.values_at(coordinates[None])
    if values.excess(OLD_TOLERANCE * (values.lowest == values.highest)).any():
        return FAILED
    return measurement[: search.settings.objectives] + objective.measured_at(coordinates)


def _converted(search: Search, objective: Objective | None, points: Floats, table: Floats) -> Floats:
    rows = zip(search.admission.decode(points), map(tuple, table.tolist()), strict=True)
    return as_table([remeasured(search, objective, *row) for row in rows], search.settings.objectives)


def _with_total_violation(
    search: Search, objective: Objective | None, points: Floats, table: Floats
) -> Floats:
    """For leaders, which keep their values though they are outside the region."""
    if not (region := search.admission.region):
        return table
    objectives = search.settings.objectives
    converted = _converted(search, objective, points, table)
    outside = region.values_at(search.admission.decode(points)).excess().sum(axis=1)
    violation = np.where(np.isnan(converted[:, 0]), outside, violations(converted[:, objectives:]))
    return np.column_stack([table[:, :objectives], violation])


def _best_points(state: State, search: Search, objective: Objective | None) -> State:
    """The leaders, with the results that no strategy had heard of yet."""
    objectives = search.settings.objectives
    found = [(state.arrays["portfolio/leaders"], state.arrays["portfolio/leaders_table"])]
    for index in range(state.values["batches"]):
        proposal, measurements, _ = PendingBatch.from_state(state.part(f"batch_{index}")).answered()
        table = as_table(measurements, objectives)
        table[:, :objectives] *= search.settings.sign
        found.append((proposal.points, table))
    none = Measurements.of(np.empty((0, objectives)), objectives)
    leaders = Leaders(found[0][0][:0], none, max(1, len(found[0][0])))
    for points, table in filter(lambda it: len(it[0]), found):
        points = _rescaled_with_start(search.admission, points)
        leaders = leaders.merged(
            points, Measurements.of(_with_total_violation(search, objective, points, table), objectives)
        )
    arrays = {"portfolio/leaders": leaders.points, "portfolio/leaders_table": leaders.measured.table}
    return State({}, arrays)


def _race(race: State, search: Search, objective: Objective | None) -> State:
    """Its lap begins again, and a winner keeps its measurements."""
    runners = _rescaled_with_start(search.admission, race.arrays["runners"])
    table = as_table(list(map(tuple, race.values["readings"])))
    table = _converted(search, objective, np.repeat(runners[:1], len(table), axis=0), table)
    arrays = {
        "runners": runners,
        "totals": np.zeros((len(runners), 1)),
        "counts": np.zeros(len(runners)),
        "awaited": runners[:0],
        "heard": np.empty((0, 1)),
    }
    return State({**race.values, "readings": table[~np.isnan(table).any(axis=1)].tolist()}, arrays)


def _with_a_new_stage(state: State, search: Search, objective: Objective | None) -> State:
    portfolio = state.part("portfolio")
    changes = {"role": PILOT, "has_outsiders": True, "spare": {}, "favourites": []}
    portfolio |= State(changes, {"first_results": portfolio.arrays["first_results"][:0]})
    if "readings" in portfolio.values["current"]:
        portfolio |= _race(portfolio.part("current"), search, objective).named("current")
    pending = [] if objective else stored_candidates(state.part("handed_out"))
    coordinates = np.reshape([it.coordinates for it in pending], (-1, len(search.space.scale.least)))
    batch = PendingBatch(OUTSIDE, Proposal.of(search.space.encode(coordinates)), [it.key for it in pending])
    counts = {
        "batches": int(bool(pending)),
        "width": 0,
        "proposed": state.values["progress"]["evaluations"] + len(pending),
    }
    parts = {
        "portfolio": portfolio,
        "batch_0": batch.state(),
        "known": KnownPoints().state(),
        "queue": candidates_state([]),
        "handed_out": candidates_state(pending),
    }
    return state | State.of(counts, parts) | _best_points(state, search, objective)


def _current_strategy(values: dict[str, Any]) -> dict[str, Any]:
    if "shapes" in values:  # a descent now asks other questions, so its stored answers are of no use
        return values | {"is_done": True, "shapes": []}
    return values | {"failures": 0} if "readings" in values else values


def _search(state: State, search: Search, objective: Objective | None) -> State:
    admission = search.admission
    portfolio = state.values["portfolio"]
    added = {
        "portfolio": portfolio
        | {
            "planned_budget": search.budget,
            "has_constraints": state.values["width"] > search.settings.objectives,
            "current": _current_strategy(portfolio["current"]),
        },
        "progress": state.values["progress"] | {"excused": 0},
        "serial_number": state.values["proposed"],
        "has_begun": state.values["proposed"] > 0,
        "start": None if admission.start is None else admission.start.tolist(),
        "idle_stages": 0,
    }
    streak = FailureStreak(len(search.space.cube.kinds))
    state |= State.of(added, {"streak": streak.state(), "admission": admission.state()})
    if admission.region or search.space.scale.is_wide.any():
        return _with_a_new_stage(state, search, objective)
    return state


def _job(state: State) -> State:
    return State({"fingerprints": [], "limits": UNKNOWN, "first_failure": "", "processes": 1}) | state


def migrated_optimizer(saved: State, search: Search) -> State:
    """The state of its search."""
    is_present = saved.values["format"] >= PRESENT_FORMAT
    return saved.part("search") if is_present else _search(saved.part("search"), search, None)


def migrated_python_job(state: State, search: Search, objective: Objective) -> State:
    return state if state.values["format"] >= PRESENT_FORMAT else _job(_search(state, search, objective))


def migrated_compiled_job(state: State, space: SearchSpace) -> State:
    if state.values["format"] >= PRESENT_FORMAT:
        return state
    points = {name: _rescaled(space, state.arrays[name]) for name in COMPILED_POINTS if name in state.arrays}
    return _job(state | State({"progress": state.values["progress"] | {"excused": 0}}, points))
