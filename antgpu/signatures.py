"""Public functions that spell out their options for editors and type checkers, and say each only once."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from antgpu.options import Groups, declarations

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_WRAPPER = textwrap.TextWrapper(width=100, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _options_section(function: Callable[..., Any], groups: Groups) -> str:
    declared = declarations(groups)
    own = inspect.getdoc(function) or ""
    lines = []
    for name in inspect.signature(function).parameters:
        if name in declared and f"    {name}: " not in own:
            about = declared[name].help
            default = f" Default: {about.default}." if about.default else ""
            lines.append(_WRAPPER.fill(f"{name}: {about.text}{default}"))
    return "\n".join([own, "", "Keyword Args:", *lines]) if lines else own


def with_help_of(groups: Groups) -> Callable[[F], F]:
    """Adds the options' help to a function's docstring."""

    def decorate(function: F) -> F:
        function.__doc__ = _options_section(function, groups)
        return function

    return decorate


class _Default:
    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        return repr(self.value)

    def __eq__(self, other: object) -> bool:
        return self.value == other

    def __hash__(self) -> int:
        return hash(self.value)


def default(value: T) -> T:
    """Shows as the value, but marks it as not given. A scenario, or a problem, may then prefer another."""
    return cast(T, _Default(value))


def given(arguments: Mapping[str, Any], *without: str) -> dict[str, Any]:
    """From a function's `locals()`: the options that its caller gave, with those in `**others`."""
    named = {**arguments, **arguments.get("others", {})}
    return {
        name: value
        for name, value in named.items()
        if name not in ("others", *without) and value is not None and not isinstance(value, _Default)
    }
