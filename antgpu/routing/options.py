"""The options that `solve` and `dispatch` share."""

from typing import Annotated

from antgpu.options import Count, Help, Options, Positive

DEFAULT_SECONDS = 5.0


class SearchLimits(Options):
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
