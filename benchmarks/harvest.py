"""Harvest: how good the champion is, how it carries over, and what each gene adds."""

import shutil
import tempfile
from collections.abc import Iterator
from statistics import median
from typing import Any

import antgpu
from antgpu.engine.problem import Gene
from antgpu.foraging.harvest import Harvesters
from antgpu.foraging.random_graph import random_network
from antgpu.foraging.sites import Level, settle_sites
from antgpu.io.network import Network
from benchmarks.common import (
    ANTGPU,
    REPORTS,
    Measured,
    Target,
    data_folder,
    measure,
    table,
    targets,
    write_report,
)

SEEDS = range(5)
ABLATION_LEVELS = 12
ABLATION_COLONIES = {"Random": 300, "piedmont": 300, "den520d": 40}


def harvests(*flags: object, seeds: range = SEEDS) -> list[Measured]:
    return [
        measure(*ANTGPU, "evolve", "--objective", "harvest", "--graph-seed", seed, "--json", *flags)
        for seed in seeds
    ]


def medians(results: list[dict[str, Any]]) -> dict[str, float]:
    estimates = [{"champion": result["champion"], **result["baselines"]} for result in results]
    return {name: median(own[name]["fitness"] for own in estimates) for name in estimates[0]}


def at_most(what: str, measured: float, required: float, goal: float) -> Iterator[Target]:
    for kind, most in ("required", required), ("goal", goal):
        yield Target(f"{what} ({kind})", f"{most:.3g}", f"{measured:.3f}", measured <= most)


def without_gene(network: Network, colonies: int, name: str | None) -> float:
    """Evolve on several placements with the gene held at 0, and score the champion on them afresh."""
    colony = Harvesters(
        [Level(network, settle_sites(network, [], [], None, seed)) for seed in range(ABLATION_LEVELS)], 10
    )
    colony.genes = tuple(Gene(name, 0, 0) if gene.name == name else gene for gene in colony.genes)
    return antgpu.evolve(colony, colonies=colonies, generations=12, final_trials=2).champion.fitness


def graphs() -> dict[str, Network]:
    data = data_folder()
    return {
        "Random": random_network(200, 0),
        "piedmont": antgpu.read_graph(data / "graphs/piedmont.graphml"),
        "den520d": antgpu.read_graph(data / "maps/den520d.map"),
    }


def headlines() -> list[Target]:
    found = medians(
        [run.summary for run in harvests("--graph", data_folder() / "maps/den520d.map", seeds=range(1))]
    )
    return list(
        at_most("Harvest on den520d, one placement", found["champion"], min(6, found["compass"] / 2), 2)
    )


def draw_the_sample() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure(*ANTGPU, "evolve", "harvest", "--out", folder)
        antgpu.replay(folder, out=folder)
        shutil.copy(f"{folder}/replay.gif", REPORTS)


def main() -> None:
    draw_the_sample()
    maps = data_folder() / "maps"
    runs = {
        "Random": harvests(),
        "piedmont": harvests("--graph", data_folder() / "graphs/piedmont.graphml"),
        "den520d": harvests("--graph", maps / "den520d.map"),
    }
    carried = harvests(
        "--graph", maps / "arena.map", "--graph", maps / "den520d.map", "--test", maps / "Aftershock.map"
    )
    found = {name: medians([run.summary for run in own]) for name, own in runs.items()}
    for name, index in ("den520d, an unseen placement", 1), ("Aftershock, unseen", 2):
        found[name] = medians([run.summary["problem"]["unseen"][index] for run in carried])
    slowest = max(run.seconds for run in runs["den520d"])
    peak = measure(
        *ANTGPU, "evolve", "--objective", "harvest", "--graph", maps / "Aftershock.map", "--generations", 2
    ).peak_mb
    streets, den, unseen = found["piedmont"], found["den520d"], found["Aftershock, unseen"]
    checks = [
        *at_most("Random graphs", found["Random"]["champion"], 1.05, 1.01),
        *at_most(
            "piedmont, and ahead of `compass`", streets["champion"], min(1.25, streets["compass"]), 1.08
        ),
        *at_most("den520d, and half of `compass`", den["champion"], min(6, den["compass"] / 2), 2),
        Target("The slowest whole run on den520d", "120 s", f"{slowest:.0f} s", slowest <= 120),
        *at_most("Aftershock, unseen, over `compass`", unseen["champion"] / unseen["compass"], 0.5, 0.25),
        Target("Peak memory of a run on Aftershock", "1000 MB", f"{peak:.0f} MB", peak <= 1000),
    ]
    networks = graphs()
    ablation = [
        (
            f"`{gene}`" if gene else "None",
            *(f"{without_gene(networks[name], size, gene):.3f}" for name, size in ABLATION_COLONIES.items()),
        )
        for gene in (None, *(gene.name for gene in Harvesters.genes))
    ]
    write_report(
        "harvest",
        "Harvest",
        targets(checks),
        "Fitness is the distance walked over the least possible. Each figure is the median of `antgpu evolve "
        "--objective harvest` over graph seeds 0 to 4, with no other option, on fresh trials. In the first "
        "three rows the champion was evolved on that very placement, and has in part learnt its way. The "
        "last two are champions from arena and den520d together, on levels that they never saw.",
        table(
            ("Graph", *found["Random"]),
            [(name, *map("{:.3f}".format, row.values())) for name, row in found.items()],
        ),
        "[The report on maps](maps.md#harvests-speed) has its steps a second.",
        "## What each gene is worth",
        f"One gene is held at 0 while the others evolve, for 12 generations on {ABLATION_LEVELS} placements "
        "at once. A figure is the champion's fitness, from one run, so small differences are chance.",
        table(("Held at 0", *ABLATION_COLONIES), ablation),
    )
