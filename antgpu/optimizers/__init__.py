"""The algorithms that propose each generation. To add one, write a file and add it to `OPTIMIZERS`."""

from collections.abc import Mapping
from typing import Any

from antgpu.engine.generation import Space
from antgpu.errors import InputError
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.bayesian import BayesianSearch
from antgpu.optimizers.cmaes import Cmaes
from antgpu.optimizers.coordinate import CoordinateSearch
from antgpu.optimizers.differential import DifferentialEvolution
from antgpu.optimizers.genetic import GeneticAlgorithm
from antgpu.optimizers.local import LocalSearch
from antgpu.optimizers.map_elites import MapElites
from antgpu.optimizers.mixed_genetic import MixedGeneticAlgorithm
from antgpu.optimizers.natural import NaturalEvolutionStrategy
from antgpu.optimizers.nsga2 import Nsga2
from antgpu.optimizers.racing import Race
from antgpu.options import Options, suggestion

__all__ = ["OPTIMIZERS", "Optimizer", "Space"]

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "paper-ga": GeneticAlgorithm,
    "mixed-ga": MixedGeneticAlgorithm,
    "cmaes": Cmaes,
    "nes": NaturalEvolutionStrategy,
    "de": DifferentialEvolution,
    "nsga2": Nsga2,
    "map-elites": MapElites,
    "local": LocalSearch,
    "coordinate": CoordinateSearch,
    "bayesian": BayesianSearch,
    "race": Race,
}


def full_name(name: str, for_functions: bool = False) -> str:
    """`ga` is short for the genetic algorithm that suits the command."""
    if name == "ga":
        return "mixed-ga" if for_functions else "paper-ga"
    return name


def offered_names() -> list[str]:
    return ["ga", *(name for name, optimizer in OPTIMIZERS.items() if optimizer.has_population)]


def optimizer_named(name: str, for_functions: bool = False) -> type[Optimizer]:
    """One that a user may ask for."""
    if name not in (known := offered_names()):
        advice = suggestion(name, known) or ". One of your own needs a Python program that adds it"
        raise InputError(f"the optimizer {name!r} is not one of {', '.join(known)}{advice}")
    optimizer = OPTIMIZERS[full_name(name, for_functions)]
    if for_functions and optimizer.needs_cells:
        raise InputError(f"{name} fills a map of behaviours: use `illuminate`, or give the study measures")
    return optimizer


def option_groups() -> list[type[Options]]:
    return [optimizer.option_group for optimizer in OPTIMIZERS.values()]


def started(space: Space, options: Mapping[str, Any]) -> Optimizer:
    """The one that the space's stage names. Its own options may be among `options`."""
    optimizer = OPTIMIZERS[space.stage.optimizer]
    return optimizer(space, optimizer.option_group.picked_from(options))
