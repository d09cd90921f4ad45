"""The warnings of a run, for its summary. A resumed run does not read its input again, so they are saved."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from antgpu.errors import InputError
from antgpu.io.files import replacing
from antgpu.options import declarations
from antgpu.runs.command import Command
from antgpu.runs.folder import WARNINGS, json_text


def paths_in(command: Command, options: Mapping[str, Any]) -> list[Path]:
    """The files that a run's options name."""
    names = [name for name, it in declarations(command.option_groups()).items() if it.help.is_path]
    values = [options.get(name) for name in names]
    members = [it for value in values for it in (value if isinstance(value, list | tuple) else [value])]
    return [Path(member) for member in members if isinstance(member, str | PathLike)]


def write_warnings(folder: Path, warnings: Iterable[str]) -> None:
    with replacing(folder / WARNINGS) as file:
        file.write(json_text(list(warnings)) + "\n")


def read_warnings(folder: Path) -> list[str]:
    path = folder / WARNINGS
    try:
        return list(map(str, json.loads(path.read_bytes()))) if path.exists() else []
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: delete it to go on without the earlier warnings") from None
