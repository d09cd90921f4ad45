"""Old folders of `minimize`, and old files of an `Optimizer`.

In format 2 a wide gene had an even scale, and there was no region: all constraints were measured with the
function. A search that may have either keeps its counts, its best points and its pending ones, and begins
a new stage.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation, Real
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.space import SearchSpace
from antgpu.io.archive import State
from antgpu.optimizers import full_name
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.portfolio import OUTSIDE, PILOT
from antgpu.options import MOST_COUNT
from antgpu.runs.migrations.evolutions import without_pool_values

COMPILED_POINTS = ("strategy/lasting_0", "strategy/lasting_4")  # the pool, and any archive
FRONT_SIZE = 100  # unless a population was given
NOISY_LEADERS = 32
JOB_DEFAULTS = State({"fingerprints": [], "limits": "", "first_failure": "", "processes": 1, "forgotten": 0})


class StoredSearch(NamedTuple):
    space: SearchSpace
    x0: Floats | None  # its coordinates
    objectives: int
    sign: float
    budget: int
    most_leaders: int

    def start(self) -> Floats | None:
        return None if self.x0 is None else self.space.encode(self.x0[None])

    def rescaled(self, points: Floats) -> Floats:
        """From the even scale. `x0` was evaluated as it was given, though that scale could not hold it."""
        scale = self.space.scale
        least = scale.least[scale.columns]
        length = scale.most[scale.columns] - least
        on_new_scale = (np.arcsinh(least + points * length) - scale.start) / scale.length
        rescaled = np.where(scale.is_wide, on_new_scale, points).clip(0, 1)
        if self.x0 is not None and (start := self.start()) is not None:
            even_start = (self.x0[scale.columns] - least) / np.where(scale.is_wide, length, 1)
            rescaled[(points == np.where(scale.is_wide, even_start, start)).all(axis=1)] = start
        return rescaled


def _gene(written: Mapping[str, Any]) -> AnyGene:
    """With indexes for its objects."""
    if "choices" in written:
        return Choice(range(len(written["choices"])))
    if "permutation" in written:
        return Permutation(len(written["permutation"]))
    kind = Integer if written.get("integer") else Real
    return kind(written["low"], written["high"], written.get("log", False))


def _stored_search(space: Any, x0: list[float] | None, settings: Mapping[str, Any]) -> StoredSearch:
    front_size = settings["population"] or FRONT_SIZE
    return StoredSearch(
        space=SearchSpace(list(map(_gene, space.values() if isinstance(space, dict) else space))),
        x0=None if x0 is None else np.array(x0),
        objectives=settings["objectives"],
        sign=-1 if settings["maximize"] else 1,
        budget=settings.get("evaluations") or MOST_COUNT,
        most_leaders=front_size if settings["objectives"] > 1 else NOISY_LEADERS if settings["noisy"] else 1,
    )


def _results(state: State, search: StoredSearch) -> Iterator[tuple[Floats, Floats]]:
    """The leaders' points and measurements, then those that no optimizer had been told of."""
    yield state.arrays["portfolio/leaders"], state.arrays["portfolio/leaders_table"]
    for index in range(state.values["batches"]):
        batch = state.part(f"batch_{index}").arrays
        row_of = {key.tobytes(): row for row, key in enumerate(batch["keys"])}
        table = batch["readings/table"].copy()
        table[:, : search.objectives] *= search.sign
        yield batch["points"][[row_of[key.tobytes()] for key in batch["readings/keys"]]], table


def _best_points(state: State, search: StoredSearch) -> State:
    nothing = Measurements.of(np.empty((0, search.objectives)), search.objectives)
    leaders = Leaders(state.arrays["portfolio/leaders"][:0], nothing, search.most_leaders)
    for points, table in _results(state, search):
        if len(points):
            leaders = leaders.merged(search.rescaled(points), Measurements.of(table, search.objectives))
    return State({}, {"leaders": leaders.points, "leaders_table": leaders.measured.table})


def _race(race: State, search: StoredSearch) -> State:
    """Its lap begins again, and a winner keeps its measurements."""
    runners = search.rescaled(race.arrays["runners"])
    arrays = {
        "runners": runners,
        "totals": np.zeros((len(runners), 1)),
        "counts": np.zeros(len(runners)),
        "awaited": runners[:0],
        "heard": np.empty((0, 1)),
    }
    return race | State({}, arrays)


def _with_a_new_stage(state: State, search: StoredSearch, keeps_pending: bool) -> State:
    portfolio = state.part("portfolio") | _best_points(state, search)
    changes = {"role": PILOT, "has_outsiders": True, "spare": {}, "favourites": []}
    portfolio |= State(changes, {"first_results": portfolio.arrays["first_results"][:0]})
    if "readings" in portfolio.values["current"]:
        portfolio |= _race(portfolio.part("current"), search).named("current")
    handed_out = state.part("handed_out").arrays
    no_keys = handed_out["keys"][:0]
    keys = handed_out["keys"] if keeps_pending else no_keys
    coordinates = handed_out["coordinates"].reshape(-1, len(search.space.scale.least))[: len(keys)]
    no_results = State({}, {"keys": no_keys, "table": np.empty((0, 1))})
    batch = {"points": search.space.encode(coordinates), "notes": np.empty((len(keys), 0)), "keys": keys}
    counts = {
        "batches": min(1, len(keys)),
        "width": 0,
        "proposed": state.values["progress"]["evaluations"] + len(keys),
    }
    parts = {
        "portfolio": portfolio,
        "batch_0": State({"source": OUTSIDE}, batch) | no_results.named("readings"),
        "known": no_results,
        "queue": State({}, {"keys": no_keys, "coordinates": coordinates[:0]}),
        "handed_out": State({}, {"keys": keys, "coordinates": coordinates}),
    }
    return state | State.of(counts, parts)


