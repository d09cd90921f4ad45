"""The algorithms that propose each generation. To add one, write a file and add it to `OPTIMIZERS`."""

from antgpu.errors import InputError
from antgpu.optimizers.base import Optimizer, Space
from antgpu.optimizers.colonies import ColonyCmaes, ColonyDifferentialEvolution, ColonyNsga2
from antgpu.optimizers.genetic import GeneticAlgorithm
from antgpu.options import suggestion

__all__ = ["OPTIMIZERS", "Optimizer", "Space", "optimizer_named"]

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "ga": GeneticAlgorithm,
    "cmaes": ColonyCmaes,
    "de": ColonyDifferentialEvolution,
    "nsga2": ColonyNsga2,
}


def optimizer_named(name: str) -> type[Optimizer]:
    if name not in OPTIMIZERS:
        known = ", ".join(OPTIMIZERS)
        raise InputError(f"the optimizer {name!r} is not one of {known}{suggestion(name, OPTIMIZERS)}")
    return OPTIMIZERS[name]
