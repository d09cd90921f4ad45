"""Scenarios: the options of `antgpu train`, in a TOML file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antgpu.agents.settings import ALGORITHMS, Training
from antgpu.engine.settings import Hardware
from antgpu.engine.validation import suggestion
from antgpu.errors import InputError, blaming
from antgpu.formats import scenario

BUNDLED = scenario.BUNDLED / "agents"


def read_training(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The options that a file sets, checked."""
    with blaming(path):
        options = scenario.read_options(path, [*Training.model_fields, *Hardware.model_fields], encoding)
        if "algorithm" not in options:
            raise InputError('it names no algorithm: add a line such as algorithm = "dqn"')
        Training.picked_from(options)
        Hardware.picked_from(options)
    return options


def _options_named(name: str, encoding: str | None = None) -> dict[str, Any]:
    """Those of an algorithm, of a bundled scenario, or of a file."""
    if name.lower() in ALGORITHMS:
        return {"algorithm": name.lower()}
    bundled = sorted(path.stem for path in BUNDLED.glob("*.toml"))
    if name in bundled:
        return read_training(BUNDLED / f"{name}.toml")
    if not Path(name).is_file():
        known = [*ALGORITHMS, *bundled]
        raise InputError(f"{name} is neither a file nor one of {', '.join(known)}{suggestion(name, known)}")
    return read_training(Path(name), encoding)


def combined(
    name: str, flags: Mapping[str, Any], encoding: str | None = None
) -> tuple[dict[str, Any], Hardware]:
    """The options of a training and its hardware, where flags override the scenario."""
    options = _options_named(name, encoding) | {
        key: value for key, value in flags.items() if value is not None
    }
    hardware = Hardware.picked_from(options)
    training = {key: value for key, value in options.items() if key not in Hardware.model_fields}
    return Training.parse(training).given(), hardware
