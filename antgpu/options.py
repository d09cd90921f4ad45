"""Options, each declared once with its limits and its help, for Python, TOML and flags alike."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from antgpu.errors import InputError

MOST_COUNT = 10**9
PEERS_NAMES = {  # what scipy and Optuna call our options
    "bounds": "space",
    "maxiter": "evaluations",
    "maxfev": "evaluations",
    "n_trials": "evaluations",
    "method": "algorithm",
    "popsize": "population",
    "n_jobs": "workers",
}


@dataclass(frozen=True)
class Help:
    """What people are told about an option, and how they give it outside Python."""

    text: str
    metavar: str | None = None  # what stands for its value in `--help`
    default: str | None = None  # in words, where the default value does not speak for itself
    from_text: Callable[[Any], Any] | None = None  # reads a flag's text, or the list of a flag that repeats
    flag_type: Any = None  # where the flag is written otherwise than the value, as 16,12 is for a list
    is_flag: bool = True
    is_path: bool = False  # in a scenario, it is then relative to that file
    replaces: tuple[str, ...] = ()  # a scenario's options that this flag makes pointless


def _as_text(value: Any) -> Any:
    """TOML writes the id 7 as a number, and Python may give a path as a Path."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(value) if type(value) is int else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_whole_numbers(value: Any) -> Any:
    """One, a list of them, or a flag's text like 16,12."""
    if isinstance(value, str):
        return re.split("[,x]", value)
    return value.tolist() if getattr(value, "ndim", 0) else _as_list(value)


Text = Annotated[str, BeforeValidator(_as_text)]
OneOrMore = BeforeValidator(_as_list)
WholeNumbers = BeforeValidator(_as_whole_numbers)
Rate = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=MOST_COUNT)]
Seed = Annotated[
    int, Field(ge=0, lt=2**63), Help("The seed of the random numbers. It gives one result on every backend.")
]
BackendName = Literal["auto", "cuda", "cpu", "serial"]
FigureFormat = Annotated[Literal["png", "pdf", "svg"], Help("A format for pictures, beside PNG.")]


def suggestion(name: str, known: Iterable[str]) -> str:
    known = list(known)
    if PEERS_NAMES.get(name) in known:
        return f"; did you mean {PEERS_NAMES[name]!r}?"
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def unknown_name(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"unknown option {name!r}{suggestion(name, known)}")


def _one_line(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    demand, _, _ = first["msg"].replace("Input should", "must").partition(", unable")
    demand = demand.replace("a valid integer", "an integer").replace("a valid", "a")
    return f"{first['loc'][0]} {demand}, not {first['input']!r}"


class Options(BaseModel):
    """A group of options. Each field is `Annotated` with a `Help`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    aliases: ClassVar[Mapping[str, str]] = {}  # other spellings that a scenario may use

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_not_a_number(cls, value: Any, field: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(field.field_name)].annotation
        if isinstance(value, bool) and annotation not in (bool, bool | None):
            raise ValueError(f"{field.field_name} cannot be {str(value).lower()}")
        return value

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that are these options."""
        return {name: value for name, value in values.items() if name in cls.model_fields}

    @classmethod
    def picked_from(cls, values: Mapping[str, Any]) -> Self:
        return cls.parse(cls.among(values))

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, in which None stands for the default."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown_name(name, cls.model_fields)
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(_one_line(error)) from None

    @classmethod
    def with_defaults(cls, **defaults: Any) -> type[Self]:
        """The same options, for a use that other defaults suit."""
        fields: Any = {
            name: (cls.model_fields[name].rebuild_annotation(), value) for name, value in defaults.items()
        }
        return create_model(cls.__name__, __base__=cls, **fields)

    @classmethod
    def only(cls, *names: str) -> type["Options"]:
        """Some of the options, as a group of their own."""
        fields: Any = {name: (cls.model_fields[name].annotation, cls.model_fields[name]) for name in names}
        return create_model(cls.__name__, __base__=Options, **fields)

    @classmethod
    def help_for(cls, name: str, **changes: Any) -> Help:
        helps = [item for item in cls.model_fields[name].metadata if isinstance(item, Help)]
        return replace(helps[-1] if helps else Help(""), **changes)


Groups = Iterable[type[Options]]


class Declaration(NamedTuple):
    annotation: Any
    default: Any
    help: Help


def declarations(groups: Groups) -> dict[str, Declaration]:
    """The groups' options by name. If two groups have a name, the first counts."""
    found: dict[str, Declaration] = {}
    for group in groups:
        for name, field in group.model_fields.items():
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            found.setdefault(name, Declaration(field.annotation, default, group.help_for(name)))
    return found


def refuse_unknown(names: Iterable[str], groups: Groups) -> None:
    known = declarations(groups)
    for name in names:
        if name not in known:
            raise unknown_name(name, known)


class Hardware(Options):
    """Where a run happens, which never changes its result."""

    backend: Annotated[BackendName, Help("Where to run. auto chooses, and says why.")] = "auto"
    threads: Annotated[
        Annotated[int, Field(ge=1, le=1024)] | None,
        Help("Threads for the cpu backend.", default="as many cores as are useful"),
    ] = None


class TextEncoding(Options):
    encoding: Annotated[str, Help("The encoding of text files that are read.", "NAME")] = "utf-8"


def refuse_foreign(names: Iterable[str], own: Groups, rivals: Groups, owner: str) -> None:
    """Those that only another problem, or another optimizer, has."""
    foreign = declarations(rivals).keys() - declarations([*own, TextEncoding]).keys()
    for name in foreign.intersection(names):
        raise InputError(f"{name} is not an option of the {owner}")