def _current_optimizer(values: dict[str, Any]) -> dict[str, Any]:
    if "shapes" in values:  # a descent now asks other questions, so its stored answers are of no use
        return values | {"is_done": True, "shapes": []}
    return values | {"failures": 0} if "readings" in values else values


def _with_later_parts(state: State, search: StoredSearch) -> State:
    """Those that format 2 did not have."""
    start = search.start()
    no_points = np.empty((0, len(search.space.cube.kinds)))
    portfolio = {
        "planned_budget": search.budget,
        "refuge": [],
        "refuge_depth": -np.inf,
        "stage_first_cost": np.nan,
        "stage_cost": np.inf,
        "agreements": 0,
        "has_converged": False,
        "has_constraints": state.values["width"] > search.objectives,
        "current": _current_optimizer(state.values["portfolio"]["current"]),
    }
    values = {
        "portfolio": state.values["portfolio"] | portfolio,
        "progress": state.values["progress"] | {"excused": 0},
        "serial_number": state.values["proposed"],
        "has_begun": state.values["proposed"] > 0,
        "start": None if start is None else start.tolist(),
        "idle_stages": 0,
    }
    streak = {"length": 0, "failures": 0, "checked_length": 0, "earlier_length": 0, "has_failed_check": False}
    parts = {
        "outsiders": State({}, {"keys": state.arrays["known/keys"][:0], "table": np.empty((0, 1))}),
        "streak": State(streak, {"points": no_points}),
        "admission": State(
            {"nearest_miss": None, "turned_away": 0, "let_in": 0},
            {"earlier": no_points, "told": np.empty((0, len(search.space.scale.least)))},
        ),
    }
    results = state.arrays["portfolio/first_results"]
    if search.objectives > 1:  # they had only the first cost
        results = np.empty((0, no_points.shape[1] + search.objectives))
    arrays = {"first_results": results, "earlier": results[:0], "stage_best": np.empty(0)}
    return (
        state | State.of(values, parts) | State({}, {f"portfolio/{name}": it for name, it in arrays.items()})
    )


def _compiled(state: State, search: StoredSearch) -> State:
    points = {name: search.rescaled(state.arrays[name]) for name in COMPILED_POINTS if name in state.arrays}
    state |= State({"progress": state.values["progress"] | {"excused": 0}}, points)
    return state | without_pool_values(state.part("strategy")).named("optimizer")


def _present_name(optimizer: str) -> str:
    return full_name(optimizer, for_functions=True)


def _running_stage(stored: State, axes: int) -> State:
    if not stored.values:
        return stored
    name, *rest = stored.values["stage"]
    optimizer = without_pool_values(stored) | State({"repeats": stored.values.get("readings"), "refuge": []})
    if name == "bayesian":
        optimizer |= State({}, {"costs": stored.arrays["costs"][:, None]})
    values = {"stage": [_present_name(name), *rest], "asked": 0, "has_given_up": False}
    nothing_awaited = State({}, {"awaited": np.empty((0, axes)), "heard": np.empty((0, 1))})
    return nothing_awaited | stored | State.of(values, {"optimizer": optimizer})


def _with_present_stages(state: State, search: StoredSearch) -> State:
    portfolio = state.part("portfolio")
    past = [[role, _present_name(name), *rest] for role, name, *rest in portfolio.values["past"]]
    axes = len(search.space.cube.kinds)
    stages = {name: _running_stage(portfolio.part(name), axes) for name in ("current", "spare")}
    return state | (portfolio | State.of({"past": past}, stages)).named("portfolio")


def checkpoint(folder: Path, state: State, _: Mapping[str, Any]) -> State:
    settings = state.values["settings"]
    search = _stored_search(settings["space"], settings["x0_coordinates"], settings)
    state |= JOB_DEFAULTS
    if settings["compiled"]:
        return _compiled(state, search)
    state = _with_later_parts(state, search)
    may_have_region = settings.get("constraints") or "constraints" in settings.get("in_python", ())
    if may_have_region or search.space.scale.is_wide.any():
        state = _with_a_new_stage(state, search, keeps_pending=False)
    return _with_present_stages(state, search)


def optimizer(saved: State) -> State:
    search = _stored_search(saved.values["space"], saved.values["x0"], saved.values["settings"])
    state = _with_later_parts(saved.part("search"), search)
    if search.space.scale.is_wide.any():
        state = _with_a_new_stage(state, search, keeps_pending=True)
    return (
        saved | State({"patience": None, "unasked": 0}) | _with_present_stages(state, search).named("search")
    )
