"""The minimizations that begin in Python: run folders, and saved optimizers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

import antgpu

from . import model

BOX = [(-2, 2)] * 3
MIXED = {
    "rate": antgpu.Real(1e-5, 1, log=True),
    "layers": antgpu.Integer(1, 8),
    "kernel": antgpu.Choice(["rbf", "poly", None]),
}
WITH_ORDER = MIXED | {"order": antgpu.Permutation(list("edcba"))}
SUM_IS_ONE = LinearConstraint([[1, 1, 1]], 1, 1)
ON_THE_SPHERE = NonlinearConstraint(model.outside_ball, 0, 0)
EQUALITY_TOLERANCE = 1.001e-6  # as documented, with room for rounding
NOISE = 0.01  # the most by which a noisy value is off


@dataclass(frozen=True)
class Minimization:
    """A problem with its options.

    Attributes:
        stop: The evaluation at which it is interrupted or saved.
        during: The strategy that is running then, as the result's `algorithm` calls it.
    """

    function: Callable[..., Any]
    space: Any
    stop: int
    during: str
    options: dict[str, Any]
    args: tuple[Any, ...] = ()
    constraints: list[Any] = field(default_factory=list)

    def _call(self, function, x):
        return function(*self.args, **x) if isinstance(x, dict) else function(x, *self.args)

    def value(self, x):
        """Without noise."""
        return self._call(self.function, x)

    def cost(self, x):
        return -self.value(x) if self.options.get("maximize") else self.value(x)

    def constraint_values(self, x):
        """Each is at most 0 where it holds."""
        values = []
        for constraint in self.constraints:
            if callable(constraint):
                values.extend(np.ravel(self._call(constraint, x)))
            else:
                level = constraint.A @ x if isinstance(constraint, LinearConstraint) else constraint.fun(x)
                values.extend(np.ravel(abs(level - constraint.lb) - EQUALITY_TOLERANCE))
        return values

    def violation(self, x):
        return sum(max(0, value) for value in self.constraint_values(x))

    @property
    def noise(self):
        return NOISE if self.options.get("noisy") else 0

    def objective(self, seed):
        """The function that the search is given."""
        if not self.noise:
            return self.function
        rng = np.random.default_rng(seed)
        return lambda x: self.function(x) + rng.uniform(-NOISE, NOISE)

    def given_again(self):
        """What no folder holds, besides the function."""
        given = {"args": self.args, "constraints": self.constraints}
        return {name: objects for name, objects in given.items() if objects}

    def tell(self, optimizer, points, objective):
        values = [self._call(objective, x) for x in points]
        constraints = list(map(self.constraint_values, points)) if self.constraints else None
        optimizer.tell(points, values, constraints=constraints)


def _population(algorithm, **options):
    return {"algorithm": algorithm, "population": 8, "evaluations": 64, **options}


_valley = partial(Minimization, model.valley, BOX)
_ripples = partial(Minimization, model.ripples, BOX[:2])
_fronts = partial(Minimization, model.two_bowls, BOX)
DESCENT = "a quasi-Newton descent"
BAYESIAN = "Bayesian optimization"
DE = "differential evolution"
GA = "the genetic algorithm"

RUNS = {
    "minimize-descent": _valley(14, DESCENT, {"evaluations": 32, "x0": [-1.2, 1, 0.3]}),
    "minimize-bayesian": Minimization(model.misfit, MIXED, 14, BAYESIAN, {"evaluations": 18}, args=(3,)),
    "minimize-coordinate": _ripples(70, "a search along each axis", {"evaluations": 210}),
    "minimize-auto-cmaes": _ripples(150, "CMA-ES", {"evaluations": 210}),
    "minimize-cmaes": Minimization(model.hill, BOX, 36, "CMA-ES", _population("cmaes", maximize=True), (5,)),
    "minimize-de": Minimization(model.valley_with_cliff, BOX, 36, DE, _population("de")),
    "minimize-ga": Minimization(model.schedule, WITH_ORDER, 36, GA, _population("ga")),
    "minimize-nsga2": _fronts(36, "NSGA-II", _population("nsga2", objectives=2), (), [model.outside_ball]),
    "minimize-race": _valley(66, "a race", _population("cmaes", noisy=True, evaluations=80)),
    "minimize-inequality": _valley(14, DESCENT, {"evaluations": 32}, constraints=[model.outside_ball]),
    "minimize-linear": _valley(40, DESCENT, {"evaluations": 210}, constraints=[SUM_IS_ONE]),
    "minimize-linear-cmaes": _valley(36, "CMA-ES", _population("cmaes"), constraints=[SUM_IS_ONE]),
    "minimize-curved": _valley(40, DESCENT, {"evaluations": 210}, constraints=[ON_THE_SPHERE]),
    "minimize-curved-de": _valley(36, DE, _population("de"), constraints=[ON_THE_SPHERE]),
    "minimize-compiled-de": _valley(32, DE, _population("de", compiled=True)),
    "minimize-compiled-ga": _valley(32, GA, _population("ga", compiled=True)),
}
# The others are stored only as interrupted.
FINISHED = (
    "minimize-descent",
    "minimize-ga",
    "minimize-race",
    "minimize-linear",
    "minimize-compiled-de",
)
KILLED = _valley(44, "CMA-ES", _population("cmaes"))

OPTIMIZERS = {
    "optimizer-plain": Minimization(model.misfit, MIXED, 12, BAYESIAN, {"evaluations": 18}, args=(3,)),
    "optimizer-constrained": _valley(10, DESCENT, {"evaluations": 32}, constraints=[model.outside_ball]),
    "optimizer-noisy": _valley(20, "CMA-ES", _population("cmaes", noisy=True, evaluations=120)),
    "optimizer-front": _fronts(20, "NSGA-II", _population("auto", objectives=2)),
}

# What the studies among the commands minimize.
STUDIES = {
    "study-function": Minimization(
        model.misfit, MIXED, 24, GA, {"evaluations": 48}, args=(3,), constraints=[model.size_limit]
    ),
    "study-command": Minimization(model.simulated, None, 4, DE, {"evaluations": 8}),
    "study-front": _fronts(24, "NSGA-II", {"evaluations": 48, "objectives": 2}),
}
