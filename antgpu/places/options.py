"""The options that say where places come from, and how to read them."""

from typing import Annotated, Any, ClassVar

from antgpu.io.access import Travel
from antgpu.io.edge_layout import EdgeColumns
from antgpu.io.tabular.loading import HiddenRows
from antgpu.options import Help, Options, Text, TextEncoding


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


class Columns(TextEncoding, EdgeColumns):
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
