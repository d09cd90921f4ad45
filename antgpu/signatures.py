"""Public functions that spell out their options for editors and type checkers, and say each only once."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from antgpu.options import Groups, declarations

P = ParamSpec("P")
R = TypeVar("R")

DOCSTRING_WIDTH = 100


def _options_section(function: Callable[..., Any], groups: Groups) -> str:
    declared = declarations(groups)
    own = inspect.getdoc(function) or ""
    lines = []
    for name in inspect.signature(function).parameters:
        if name in declared and f"    {name}: " not in own:
            about = declared[name].help
            default = f" Default: {about.default}." if about.default else ""
            line = f"{name}: {about.text}{default}"
            lines.append(
                textwrap.fill(line, DOCSTRING_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
            )
    return "\n".join([own, "", "Keyword Args:", *lines]) if lines else own


def forwarded_to(worker: Callable[..., Any], groups: Groups) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """The decorated function is only a signature and a docstring, to which the options' help is added.

    `worker` gets just the arguments that the caller gave, so defaults apply in one place: the options.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        stub: Callable[..., R] = function
        parameters = inspect.signature(function).parameters.keys()

        @wraps(function)
        def forward(*arguments: P.args, **keywords: P.kwargs) -> R:
            # The empty body is called for Python's own check of the arguments. Options check unknown names.
            stub(*arguments, **{name: keywords[name] for name in keywords.keys() & parameters})
            return worker(*arguments, **keywords)

        forward.__doc__ = _options_section(function, groups)
        return forward

    return decorate
