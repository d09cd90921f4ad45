"""Options checked by pydantic, with errors of one line."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from antgpu.errors import InputError


def suggestion(name: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(name.lower(), list(known), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def unknown_name(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"unknown option {name!r}{suggestion(name, known)}")


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_not_a_number(cls, value: Any, field: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(field.field_name)].annotation
        if isinstance(value, bool) and annotation not in (bool, bool | None):
            raise ValueError(f"{field.field_name} cannot be {str(value).lower()}")
        return value

    @classmethod
    def picked_from(cls, values: Mapping[str, Any]) -> Self:
        """Validate those of `values` that are these options."""
        return cls.parse({name: value for name, value in values.items() if name in cls.model_fields})

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, in which None stands for the default."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown_name(name, cls.model_fields)
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "value_error":
                raise InputError(str(first["ctx"]["error"])) from None
            demand = (
                first["msg"]
                .replace("Input should", "must")
                .replace("a valid", "a")
                .replace("a integer", "an integer")
            )
            raise InputError(
                f"{first['loc'][0]} {demand.partition(', unable')[0]}, not {first['input']!r}"
            ) from None
