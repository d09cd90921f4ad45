"""The classic ant algorithms as a problem: their parameters are the genes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from antgpu.backends import Kernel
from antgpu.engine.problem import ArraySpec, Gene, Problem
from antgpu.engine.scorer import Scorer
from antgpu.engine.settings import Rate
from antgpu.engine.streams import Purpose, stream
from antgpu.engine.validation import Options
from antgpu.errors import InputError
from antgpu.kernels.tours import classic
from antgpu.problems.tours.colonies import tables, tour_tables, walk_tables
from antgpu.problems.tours.encoding import Encoding
from antgpu.problems.tours.search import OutOfTime, Search

RUN_CLASSIC = Kernel(classic.run_classic)
VARIANTS = "as", "mmas", "acs"
CANDIDATES = 20
COLONIES_AT_ONCE = 8  # in a generation of `solve --params`


class Budget(Options):
    tours: Annotated[int, Field(ge=1, le=10**9)] = 2500
    local_search: Literal["none", "2opt"] = "none"


class Parameters(Budget):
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
    def of(cls, genes: Mapping[str, float], budget: Budget) -> Self:
        whole = {name: math.floor(genes[name]) for name in ("ants", "candidates")}
        return cls.parse(
            {**budget.model_dump(), **genes, **whole, "variant": VARIANTS[int(genes["variant"])]}
        )


@dataclass(frozen=True, eq=False)
class ClassicColonies(Problem):
    """Fitness is the mean share by which a colony's best tours exceed the `references`."""

    encodings: Sequence[Encoding]
    references: Sequence[int]
    budget: Budget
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
        if self.budget.local_search == "2opt" and any(encoding.directed for encoding in self.encodings):
            raise InputError(
                "2-opt reverses stretches of a tour, so an asymmetric problem needs local search none"
            )

    @property
    def _width(self) -> int:
        return min(encoding.cities.candidates.shape[1] for encoding in self.encodings)

    def kernel(self) -> Kernel:
        return RUN_CLASSIC

    def constants(self) -> classic.Course:
        cities = [encoding.cities for encoding in self.encodings]
        instances = np.zeros(len(cities), classic.INSTANCE)
        instances["cities"], instances["reference"] = [len(each.fixed) for each in cities], self.references
        instances["yardstick"] = [
            max(1, e.true_length(r) * e.scale) for e, r in zip(self.encodings, self.references, strict=True)
        ]
        instances["first_city"][1:] = np.cumsum(instances["cities"])[:-1]
        instances["first_entry"][1:] = np.cumsum([each.matrix.size for each in cities])[:-1]
        for name in cities[0].rule._fields:
            instances[name] = [getattr(each.rule, name) for each in cities]
        whole = (
            np.concatenate([getattr(each, name) for each in cities]) for name in ("points", "matrix", "fixed")
        )
        candidates = np.concatenate([each.candidates[:, : self._width] for each in cities])
        logs = np.concatenate(
            [each.log_length.reshape(each.candidates.shape)[:, : self._width] for each in cities]
        )
        numbers = np.int64(self.budget.tours), np.int64(self.budget.local_search == "2opt")
        return classic.Course._make([instances, *whole, candidates, logs.ravel(), *numbers])

    def scratch(self) -> tuple:
        size = max(encoding.size for encoding in self.encodings)
        arcs = tables(size * self._width, size * self._width, dtype=np.float32)
        trails = classic.Trails._make([*arcs, *tables(size, size), ArraySpec(classic.PROGRESS)])
        return classic.Scratch(tour_tables(size), walk_tables(size, self._width), trails)

    def outputs(self) -> tuple:
        return classic.Outputs._make(
            [ArraySpec(np.int64), *tables(self.encodings[0].size * self.keeps_tours)]
        )

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return {"default": Parameters().genes}


def genome_for(parameters: Parameters) -> NDArray[np.float32]:
    return np.array(list(parameters.genes.values()), np.float32)


def run_parameters(search: Search, parameters: Parameters) -> None:
    """Fresh colonies of one classic algorithm, each with its budget of tours, for as long as there is."""
    problem = ClassicColonies([search.encoding], [0], parameters, keeps_tours=True)
    scorer, backend = Scorer(problem, search.backend, COLONIES_AT_ONCE, probe_rows=1), search.backend
    with search.clock_stopped():
        scorer.compile()
    scorer.launch_seconds = search.launch_seconds
    sheet, unstarted = scorer.new_sheet(COLONIES_AT_ONCE), np.full(COLONIES_AT_ONCE, -1)
    backend.write(sheet.batch.genes, np.tile(genome_for(parameters), (COLONIES_AT_ONCE, 1)))
    backend.write(sheet.batch.ids, np.arange(COLONIES_AT_ONCE))

    def check_time(_: float) -> None:
        if search.time and search.seconds >= search.time:
            raise OutOfTime

    while search.used < 1 or not search.history:
        backend.write(sheet.outputs.length, unstarted)
        key = stream(search.seed, Purpose.SCORING, len(search.history))
        try:
            scorer.score(sheet._replace(batch=sheet.batch._replace(stream=key)), tick=check_time)
        finally:
            backend.synchronize()
            outputs: Any = scorer.read(sheet, COLONIES_AT_ONCE).outputs
            if (begun := np.flatnonzero(outputs.length >= 0)).size:
                best = begun[outputs.length[begun].argmin()]
                search.offer(outputs.order[best], int(outputs.length[best]))
                search.note(outputs.length[begun])
