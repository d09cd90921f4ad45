"""The options of `solve`."""

from typing import Annotated, Any

from antgpu.options import FigureFormat, Help, Positive, Seed, Text
from antgpu.routing.options import SearchLimits


class TourOptions(SearchLimits):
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
