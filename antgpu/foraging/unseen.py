"""A harvest's champion on a level that it never saw."""

from dataclasses import dataclass
from functools import partial

from antgpu import progress
from antgpu.engine.race import Estimate, measure
from antgpu.engine.scorer import Scorer
from antgpu.foraging.harvest import Harvesters, beside_baselines
from antgpu.foraging.sites import Level
from antgpu.runs.evolvable import ChampionRun
from antgpu.text import printable


@dataclass(frozen=True)
class TestLevelScores:
    graph: str
    nest: str
    foods: list[str]
    champion: Estimate
    baselines: dict[str, Estimate]

    def in_words(self) -> str:
        place = f"{printable(self.graph)} with the nest at {printable(self.nest)}"
        return f"On {place}, which it never saw, they walk {beside_baselines(self.champion, self.baselines)}."


def try_unseen(level: Level, food_units: int, champion: ChampionRun) -> TestLevelScores:
    network, sites = level
    colony = Harvesters([level], food_units)
    runs = min(champion.runs, colony.usual_options()["final_trials"])
    scorer = Scorer(colony, champion.backend, probe_rows=runs)
    scorer.compile()

    tick = partial(progress.advance, "Testing")
    genomes = {"champion": champion.genes, **colony.baselines()}
    estimates = {name: measure(scorer, genes, runs, champion.stream, tick) for name, genes in genomes.items()}
    return TestLevelScores(
        graph=network.name,
        nest=str(network.nodes[sites.nest]),
        foods=[str(network.nodes[food]) for food in sorted(sites.foods)],
        champion=estimates.pop("champion"),
        baselines=estimates,
    )
