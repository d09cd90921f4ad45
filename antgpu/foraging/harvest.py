"""The colony of the `harvest` objective. See docs/guides/harvest.md."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Scores, spec
from antgpu.engine.race import Estimate
from antgpu.errors import InputError, Option, warn
from antgpu.foraging.foragers import OF_EVERY_COLONY
from antgpu.foraging.land import lay_out_land, shortest_distances
from antgpu.foraging.options import MOST_ANTS
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import Walks
from antgpu.kernels.harvest.colony import harvest
from antgpu.kernels.harvest.tables import COLONY, HarvestOutputs, Land, Marks
from antgpu.runs.evolvable import Behaviour, Evolvable
from antgpu.text import joined

HARVEST = Kernel(harvest)

# A blind ant may enter every node, so a run on a large map takes millions of steps. These keep it affordable.
STEPS_FOR_A_GENERATION = 2e8
STEPS_FOR_A_BASELINE = 1e8
USUAL_COLONIES = (100, 3000)  # from, to
USUAL_FINAL_TRIALS = (10, 3000)
USUAL_MUTATION = 0.05


def beside_baselines(champion: Estimate, baselines: Mapping[str, Estimate]) -> str:
    others = joined([f"{it.fitness:,.2f} for {name} ants" for name, it in baselines.items()])
    return f"{champion.fitness:,.2f} times the least possible distance, against {others}"


class Harvesters(Evolvable):
    genes = (
        Gene("alpha", 0, 4),
        Gene("beta", -4, 4),
        Gene("greed", 0, 1.5),
        Gene("deposit", 0, 1),
        Gene("evaporation", 0, 1),
        Gene("scent", 0, 12),
        Gene("shortcut", 0, 1.5),
        Gene("inertia", -4, 4),
    )
    first_budget = 20_000
    first_race_runs = 1
    walk_log_size = 0
    is_watched = False

    def __init__(self, levels: Sequence[Level], food_units: int) -> None:
        if (most := food_units * max(len(level.sites.foods) for level in levels)) > MOST_ANTS:
            raise InputError(
                f"the foods hold {most:,} units, and the limit is {MOST_ANTS:,}: lower ", Option("food_units")
            )
        self._levels = levels
        self._land = lay_out_land(levels, food_units)
        self._units = food_units * len(self._land.foods)  # on all the levels
        self._food_units = food_units

    def least_distance(self) -> float:
        """On the first level."""
        return self._food_units * sum(shortest_distances(self._levels[0]).values())

    def kernel(self) -> Kernel:
        return HARVEST

    def constants(self) -> Land:
        return self._land

    def scratch(self) -> Marks:
        nodes = len(self._land.position)
        arcs = len(self._land.head)
        return Marks(
            colony=spec(COLONY),
            pheromone=spec(np.float32, arcs),
            attraction=spec(np.float32, arcs),
            mark_of=spec(np.uint32, arcs),
            marked=spec(np.uint32, arcs),
            units=spec(np.uint32, nodes),
            visitor=spec(np.uint32, nodes),
            scented=spec(np.uint32, nodes),
            scent_x=spec(np.float32, nodes),
            scent_y=spec(np.float32, nodes),
            path=spec(np.uint32, nodes),
            way_in=spec(np.uint32, nodes),
            way_length=spec(np.float32, nodes),
        )

    def outputs(self) -> HarvestOutputs:
        return HarvestOutputs(
            behaviour=spec(np.float32, self.is_watched * len(OF_EVERY_COLONY)),
            walk_log=spec(np.uint32, self.walk_log_size),
            walk_log_size=spec(np.int64, int(self.walk_log_size > 0)),
        )

    def behaviours(self) -> list[Behaviour]:
        return list(OF_EVERY_COLONY)

    def usual_options(self) -> dict[str, Any]:
        steps = self._food_units * sum(len(it.sites.foods) * len(it.network.nodes) for it in self._levels)
        return {
            "colonies": int(np.clip(float(f"{STEPS_FOR_A_GENERATION / steps:.1g}"), *USUAL_COLONIES)),
            "final_trials": int(np.clip(float(f"{STEPS_FOR_A_BASELINE / steps:.1g}"), *USUAL_FINAL_TRIALS)),
            "mutation": USUAL_MUTATION,
        }

    def review_first_generation(self, sample: Scores) -> None:
        if any(level.network.xy is None for level in self._levels):
            warn("the graph has no coordinates, so the food has no scent and the ants must search blindly")

    def measures(self, scores: Scores) -> dict[str, float]:
        steps = {"steps_per_delivery": float(scores.work.mean()) / self._units}
        if len(self._levels) > 1:  # their distances need not be in one unit
            return steps
        return {"distance": float(scores.fitness.mean(dtype=np.float64)) * self.least_distance(), **steps}

    def fitness_of(self, walks: Walks) -> float:
        """In float64, from the true lengths."""
        return float(walks.distances().sum()) / self.least_distance()

    def explanation(self, champion: Estimate, baselines: Mapping[str, Estimate]) -> list[str]:
        count = len(self._levels)
        task = f"all the food on {count} levels" if count > 1 else f"all {self._units:,} units of food"
        return [f"To bring home {task}, the champion's ants walk {beside_baselines(champion, baselines)}."]

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        zeros = {gene.name: 0.0 for gene in self.genes}
        return {
            "blind": zeros,
            "textbook": zeros | {"alpha": 1.0, "beta": 2.0, "deposit": 0.5},
            "compass": zeros | {"greed": 1.0, "scent": 1.0},
        }
