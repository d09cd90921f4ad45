"""The options of `solve`."""

from typing import Annotated, Any, ClassVar

from antgpu.io.access import Travel
from antgpu.io.edge_layout import EdgeColumns
from antgpu.io.tabular.loading import HiddenRows
from antgpu.options import Count, Decoding, FigureFormat, Help, Options, Positive, Seed, Text

DEFAULT_SECONDS = 5.0


class PlaceSources(Options):
    """One of the first four holds the places."""

    file: Annotated[Text | None, Help("The file of places.", is_flag=False, is_path=True)] = None
    points: Annotated[Any, Help("Coordinates, with a row for each place.", is_flag=False)] = None
    latlon: Annotated[
        Any,
        Help(
            "In place of `points`: degrees, of shape (places, 2). Lengths are great-circle km.", is_flag=False
        ),
    ] = None
    matrix: Annotated[
        Any,
        Help(
            "In place of `points`: `matrix[a][b]` is the way from a to b, and inf forbids it.", is_flag=False
        ),
    ] = None
    streets: Annotated[
        Any, Help("A street graph. The places are then stops on it.", "GRAPH", is_path=True)
    ] = None


class TourOptions(Options):
    time: Annotated[
        Positive | None,
        Help(
            "How long to search, not counting compilation.",
            "SECONDS",
            f"{DEFAULT_SECONDS:g}",
            replaces=("generations",),
        ),
    ] = None
    generations: Annotated[
        Count | None,
        Help("In place of a time, for a result that is the same on every backend.", replaces=("time",)),
    ] = None
    start: Annotated[
        Any, Help("The first place.", "ID", "the first in the input", replaces=("any_start",))
    ] = None
    end: Annotated[Any, Help("The last place. The path is then open.", "ID")] = None
    open: Annotated[bool, Help("Do not return to the start.")] = False
    any_start: Annotated[bool, Help("Start anywhere. The path is then open.", replaces=("start",))] = False
    optimum: Annotated[Positive | None, Help("A known best length, to report the gap to.", "LENGTH")] = None
    params: Annotated[
        Text | None,
        Help("Run the classic algorithm whose parameters `tune` saved here.", "FILE", is_path=True),
    ] = None
    seed: Seed = 0
    figure_format: FigureFormat = "png"


class Columns(Decoding, EdgeColumns):
    """How to read a file of places."""

    keeps_rules: ClassVar[bool] = False  # whether columns of loads and times will be used

    id: Annotated[Text | None, Help("The column that names the places.", "COLUMN")] = None
    lat: Annotated[Text | None, Help("The column of latitudes.", "COLUMN")] = None
    lon: Annotated[Text | None, Help("The column of longitudes.", "COLUMN")] = None
    hidden_rows: Annotated[
        HiddenRows | None, Help("What to do with a workbook's hidden or filtered rows.", default="an error")
    ] = None
    labels: Annotated[bool | None, Help("Whether a matrix's first row and column name the places.")] = None
    travel: Annotated[
        Travel | None,
        Help(
            "Keep to the streets that allow this.", default="drive for a fleet, and every street for a tour"
        ),
    ] = None
    skip_unreachable: Annotated[
        bool, Help("Leave out a graph's places that cannot be both reached and left.")
    ] = False
