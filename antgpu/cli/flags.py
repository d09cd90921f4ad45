"""Commands whose flags are made from the options' own declarations."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from antgpu.options import Declaration, Groups, Help, declarations

USUAL_METAVARS = {int: "N", float: "X"}


def _bare(annotation: Any) -> Any:
    """Without its limits, and without `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _bare(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation


def _flag_type(annotation: Any) -> Any:
    """The options check the values themselves, so all but numbers and switches are text here."""
    bare = _bare(annotation)
    if get_origin(bare) in (list, dict):
        return list[int] if _bare(get_args(bare)[0]) is int else list[str]
    if get_origin(annotation) in (Union, UnionType) and str in map(_bare, get_args(annotation)):
        return str  # a number that may have its unit
    return bare if bare in (int, float, bool) else str


def _default_text(declared: Declaration) -> str:
    if declared.help.default is not None:
        return declared.help.default
    if isinstance(declared.default, bool):
        return "yes" if declared.default else ""
    return str(declared.default) if isinstance(declared.default, int | float | str) else ""


def _help_text(declared: Declaration, repeats: bool) -> str:
    sentences = [declared.help.text]
    if repeats:
        sentences.append("Repeats.")
    if default := _default_text(declared):
        sentences.append(f"Default: {default}.")
    return " ".join(sentences)


def _parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _flag(name: str, declared: Declaration) -> inspect.Parameter:
    flag_type = declared.help.flag_type or _flag_type(declared.annotation)
    bare = _bare(declared.annotation)
    choices = "|".join(get_args(bare)) if get_origin(bare) is Literal else None
    option = typer.Option(
        help=_help_text(declared, repeats=get_origin(flag_type) is list),
        metavar=declared.help.metavar or choices or USUAL_METAVARS.get(flag_type),
        show_default=False,
    )
    return _parameter(name, Annotated[flag_type | None, option])


def argument(
    metavar: str, help_text: str, default: str | None = None, repeats: bool = False
) -> inspect.Parameter:
    """What comes before the flags. The command gets it as `words`."""
    declared = typer.Argument(help=help_text, metavar=metavar, show_default=False)
    annotation = Annotated[list[str], declared] if repeats else Annotated[str, declared]
    return _parameter("words", annotation, default or inspect.Parameter.empty)


def out_flag(help_text: str = "The folder to write. Default: a new one under runs/.") -> inspect.Parameter:
    return _flag("out", Declaration(str, None, Help(help_text, "DIR")))


_JSON = _parameter(
    "json", Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")], False
)


def make_command(
    run: Callable[..., int | None], groups: Groups, own: Sequence[inspect.Parameter] = ()
) -> Callable[..., int | None]:
    """A function for typer. `run` gets the flags that were given as a dict, then `own` and `json` by name."""
    flagged = {name: declared for name, declared in declarations(groups).items() if declared.help.is_flag}

    def command(**values: Any) -> int | None:
        return run(_given(values, flagged), **{name: values[name] for name in values.keys() - flagged.keys()})

    parameters = [*(_flag(name, declared) for name, declared in flagged.items()), *own, _JSON]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _given(values: Mapping[str, Any], flagged: Mapping[str, Declaration]) -> dict[str, Any]:
    given = {}
    for name, declared in flagged.items():
        if values[name] not in (None, []):
            from_text = declared.help.from_text
            given[name] = from_text(values[name]) if from_text else values[name]
    return given
