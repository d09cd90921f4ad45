"""The options of `dispatch`."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from antgpu.options import Count, FigureFormat, Help, OneOrMore, Options, Positive, Seed, Text
from antgpu.places.options import Columns
from antgpu.routing.dispatch.orders import USUAL_DETOUR, Rounding
from antgpu.routing.options import SearchLimits

MOST_DETOUR = 10


class Sources(Options):
    """In Python, each table may be a DataFrame or a list of dicts."""

    stops: Annotated[Any, Help("The stops, with the depots among them.", is_flag=False, is_path=True)] = None
    fleet: Annotated[
        Any, Help("A table with a row for each vehicle, or each kind of them.", "FILE", is_path=True)
    ] = None
    matrix: Annotated[Any, Help("The distances, as a matrix or a list of pairs.", "FILE", is_path=True)] = (
        None
    )
    time_matrix: Annotated[Any, Help("The travel times, likewise.", "FILE", is_path=True)] = None
    streets: Annotated[Any, Help("A street graph to drive on.", "GRAPH", is_path=True)] = None
    initial: Annotated[
        Any, Help("A plan to start from: a routes.csv, a .sol, or a run folder.", "FILE", is_path=True)
    ] = None
    check: Annotated[
        Any,
        Help("A plan to score, with every rule that it breaks. There is no search.", "PLAN", is_path=True),
    ] = None


def _as_clock(given: Any) -> Any:
    return given.strftime("%H:%M:%S") if isinstance(given, datetime.time | datetime.datetime) else given


class Rules(Options):
    """Each takes the place of what a VRPLIB file says, and fills in what a fleet's table leaves out."""

    capacity: Annotated[
        Any, Help("What a vehicle holds. For several loads: weight=900,volume=8.", "AMOUNT", "no limit")
    ] = None
    vehicles: Annotated[
        Count | None, Help("How many there are, over all depots.", default="as many as are needed")
    ] = None
    depot: Annotated[
        list[Any] | None,
        OneOrMore,
        Help("A place where vehicles start.", "ID", "the row that is called so, or the first"),
    ] = None
    open: Annotated[bool, Help("Routes end at their last stop.")] = False
    max_distance: Annotated[
        Positive | Text | None, Help("The longest route, in the unit of the distances or as 80 km.", "LENGTH")
    ] = None
    max_duration: Annotated[
        Text | float | None, Help("The longest shift, in minutes or as 8:30.", "TIME")
    ] = None
    max_stops: Annotated[Count | None, Help("The most stops for one vehicle.")] = None
    trips: Annotated[
        Count | None, Help("The most trips that a vehicle makes from its depot.", default="1")
    ] = None
    reload_time: Annotated[
        Text | float | None, Help("Between two trips, in minutes or as 0:20.", "TIME", "the depot's loading")
    ] = None
    balance: Annotated[bool, Help("Make the longest shift as short as it can be, and then the cost.")] = False
    now: Annotated[
        Text | float | None,
        BeforeValidator(_as_clock),
        Help("Plan again from this time. What the initial plan has done by then stays done.", "TIME"),
    ] = None
    speed: Annotated[
        Positive | Text | None, Help("Turns distances into times: in km/h on a map, or as 25 mph.", "SPEED")
    ] = None
    detour: Annotated[
        Annotated[float, Field(ge=1, le=MOST_DETOUR)] | None,
        Help(
            "A road's length over that of the straight line.",
            "FACTOR",
            f"{USUAL_DETOUR} on the globe, else 1",
        ),
    ] = None
    rounding: Annotated[
        Rounding | None,
        Help(
            "Of each leg; tenths cuts after one decimal.",
            default="nearest for EUC_2D without windows, else none",
        ),
    ] = None


class DispatchOptions(SearchLimits):
    optimum: Annotated[Positive | None, Help("A known best cost, to report the gap to.", "COST")] = None
    seed: Seed = 0
    figure_format: FigureFormat = "png"


def _as_pairs(given: Any) -> Any:
    if isinstance(given, Mapping):
        return [f"{name}={meaning}" for name, meaning in given.items()]
    return [given] if isinstance(given, str) else given


def _as_date(given: Any) -> Any:
    return given.strftime("%Y-%m-%d") if isinstance(given, datetime.date) else given


class StopColumns(Columns):
    keeps_rules: ClassVar[bool] = True

    column: Annotated[
        list[Text] | None,
        BeforeValidator(_as_pairs),
        Help("What a column of the stops or the fleet means, like 'On site=service'.", "NAME=FIELD"),
    ] = None
    ignore: Annotated[
        list[Text] | None, OneOrMore, Help("A column that states no rule. It is still copied.", "NAME")
    ] = None
    fleet_sheet: Annotated[Text | None, Help("The fleet's sheet in a workbook.", "NAME")] = None
    date: Annotated[
        str | None, BeforeValidator(_as_date), Help("Plan only the stops of this date; or all.", "DATE")
    ] = None
    length_unit: Annotated[
        Literal["km", "m", "miles"] | None, Help("The unit of distances that name none.")
    ] = None
    time_unit: Annotated[
        Literal["min", "s", "h"] | None, Help("The unit of travel times that name none.", default="min")
    ] = None
