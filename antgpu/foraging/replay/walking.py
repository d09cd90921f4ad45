"""Walking a run's champion and a baseline, on its own graph or on another."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from antgpu.backends import open_for_few_threads
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.foraging import Foraging
from antgpu.foraging.options import ColonyRules, OwnGraph, Points, RandomGraph
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import Walks, walks_of
from antgpu.io.graphs import GraphOptions
from antgpu.options import Hardware, Help, Options, Seed, WholeNumbers, suggestion
from antgpu.runs.elite_map import cell_text, stored_elite
from antgpu.runs.evolvable import ChampionRun
from antgpu.runs.folder import SUMMARY, naming_lost_results
from antgpu.runs.scenario import with_paths_in
from antgpu.runs.stored import read_summary, stored_command, stored_options
from antgpu.text import joined, rounded

CHAMPION = "champion"
BASELINES = {
    "blind": "each ant turns at random",
    "textbook": "its ants favour short steps and pheromone, by the usual settings of an ant algorithm",
    "compass": "each ant heads straight for the nearest food, and leaves no trail",
}


def _as_cells(given: Any) -> Any:
    """One may stand alone."""
    is_several = isinstance(given, list | tuple) and not all(isinstance(it, Integral) for it in given)
    return given if is_several else [given]


class ReplayOptions(Options):
    baseline: Annotated[
        str | None,
        Help("The baseline to show beside the champion.", "NAME", "compass for a harvest, else blind"),
    ] = None
    cell: Annotated[
        list[Annotated[list[int], WholeNumbers]],
        BeforeValidator(_as_cells),
        Field(max_length=2),
        Help("A cell of the run's map, to walk in the champion's place. A second walks beside it.", "I,J"),
    ] = Field(default_factory=list)
    seed: Seed = 0


# Of `evolve`'s options, those that say where the ants walk and how many.
PLACING = (
    OwnGraph.only("graph", "nest", "food"),
    Points,
    RandomGraph.only("food_count", "graph_seed"),
    ColonyRules.only("ants", "dead_end", "food_units"),
    GraphOptions,
)
OPTION_GROUPS = (ReplayOptions, *PLACING, Hardware)


@dataclass(frozen=True, eq=False)
class ColonyRun:
    name: str
    genes: Mapping[str, float]
    fitness: float
    walks: Walks
    about: str  # a sentence on who they are


@dataclass(frozen=True, eq=False)
class Replay:
    """What `replay` returns.

    Attributes:
        fitness: The champion's, or the first cell's, in this one run.
        baseline: The name of the baseline that walked beside it, or of the second cell, like `cell 3,4`.
        baseline_fitness: That one's.
        problem: Where they walked.
        folder: Where the files were written, if they were.
        runs: What the files are made from. It is not part of the stable interface.
    """

    fitness: float
    baseline: str
    baseline_fitness: float
    problem: Foraging
    folder: Path | None
    runs: Sequence[ColonyRun] = field(repr=False)

    @property
    def walks(self) -> list[list[Hashable]]:
        """For each of the champion's ants, every node that it stood on."""
        walks = self.runs[0].walks
        nodes = self.problem.network.nodes
        return [[nodes[node] for node in walks.nodes_of(walk).tolist()] for walk in walks.ants]

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON."""
        champion, baseline = (
            {
                "fitness": it.fitness,
                "distance": float(it.walks.distances().sum()),
                "steps": sum(len(walk.arcs) for walk in it.walks.ants),
                "deliveries": sum(len(walk.trail) > 0 for walk in it.walks.ants),
            }
            for it in self.runs
        )
        return {
            "name": self.runs[0].name,
            **champion,
            "objective": self.problem.rules.objective,
            "ants": len(self.runs[0].walks.ants),
            "nest": str(self.problem.nest),
            "foods": list(map(str, self.problem.foods)),
            "baselines": {self.baseline: baseline},
            "folder": self.folder and str(self.folder),
        }


def _problem(folder: Path, changes: Mapping[str, Any]) -> Foraging:
    """The run's first level, unless the changes place the ants elsewhere."""
    if stored_command(folder) != "evolve" or stored_options(folder)["problem"] != Foraging.name:
        raise InputError(f"{folder} is not a run of foraging ants, so there is nothing to replay")
    stored = Foraging.from_folder(
        folder, with_paths_in(folder, stored_options(folder), Foraging.option_groups)
    )
    return stored.moved(changes)


class Walker(NamedTuple):
    name: str
    genes: Mapping[str, float]
    about: str


def _champion(folder: Path, problem: Foraging) -> Walker:
    with naming_lost_results(folder / SUMMARY):
        stored = read_summary(folder)["champion"]["genes"]
        genes = {gene.name: float(stored[gene.name]) for gene in problem.genes}
    return Walker(CHAMPION, genes, "The best colony that the run evolved.")


def _elite(folder: Path, problem: Foraging, cell: list[int]) -> Walker:
    if not (described := read_summary(folder).get("archive")):
        raise InputError(f"{folder} has no map, so leave out ", Option("cell"))
    row = stored_elite(folder, described, cell)
    figures = joined([f"{name} {rounded(row[name], 3)}" for name in described["names"]])
    about = f"On the run's own graph it averages {figures}, with a fitness of {rounded(row['fitness'])}."
    return Walker(f"cell {cell_text(cell)}", {gene.name: row[gene.name] for gene in problem.genes}, about)


def _baseline(problem: Foraging, wanted: str | None) -> Walker:
    baselines = problem.baselines()
    name = wanted or ("compass" if "compass" in baselines else "blind")
    if name not in baselines:
        cause = f" must be one of {', '.join(baselines)}{suggestion(name, baselines)}"
        raise InputError(Option("baseline"), cause)
    return Walker(name, baselines[name], f"A baseline, which was not evolved: {BASELINES[name]}.")


def walk_again(folder: Path, options: Mapping[str, Any]) -> Replay:
    own = ReplayOptions.picked_from(options)
    if own.baseline and own.cell[1:]:
        raise InputError("two cells walk side by side, so leave out ", Option("baseline"))
    hardware = Hardware.picked_from(options)
    changes = {name: it for group in PLACING for name, it in group.among(options).items() if it is not None}
    problem = _problem(folder, changes)
    walkers = [_elite(folder, problem, cell) for cell in own.cell] or [_champion(folder, problem)]
    walkers += [] if walkers[1:] else [_baseline(problem, own.baseline)]
    level = Level(problem.network, problem.places)
    key = stream(own.seed, Purpose.REPLAY)
    runs = []
    with closing(open_for_few_threads(hardware.backend, hardware.threads)) as backend:
        for name, genes, about in walkers:
            walks = walks_of(problem.colony, level, ChampionRun(genes, backend, 0, key))
            runs.append(ColonyRun(name, genes, problem.colony.fitness_of(walks), walks, about))
    ours, theirs = runs
    return Replay(ours.fitness, theirs.name, theirs.fitness, problem, None, runs)
