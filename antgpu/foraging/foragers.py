"""The colony of the `steps` and `coverage` objectives. See docs/reference/model.md."""

from collections.abc import Mapping

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Scores, spec
from antgpu.engine.race import Estimate
from antgpu.errors import Option, warn
from antgpu.foraging.options import ColonyRules
from antgpu.foraging.sites import Level
from antgpu.foraging.walks import Walks
from antgpu.foraging.world import lay_out_world
from antgpu.kernels.foraging.colony import forage
from antgpu.kernels.foraging.tables import COLONY, ColonyOutputs, ColonyScratch, World
from antgpu.runs.evolvable import Behaviour, Evolvable
from antgpu.text import joined

FORAGE = Kernel(forage, gangs=True)

# In the order of `kernels/foraging/behaviour.py`. The first two are in per cent.
OF_EVERY_COLONY = (
    Behaviour("ground_covered", 100),
    Behaviour("trail_following", 100),
    Behaviour("steps_per_ant", np.inf),
)


class Foragers(Evolvable):
    genes = (
        Gene("alpha", 0, 4),
        Gene("beta", -4, 4),
        Gene("greed", 0, 1),
        Gene("explore", 0, 1),
        Gene("deposit", 0, 1),
    )
    first_budget = 200_000
    route_log_size = 0  # room to trace a run's routes
    walk_log_size = 0  # and its every step
    is_watched = False  # whether its behaviour is recorded

    def __init__(self, level: Level, rules: ColonyRules) -> None:
        self._rules = rules
        self._world = lay_out_world(*level)

    def kernel(self) -> Kernel:
        return FORAGE

    def constants(self) -> World:
        return self._world._replace(
            ants=np.uint32(self._rules.ants),
            missed_food_penalty=np.float32(self._rules.objective == "coverage"),
            backtrack=np.uint32(self._rules.dead_end == "backtrack"),
        )

    def scratch(self) -> ColonyScratch:
        nodes = self._world.is_food.size
        arcs = self._world.head.size
        return ColonyScratch(
            colonies=spec(COLONY),
            pheromone=spec(np.float32, arcs),
            marked=spec(np.uint32, arcs),
            stamps=spec(np.uint32, nodes),
            path=spec(np.uint32, nodes + 1),
        )

    def outputs(self) -> ColonyOutputs:
        is_traced = self.route_log_size + self.walk_log_size > 0
        return ColonyOutputs(
            deliveries=spec(np.int64),
            foods_found=spec(np.int64),
            behaviour=spec(np.float32, self.is_watched * len(self.behaviours())),
            pheromone=spec(np.float32, self._world.head.size if is_traced else 0),
            best_distance=spec(np.float32, self._world.is_food.size if is_traced else 0),
            route_log=spec(np.uint32, self.route_log_size),
            route_log_size=spec(np.int64, 1 if is_traced else 0),
            walk_log=spec(np.uint32, self.walk_log_size),
            walk_log_size=spec(np.int64, 1 if self.walk_log_size else 0),
        )

    def behaviours(self) -> list[Behaviour]:
        counts = {"foods_found": int(self._world.foods), "deliveries": self._rules.ants}
        return [*OF_EVERY_COLONY, *map(Behaviour._make, counts.items())]

    def review_first_generation(self, sample: Scores) -> None:
        starved = float(np.mean(sample.outputs.deliveries == 0))
        if starved > 0.5 and self._rules.dead_end == "stop":
            warn(f"{starved:.0%} of the colonies delivered no food: try ", Option("dead_end", "backtrack"))

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        zeros = {gene.name: 0.0 for gene in self.genes}
        return {
            "blind": zeros | {"explore": 1.0},
            "textbook": zeros | {"alpha": 1.0, "beta": 2.0, "deposit": 0.5},
        }

    def measures(self, scores: Scores) -> dict[str, float]:
        deliveries = int(scores.outputs.deliveries.sum())
        return {
            "foods_found": float(scores.outputs.foods_found.mean()),
            "deliveries": deliveries / len(scores.work),
            "steps_per_delivery": int(scores.work.sum()) / deliveries if deliveries else np.inf,
        }

    def fitness_of(self, walks: Walks) -> float:
        return walks.score

    def explanation(self, champion: Estimate, baselines: Mapping[str, Estimate]) -> list[str]:
        foods = int(self._world.foods)
        found = f"{champion.measures['foods_found']:.1f} of the {foods:,} foods"
        name = "foods_found" if self._rules.objective == "coverage" else "steps_per_delivery"
        others = joined([f"{it.measures[name]:,.1f} for {own} ants" for own, it in baselines.items()])
        if not champion.measures["deliveries"]:
            return ["The champion's ants bring in no food."]
        steps = f"{champion.measures['steps_per_delivery']:,.1f} steps for each delivery"
        if self._rules.objective == "coverage":
            return [f"The champion's ants find {found}, against {others}. They take {steps}."]
        achievement = f"The champion's ants take {steps}, against {others}."
        by_design = (
            f"They find {found}: under the steps objective, a colony goes for the nearest food by design. "
            "The coverage and harvest objectives ask for all of them."
        )
        return [achievement, by_design] if foods > 1 else [achievement]
