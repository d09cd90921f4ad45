"""The options of `solve`."""

from typing import Annotated, Any

from antgpu.options import Count, FigureFormat, Help, Options, Positive, Seed, Text

DEFAULT_SECONDS = 5.0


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
