"""A genetic algorithm that evolves thousands of ant colonies without leaving the GPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from antgpu.errors import InputError as InputError
from antgpu.errors import InputWarning as InputWarning

# A clone that was made without symbolic links has these two folders only beside the package.
if not os.path.isdir(os.path.join(__path__[0], "kernels")):  # noqa: PTH112, PTH118
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

__version__ = "0.1.0"

# Imported on first use, so that `antgpu --help` does not wait for numba.
_EXPORTS = {
    "api": ["dispatch", "evolve", "illuminate", "minimize", "replay", "resume", "solve", "tune"],
    "engine.genes": ["Choice", "Integer", "Permutation", "Real"],
    "engine.race": ["Estimate"],
    "foraging": ["Foraging"],
    "foraging.replay.walking": ["Replay"],
    "foraging.routes": ["Route"],
    "functions.custom": ["Custom"],
    "functions.optimizer": ["Optimizer"],
    "functions.front": ["Front"],
    "functions.illumination.result": ["Archive"],
    "functions.result": ["Minimum"],
    "io.graphs": ["read_graph"],
    "problems.result": ["Result"],
    "routing.dispatch.plan": ["Plan"],
    "routing.tours.result": ["Tour"],
    "routing.tuning.result": ["Tuning"],
    "runs.elite_map": ["Elite", "EliteMap"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from antgpu.api import dispatch as dispatch
    from antgpu.api import evolve as evolve
    from antgpu.api import illuminate as illuminate
    from antgpu.api import minimize as minimize
    from antgpu.api import replay as replay
    from antgpu.api import resume as resume
    from antgpu.api import solve as solve
    from antgpu.api import tune as tune
    from antgpu.engine.genes import Choice as Choice
    from antgpu.engine.genes import Integer as Integer
    from antgpu.engine.genes import Permutation as Permutation
    from antgpu.engine.genes import Real as Real
    from antgpu.engine.race import Estimate as Estimate
    from antgpu.foraging import Foraging as Foraging
    from antgpu.foraging.replay.walking import Replay as Replay
    from antgpu.foraging.routes import Route as Route
    from antgpu.functions.custom import Custom as Custom
    from antgpu.functions.front import Front as Front
    from antgpu.functions.illumination.result import Archive as Archive
    from antgpu.functions.optimizer import Optimizer as Optimizer
    from antgpu.functions.result import Minimum as Minimum
    from antgpu.io.graphs import read_graph as read_graph
    from antgpu.kernels import portable as portable
    from antgpu.problems.result import Result as Result
    from antgpu.routing.dispatch.plan import Plan as Plan
    from antgpu.routing.tours.result import Tour as Tour
    from antgpu.routing.tuning.result import Tuning as Tuning
    from antgpu.runs.elite_map import Elite as Elite
    from antgpu.runs.elite_map import EliteMap as EliteMap
else:  # type checkers cannot read a list that is computed
    __all__ = sorted([*_HOMES, "InputError", "InputWarning", "portable"])


def __getattr__(name: str) -> Any:
    if name == "portable":
        return import_module("antgpu.kernels.portable")
    if name in _HOMES:
        return getattr(import_module(f"antgpu.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'antgpu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "portable"})
