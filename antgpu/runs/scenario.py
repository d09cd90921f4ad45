"""Scenarios: a command's options, in a TOML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

import antgpu
from antgpu.errors import InputError, blaming
from antgpu.io.files import read_toml
from antgpu.options import Groups, declarations, suggestion, unknown_name
from antgpu.runs.command import Command

BUNDLED = Path(antgpu.__path__[-1], "scenarios")


def _inside(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_inside(folder, item) for item in value]
    return str(folder / Path(value).expanduser()) if isinstance(value, str) else value


def with_paths_in(folder: Path, options: Mapping[str, Any], groups: Groups) -> dict[str, Any]:
    """A scenario's paths count from its own folder."""
    paths = {name for name, declared in declarations(groups).items() if declared.help.is_path}
    return {name: _inside(folder, value) if name in paths else value for name, value in options.items()}


def read_scenario(path: Path, command: Command, encoding: str | None = None) -> dict[str, Any]:
    with blaming(path):
        written = read_toml(path, "utf-8" if path.is_relative_to(BUNDLED) else encoding or "utf-8")
    return checked_scenario(path, written, command)


def checked_scenario(path: Path, written: dict[str, Any], command: Command) -> dict[str, Any]:
    """The options that a file sets. Its keys may be spelt as flags are."""
    known = declarations(command.option_groups())
    aliases = {alias: name for group in command.option_groups() for alias, name in group.aliases.items()}
    options = {}
    with blaming(path):
        if (stated := written.pop("kind", command.name)) != command.name:
            raise InputError(f"this scenario is for `{stated}`, not for `{command.name}`")
        for key, value in written.items():
            name = key.strip().lower().replace("-", "_")
            name = aliases.get(name, name)
            if name not in known and isinstance(value, dict):
                raise InputError(f"options stand at the top of the file, not under [{key}]")
            if name not in known:
                # It may be an option of a user's own optimizer, which this program has not imported.
                command.check(
                    {it: written[it] for it in ("algorithm", "optimizer") if it in written and it in known}
                )
                raise unknown_name(key, known)
            if name in options:
                raise InputError(f"{name} is given twice")
            options[name] = value
        options = with_paths_in(path.parent, options, command.option_groups())
        command.check(options)
    return options


def find_scenario(name: str, bundled: Path, other_names: Sequence[str] = ()) -> Path:
    """A user's file, or one in this folder of bundled scenarios."""
    names = sorted(path.stem for path in bundled.glob("*.toml"))
    if name in names:
        return bundled / f"{name}.toml"
    if not Path(name).is_file():
        known = [*other_names, *names]
        raise InputError(f"{name} is neither a file nor one of {', '.join(known)}{suggestion(name, known)}")
    return Path(name)


def overridden(scenario: Mapping[str, Any], flags: Mapping[str, Any], command: Command) -> dict[str, Any]:
    """A flag also sets aside whatever in the scenario it makes pointless."""
    known = declarations(command.option_groups())
    given = {name: value for name, value in flags.items() if value is not None}
    replaced = {other for name in given.keys() & known.keys() for other in known[name].help.replaces}
    return {name: value for name, value in scenario.items() if name not in replaced} | given


def scenario_text(options: Mapping[str, Any]) -> str:
    try:
        return tomli_w.dumps({name: value for name, value in options.items() if value is not None})
    except TypeError as error:
        raise InputError(f"a run folder stores only numbers, text, lists and dicts ({error})") from None
