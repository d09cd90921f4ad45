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
    from antgpu.io.graphs import read_graph
    from antgpu.kernels import portable
    from antgpu.problems.custom import Custom
    from antgpu.problems.dispatch.plan import Plan
    from antgpu.problems.foraging import Foraging
    from antgpu.problems.foraging.replay.walking import Replay
    from antgpu.problems.foraging.routes import Route
    from antgpu.problems.functions.optimizer import Optimizer
    from antgpu.problems.functions.result import Front, Minimum
    from antgpu.problems.result import Result
    from antgpu.problems.tours.result import Tour
    from antgpu.problems.tuning.result import Tuning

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
    "Front": "problems.functions.result",
    "Minimum": "problems.functions.result",
    "Optimizer": "problems.functions.optimizer",
    "minimize": "api",
    "Custom": "problems.custom",
    "Estimate": "engine.race",
    "Foraging": "problems.foraging",
    "Result": "problems.result",
    "Route": "problems.foraging.routes",
    "dispatch": "api",
    "Plan": "problems.dispatch.plan",
    "evolve": "api",
    "read_graph": "io.graphs",
    "replay": "api",
    "Replay": "problems.foraging.replay.walking",
    "resume": "api",
    "solve": "api",
    "tune": "api",
    "Tuning": "problems.tuning.result",
    "Tour": "problems.tours.result",
}


def __getattr__(name: str) -> Any:
    if name == "portable":
        return import_module("antgpu.kernels.portable")
    if name in _HOMES:
        return getattr(import_module(f"antgpu.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'antgpu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
