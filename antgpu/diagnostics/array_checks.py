"""Small searches of another library's arrays, which between them use the kernels of every algorithm."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import array_api_compat
import numpy as np

from antgpu.engine.arrays import NAMESPACES, cuda_ordinal_of, devices_of, on_host
from antgpu.errors import InputError
from antgpu.functions.optimizer import Optimizer
from antgpu.optimizers.fronts import MOST_EXACT_ROWS

GENES = 5
GENERATIONS = 8
POPULATIONS = {"nes": 16, "cmaes": 16, "de": 16, "ga": 16, "nsga2": MOST_EXACT_ROWS // 2 + 1}


def installed_libraries() -> list[str]:
    """JAX is last, since it takes most of the card's memory."""
    return [name for name in ("cupy", "torch", "jax") if find_spec(name)]


def array_on_a_gpu(name: str) -> Any:
    xp = array_api_compat.array_namespace(import_module(NAMESPACES[name]).zeros(1))
    arrays = (xp.zeros(GENES, dtype=xp.float32, device=device) for device in devices_of(xp))
    return next((array for array in arrays if cuda_ordinal_of(array) is not None), None)


def _outcome(algorithm: str, like: Any) -> tuple[str, bytes]:
    """The backend, and the last batch. Every library computes these values and this constraint exactly."""
    xp = array_api_compat.array_namespace(like)
    objectives = 2 if algorithm == "nsga2" else 1
    optimizer = Optimizer(
        (-1, 1), like=like, algorithm=algorithm, population=POPULATIONS[algorithm], objectives=objectives
    )
    for _ in range(GENERATIONS):
        batch = optimizer.ask()
        values = batch[:, :objectives] if objectives > 1 else xp.max(batch, axis=1)
        optimizer.tell(batch, values, batch[:, -1])
    return optimizer.result.backend, on_host(optimizer.ask()).tobytes()


def searches_that_differ(like: Any) -> list[str]:
    differing = []
    for algorithm in POPULATIONS:
        backend, on_device = _outcome(algorithm, like)
        if backend != "cuda":
            raise InputError(f"{algorithm} ran on the {backend} backend")
        if on_device != _outcome(algorithm, np.zeros(GENES, np.float32))[1]:
            differing.append(algorithm)
    return differing
