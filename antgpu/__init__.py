"""A genetic algorithm that evolves thousands of ant colonies without leaving the GPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from antgpu.errors import InputError, InputWarning

# A clone that was made without symbolic links has these two folders only beside the package.
if not os.path.isdir(os.path.join(__path__[0], "kernels")):  # noqa: PTH112, PTH118
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

if TYPE_CHECKING:
    from antgpu.api import dispatch, evolve, minimize, replay, resume, solve, tune
    from antgpu.engine.genes import Choice, Integer, Permutation, Real
    from antgpu.engine.race import Estimate
    from antgpu.foraging import Foraging
    from antgpu.foraging.replay.walking import Replay
    from antgpu.foraging.routes import Route
    from antgpu.functions.custom import Custom
    from antgpu.functions.optimizer import Optimizer
    from antgpu.functions.result import Front, Minimum
    from antgpu.io.graphs import read_graph
    from antgpu.kernels import portable
    from antgpu.problems.result import Result
    from antgpu.routing.dispatch.plan import Plan
    from antgpu.routing.tours.result import Tour
    from antgpu.routing.tuning.result import Tuning

__version__ = "0.1.0"
__all__ = [
    "Choice",
    "Custom",
    "Estimate",
    "Foraging",
    "Front",
    "InputError",
    "InputWarning",
    "Integer",
    "Minimum",
    "Optimizer",
    "Permutation",
    "Plan",
    "Real",
    "Replay",
    "Result",
    "Route",
    "Tour",
    "Tuning",
    "dispatch",
    "evolve",
    "minimize",
    "portable",
    "read_graph",
    "replay",
    "resume",
    "solve",
    "tune",
]

# Imported on first use, so that `antgpu --help` does not wait for numba.
_HOMES = {
    "Choice": "engine.genes",
    "Integer": "engine.genes",
    "Permutation": "engine.genes",
    "Real": "engine.genes",
    "Front": "functions.result",
    "Minimum": "functions.result",
    "Optimizer": "functions.optimizer",
    "minimize": "api",
    "Custom": "functions.custom",
    "Estimate": "engine.race",
    "Foraging": "foraging",
    "Result": "problems.result",
    "Route": "foraging.routes",
    "dispatch": "api",
    "Plan": "routing.dispatch.plan",
    "evolve": "api",
    "read_graph": "io.graphs",
    "replay": "api",
    "Replay": "foraging.replay.walking",
    "resume": "api",
    "solve": "api",
    "tune": "api",
    "Tuning": "routing.tuning.result",
    "Tour": "routing.tours.result",
}


def __getattr__(name: str) -> Any:
    if name == "portable":
        return import_module("antgpu.kernels.portable")
    if name in _HOMES:
        return getattr(import_module(f"antgpu.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'antgpu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
