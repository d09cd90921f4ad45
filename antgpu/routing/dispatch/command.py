"""`dispatch`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from antgpu.errors import InputError, Option
from antgpu.options import Hardware, Options
from antgpu.routing.command import RoutingCommand, effort_text, where_saved, with_a_limit
from antgpu.routing.dispatch.annealing import Techniques
from antgpu.routing.dispatch.encoding import encode
from antgpu.routing.dispatch.job import CHECK, DispatchJob
from antgpu.routing.dispatch.options import DispatchOptions, Rules, Sources, StopColumns
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.outputs import PLAN_FILES, UNSERVED
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.dispatch.readers.sources import read_orders
from antgpu.routing.dispatch.reasons import NOT_IN_THE_PLAN
from antgpu.routing.dispatch.searches import sample_searches
from antgpu.routing.dispatch.storage import ORDERS
from antgpu.runs.command import Argument, KernelSample, Paragraph, TextTable
from antgpu.runs.folder import SUMMARY
from antgpu.runs.placement import backend_for_searches
from antgpu.runs.scenario import BUNDLED, read_scenario
from antgpu.text import counted, printable

SAMPLES = ("bakery", "wholesaler")  # the second has further rules
MOST_PRINTED = 20  # routes, and stops that are not served, of a plan that is also saved


def _orders_in(options: Mapping[str, Any]) -> Orders:
    return read_orders(
        Sources.picked_from(options), Rules.picked_from(options), StopColumns.picked_from(options)
    )


def _route_table(plan: Plan, most: int | None) -> TextTable:
    orders = plan.orders
    loads = {
        name: load
        for load, name in enumerate(orders.load_names)
        if any(it.peak_load[name] for it in plan.routes)
    }
    has_trips = any(route.trips[1:] for route in plan.routes)
    is_peak = has_trips or orders.pickups is not None
    has_times = (
        bool(orders.pace) and (orders.is_clock or orders.has_time_rules) and math.isfinite(plan.length)
    )
    rows = []
    for route in plan.routes[:most]:
        times = [orders.time_text(route.visits[at].departure) for at in (0, -1) if has_times]
        amounts = [orders.load_text(load, route.peak_load[name]) for name, load in loads.items()]
        length = orders.length_text(route.length)
        rows.append(
            [
                route.name,
                str(route.depot),
                str(len(route.stops)),
                *[str(len(route.trips))] * has_trips,
                length,
                *amounts,
                *times,
            ]
        )
    return TextTable(
        [
            "vehicle",
            "depot",
            "stops",
            *["trips"] * has_trips,
            "length",
            *(f"peak {it}" if is_peak else it for it in loads),
            *["leaves", "done"] * has_times,
        ],
        rows,
        2,
    )


def _faults(plan: Plan, most: int | None) -> Iterator[str]:
    if plan.stopped_by == CHECK:
        yield from (f"BROKEN: {printable(it.message)}." for it in plan.violations[:most])
        if most and len(plan.violations) > most:
            yield f"And {len(plan.violations) - most:,} more, in {SUMMARY}."
    left = [it for it in plan.unserved if it.reason != NOT_IN_THE_PLAN]
    yield from (f"NOT SERVED: {printable(id_)} ({reason})" for id_, reason in left[:most])
    if most and len(left) > most:
        yield f"And {len(left) - most:,} more, in {UNSERVED}."


def _last_line(plan: Plan) -> str:
    if plan.stopped_by != CHECK:
        return effort_text(plan)
    broken = counted(len(plan.violations), "rule") if plan.violations else "no rule"
    return f"The plan breaks {broken}.{where_saved(plan)}"


class Dispatch(RoutingCommand):
    name = "dispatch"
    report = "antgpu.routing.dispatch.report:PLANS"
    argument = Argument(
        "FILE",
        "A table of stops, a TOML scenario, or a file of VRPLIB, VROOM, Solomon, Cordeau or Li and Lim; "
        f"or a sample, {' or '.join(SAMPLES)}. Ctrl-C gives the best plan so far.",
    )
    own_files = (*PLAN_FILES, ORDERS)

    def option_groups(self) -> Sequence[type[Options]]:
        return Sources, Rules, DispatchOptions, StopColumns, Hardware

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        path = Path(*words)
        if str(path) in SAMPLES and not path.is_file():
            path = BUNDLED / path / f"{path}.toml"
        return read_scenario(path, self, encoding) if path.suffix.lower() == ".toml" else {"stops": path}

    def new_job(self, options: Mapping[str, Any], given: Techniques | None, stack: ExitStack) -> DispatchJob:
        """`given` turns parts of the search off, to measure them."""
        own = DispatchOptions.picked_from(with_a_limit(options))
        hardware = Hardware.picked_from(options)
        orders = _orders_in(options)
        if hardware.backend == "cuda" and orders.has_further_rules:
            raise InputError("a day with further rules is searched on the CPU: leave out ", Option("backend"))
        return DispatchJob(orders, own, given or Techniques(), partial(backend_for_searches, hardware, stack))

    def closing_text(self, result: Plan) -> Iterator[Paragraph]:
        most = MOST_PRINTED if result.folder else None
        yield from map(printable, result.orders.notes.lines)
        yield result.headline()
        yield from result.remarks()
        if result.routes:
            yield _route_table(result, most)
        if most and len(result.routes) > most:
            yield f"And {counted(len(result.routes) - most, 'more route')}."
        for route in () if result.folder else result.routes:
            trips = (" > ".join(map(printable, trip)) for trip in route.trips)
            yield f"{printable(route.name)}: {' > reload > '.join(trips)}"
        yield from _faults(result, most)
        yield _last_line(result)

    def samples(self) -> Iterator[KernelSample]:
        yield sample_searches(encode(_orders_in(self.options_named([SAMPLES[0]], None))))
