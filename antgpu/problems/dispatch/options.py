"""The options of `dispatch`."""

from typing import Annotated, Any, ClassVar

from antgpu.options import Count, FigureFormat, Help, OneOrMore, Options, Positive, Seed, Text
from antgpu.problems.dispatch.orders import Rounding
from antgpu.problems.tours.options import Columns, TourOptions


class Sources(Options):
    """In Python, each table may be a DataFrame."""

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


class Rules(Options):
    """Each takes the place of what a VRPLIB file says, and fills in what a fleet's table leaves out."""

    capacity: Annotated[
        Any, Help("What a vehicle holds. For several loads: weight=900,volume=8.", "AMOUNT", "no limit")
    ] = None
    vehicles: Annotated[
        Count | None, Help("How many there are, over all depots.", default="as many as are needed")
    ] = None
    depot: Annotated[
        list[Any] | None, OneOrMore, Help("A place where vehicles start.", "ID", "the first row")
    ] = None
    open: Annotated[bool, Help("Routes end at their last stop.")] = False
    max_distance: Annotated[Positive | None, Help("The longest route.", "LENGTH")] = None
    max_duration: Annotated[
        Text | float | None, Help("The longest shift, in minutes or as 8:30.", "TIME")
    ] = None
    speed: Annotated[Positive | None, Help("Turns distances into times: km/h on a map.")] = None
    rounding: Annotated[
        Rounding | None,
        Help(
            "Of each leg; tenths cuts after one decimal.",
            default="nearest for EUC_2D without windows, else none",
        ),
    ] = None


class DispatchOptions(Options):
    time: Annotated[Positive | None, TourOptions.help_for("time")] = None
    generations: Annotated[Count | None, TourOptions.help_for("generations")] = None
    optimum: Annotated[Positive | None, Help("A known best cost, to report the gap to.", "COST")] = None
    seed: Seed = 0
    figure_format: FigureFormat = "png"


class StopColumns(Columns):
    keeps_rules: ClassVar[bool] = True
