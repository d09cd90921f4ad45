"""`dispatch`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antgpu.engine.problem import Problem
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.options import Hardware, Options
from antgpu.problems.dispatch.annealing import Tactics
from antgpu.problems.dispatch.encoding import encode
from antgpu.problems.dispatch.job import DispatchJob
from antgpu.problems.dispatch.options import DispatchOptions, Rules, Sources, StopColumns
from antgpu.problems.dispatch.orders import Orders
from antgpu.problems.dispatch.outputs import PLAN_FILES, UNSERVED, shown_time
from antgpu.problems.dispatch.plan import Plan
from antgpu.problems.dispatch.readers.sources import read_orders
from antgpu.problems.dispatch.searches import RouteSearches
from antgpu.problems.dispatch.storage import ORDERS
from antgpu.problems.tours.options import DEFAULT_SECONDS
from antgpu.runs.job import INTERRUPT, Counters
from antgpu.runs.kind import SAMPLE_SIZE, Argument, Kind, Paragraph, TextTable
from antgpu.runs.placement import backend_for_searches
from antgpu.runs.scenario import BUNDLED, read_scenario
from antgpu.text import counted, printable

if TYPE_CHECKING:
    from antgpu.runs.report.page import Layout

SAMPLE = "bakery"
MOST_PRINTED = 20  # routes, and stops that are not served, of a plan that is also saved


def _orders_in(options: Mapping[str, Any]) -> Orders:
    return read_orders(
        Sources.picked_from(options), Rules.picked_from(options), StopColumns.picked_from(options)
    )


def _route_table(plan: Plan, most: int | None) -> TextTable:
    orders = plan.orders
    loads = [name for load, name in enumerate(orders.load_names) if orders.demands[:, load].any()]
    has_times = bool(orders.pace) and (orders.is_clock or orders.has_time_rules)
    rows = []
    for route in plan.routes[:most]:
        times = [shown_time(plan, route.visits[at].departure) for at in (0, -1)] * has_times
        amounts = [route.length, *(route.load[name] for name in loads)]
        shown = (it if isinstance(it, str) else f"{it:,.6g}" for it in [*amounts, *times])
        rows.append([route.name, str(route.depot), str(len(route.stops)), *shown])
    return TextTable(
        ["vehicle", "depot", "stops", "length", *loads, *["leaves", "done"] * has_times], rows, 2
    )


class Dispatch(Kind):
    name = "dispatch"
    argument = Argument(
        "FILE",
        "A table of stops, a VRPLIB or Solomon file, or a TOML scenario; "
        f"or {SAMPLE}, a sample. Ctrl-C gives the best plan so far.",
    )
    limits = ("generations", "time")
    outlives_its_folder = True
    is_quick_to_repeat = True

    def own_files(self) -> Sequence[str]:
        return [*PLAN_FILES, ORDERS]

    def option_groups(self) -> Sequence[type[Options]]:
        return Sources, Rules, DispatchOptions, StopColumns, Hardware

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        path = Path(*words)
        if str(path) == SAMPLE and not path.is_file():
            path = BUNDLED / SAMPLE / "bakery.toml"
        return read_scenario(path, self, encoding) if path.suffix.lower() == ".toml" else {"stops": path}

    def check(self, options: Mapping[str, Any]) -> None:
        super().check(options)
        if "time" in options and "generations" in options:
            raise InputError("give ", Option("time"), " or ", Option("generations"), ", not both")

    def new_job(self, options: Mapping[str, Any], given: Tactics | None, stack: ExitStack) -> DispatchJob:
        """`given` turns parts of the search off, to measure them."""
        own = DispatchOptions.picked_from(
            options if "generations" in options else {"time": DEFAULT_SECONDS, **options}
        )
        open_backend = partial(backend_for_searches, Hardware.picked_from(options), stack)
        return DispatchJob(_orders_in(options), own, given or Tactics(), open_backend)

    def counters_in(self, state: State) -> Counters:
        return {"generations": len(state.arrays["rows"]), "time": state.values["seconds"]}

    def is_usable(self, outcome: Plan) -> bool:
        return outcome.feasible and not outcome.unserved

    def closing_text(self, outcome: Plan) -> Iterator[Paragraph]:
        most = MOST_PRINTED if outcome.folder else None
        yield outcome.headline()
        if basis := outcome.basis():
            yield basis
        if outcome.routes:
            yield _route_table(outcome, most)
        if most and len(outcome.routes) > most:
            yield f"And {counted(len(outcome.routes) - most, 'more route')}."
        for route in () if outcome.folder else outcome.routes:
            yield f"{printable(route.name)}: {' > '.join(map(printable, route.stops))}"
        for id_, reason in outcome.unserved[:most]:
            yield f"NOT SERVED: {printable(id_)} ({reason})"
        if most and len(outcome.unserved) > most:
            yield f"And {len(outcome.unserved) - most:,} more, in {UNSERVED}."
        stopped = ", interrupted" if outcome.stopped_by == INTERRUPT else ""
        saved = f" Saved in {outcome.folder}" if outcome.folder else ""
        generations = counted(len(outcome.history), "generation")
        yield f"{generations} in {outcome.seconds['total']:.2f} s{stopped}.{saved}"

    def report_layout(self) -> "Layout":
        from antgpu.problems.dispatch.report import PLANS

        return PLANS

    def samples(self) -> Iterator[Problem]:
        yield RouteSearches(encode(_orders_in(self.options_named([SAMPLE], None))).task, SAMPLE_SIZE)
