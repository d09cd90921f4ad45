"""Walking a run's champion and a baseline, on its own graph or on another."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from antgpu.backends import open_for_few_threads
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.foraging import Foraging
from antgpu.foraging.options import ColonyRules, OwnGraph, Points, RandomGraph
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import Walks, walks_of
from antgpu.io.graphs import GraphOptions
from antgpu.options import Hardware, Help, Options, Seed, suggestion
from antgpu.runs.evolvable import ChampionRun
from antgpu.runs.folder import SUMMARY, naming_lost_results
from antgpu.runs.scenario import with_paths_in
from antgpu.runs.stored import read_summary, stored_command, stored_options

CHAMPION = "champion"


class ReplayOptions(Options):
    baseline: Annotated[
        str | None,
        Help("The baseline to show beside the champion.", "NAME", "compass for a harvest, else blind"),
    ] = None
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


@dataclass(frozen=True, eq=False)
class Replay:
    """What `replay` returns.

    Attributes:
        fitness: The champion's, in this one run.
        baseline: The name of the baseline that walked beside it.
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


def _colony_run(problem: Foraging, name: str, run: ChampionRun) -> ColonyRun:
    walks = walks_of(problem.colony, Level(problem.network, problem.places), run)
    return ColonyRun(name, run.genes, problem.colony.fitness_of(walks), walks)


def walk_again(folder: Path, options: Mapping[str, Any]) -> Replay:
    own = ReplayOptions.picked_from(options)
    hardware = Hardware.picked_from(options)
    changes = {name: it for group in PLACING for name, it in group.among(options).items() if it is not None}
    problem = _problem(folder, changes)
    with naming_lost_results(folder / SUMMARY):
        stored = read_summary(folder)["champion"]["genes"]
        champion = {gene.name: float(stored[gene.name]) for gene in problem.genes}
    baselines = problem.baselines()
    baseline = own.baseline or ("compass" if "compass" in baselines else "blind")
    if baseline not in baselines:
        cause = f" must be one of {', '.join(baselines)}{suggestion(baseline, baselines)}"
        raise InputError(Option("baseline"), cause)
    key = stream(own.seed, Purpose.REPLAY)
    with closing(open_for_few_threads(hardware.backend, hardware.threads)) as backend:
        ours, theirs = (
            _colony_run(problem, name, ChampionRun(genes, backend, 0, key))
            for name, genes in ((CHAMPION, champion), (baseline, baselines[baseline]))
        )
    return Replay(ours.fitness, baseline, theirs.fitness, problem, None, (ours, theirs))
