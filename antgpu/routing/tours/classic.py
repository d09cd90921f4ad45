"""The classic ant algorithms as a problem: their parameters are the genes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Problem, spec
from antgpu.errors import InputError, blaming
from antgpu.io.files import read_toml, replacing
from antgpu.kernels.tours import classic
from antgpu.options import Count, Help, Options, Rate
from antgpu.routing.tours.encoding import TourEncoding
from antgpu.routing.tours.scratch import construction_scratch, tour_scratch
from antgpu.runs.scenario import scenario_text

RUN_CLASSIC = Kernel(classic.run_classic)
VARIANTS = "as", "mmas", "acs"
CANDIDATES = 20


class TourBudget(Options):
    tours: Annotated[Count, Help("How many tours the ants of one run may build.")] = 2500
    local_search: Annotated[Literal["none", "2opt"], Help("What improves each tour.")] = "none"


def check_local_search(encodings: Sequence[TourEncoding], budget: TourBudget) -> None:
    if budget.local_search == "2opt" and any(encoding.directed for encoding in encodings):
        raise InputError(
            "2-opt reverses segments of a tour, so an asymmetric problem needs local search none"
        )


class Parameters(TourBudget):
    """The defaults are Ant Colony System's, after Dorigo and Gambardella."""

    variant: Literal["as", "mmas", "acs"] = "acs"
    ants: Annotated[int, Field(ge=1, le=10**6)] = 10
    candidates: Annotated[int, Field(ge=1, le=CANDIDATES)] = CANDIDATES
    alpha: Annotated[float, Field(ge=0, le=5)] = 1.0
    beta: Annotated[float, Field(ge=0, le=20)] = 2.0
    rho: Annotated[float, Field(ge=0.001, le=1)] = 0.1
    q0: Rate = 0.9
    xi: Rate = 0.1
    elite: Rate = 1.0
    floor: Annotated[float, Field(ge=0, le=1e6)] = 0.5

    @property
    def genes(self) -> dict[str, float]:
        values = self.model_dump() | {"variant": VARIANTS.index(self.variant)}
        return {gene.name: float(values[gene.name]) for gene in ClassicColonies.genes}

    @classmethod
    def of(cls, genes: Mapping[str, float], budget: TourBudget) -> Self:
        whole = {name: math.floor(genes[name]) for name in ("ants", "candidates")}
        return cls.parse(
            {**budget.model_dump(), **genes, **whole, "variant": VARIANTS[int(genes["variant"])]}
        )


@dataclass(frozen=True, eq=False)
class ClassicColonies(Problem):
    """Fitness is the mean share by which a colony's best tours exceed the `references`."""

    encodings: Sequence[TourEncoding]
    references: Sequence[int]
    budget: TourBudget
    keeps_tours: bool = False

    genes = (
        Gene("variant", 0, 2.999),
        Gene("ants", 1, 40.99),
        Gene("candidates", 3, CANDIDATES + 0.99),
        Gene("alpha", 0.25, 3),
        Gene("beta", 0, 10),
        Gene("rho", 0.01, 1),
        Gene("q0", 0, 1),
        Gene("xi", 0, 0.5),
        Gene("elite", 0, 1),
        Gene("floor", 0, 4),
    )
    first_budget = 100_000
    first_race_runs = 1

    def __post_init__(self) -> None:
        check_local_search(self.encodings, self.budget)

    @property
    def _width(self) -> int:
        return min(encoding.cities.candidates.shape[1] for encoding in self.encodings)

    def kernel(self) -> Kernel:
        return RUN_CLASSIC

    def constants(self) -> classic.InstanceSet:
        cities = [encoding.cities for encoding in self.encodings]
        instances = np.zeros(len(cities), classic.INSTANCE)
        instances["cities"] = [len(each.fixed) for each in cities]
        instances["reference"] = self.references
        instances["yardstick"] = [
            max(1, e.true_length(r) * e.scale) for e, r in zip(self.encodings, self.references, strict=True)
        ]
        instances["first_city"][1:] = np.cumsum(instances["cities"])[:-1]
        instances["first_entry"][1:] = np.cumsum([each.matrix.size for each in cities])[:-1]
        for name in cities[0].rule._fields:
            instances[name] = [getattr(each.rule, name) for each in cities]
        logs = [each.log_length.reshape(each.candidates.shape)[:, : self._width] for each in cities]
        return classic.InstanceSet(
            instances=instances,
            points=np.concatenate([each.points for each in cities]),
            matrix=np.concatenate([each.matrix for each in cities]),
            fixed=np.concatenate([each.fixed for each in cities]),
            candidates=np.concatenate([each.candidates[:, : self._width] for each in cities]),
            lengths=np.concatenate([each.lengths[:, : self._width] for each in cities]),
            log_length=np.concatenate(logs).ravel(),
            tours=np.int64(self.budget.tours),
            two_opt=np.int64(self.budget.local_search == "2opt"),
        )

    def scratch(self) -> classic.ClassicScratch:
        size = max(encoding.size for encoding in self.encodings)
        trails = classic.Trails(
            pheromone=spec(np.float32, size * self._width),
            weights=spec(np.float32, size * self._width),
            best=spec(np.int32, size),
            round_best=spec(np.int32, size),
            progress=spec(classic.PROGRESS),
        )
        return classic.ClassicScratch(
            tour=tour_scratch(size), construction=construction_scratch(size, self._width), trails=trails
        )

    def outputs(self) -> classic.ClassicOutputs:
        kept_cities = self.encodings[0].size if self.keeps_tours else 0
        return classic.ClassicOutputs(length=spec(np.int64), order=spec(np.int32, kept_cities))

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return {"default": Parameters().genes}


def genome_for(parameters: Parameters) -> NDArray[np.float32]:
    return np.array(list(parameters.genes.values()), np.float32)


def read_parameters(path: Path) -> Parameters:
    with blaming(path):
        return Parameters.parse({key.replace("-", "_"): value for key, value in read_toml(path).items()})


def write_parameters(path: Path, parameters: Parameters) -> None:
    with replacing(path) as file:
        file.write(f"# The `params` of a classic ant algorithm.\n{scenario_text(parameters.model_dump())}")
