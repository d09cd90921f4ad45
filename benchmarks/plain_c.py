"""colony.c, compiled for this machine and given the same graph as the kernel."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from antgpu import Foraging

FLAGS = ("-O3", "-march=native")


class World(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("nodes", "arcs", "nest", "ants", "backtrack")] + [
        (name, ctypes.c_void_p) for name in ("first_arc", "head", "length", "is_food")
    ]


class PlainC:
    def __init__(self, problem: Foraging) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(__file__).with_name("colony.c")
            library = f"{folder}/colony.so"
            subprocess.run(["gcc", *FLAGS, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
            self._simulate = ctypes.CDLL(library).simulate
        self._simulate.restype = ctypes.c_int64
        network = problem.network
        world = problem.constants()
        self._arrays = network.first_arc.astype(np.int32), network.head, world.length[1:], world.is_food
        sizes = (
            len(network.nodes),
            len(network.head),
            problem.places.nest,
            int(world.ants),
            int(world.backtrack),
        )
        self._world = World(*sizes, *(array.ctypes.data for array in self._arrays))

    def score(self, genes: NDArray[np.float32]) -> tuple[NDArray[np.float32], int]:
        """Each colony's fitness, and the steps of all."""
        fitness = np.empty(len(genes), np.float32)
        steps = self._simulate(
            ctypes.byref(self._world), genes.ctypes, len(genes), ctypes.c_uint64(1), fitness.ctypes
        )
        return fitness, steps
