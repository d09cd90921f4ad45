"""The result of a run."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from antgpu.engine.problem import Problem
from antgpu.engine.race import Estimate, Verdict, genome_of
from antgpu.engine.run import Run
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.formats.run_folder import provenance
from antgpu.problems.foraging import Foraging
from antgpu.problems.foraging.routes import Route, Trace, routes_of, trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Result:
    """What `evolve` and `resume` return.

    Attributes:
        champion: The winner of the final race.
        baselines: The problem's reference genomes by name, measured on the champion's seeds.
        digest: A hash of the last generation's genes and scores, equal on every backend.
        backend: `cuda`, `cpu`, `serial` or `cluster`.
        hardware: What that backend ran on.
        stopped_by: `generations`, `patience`, `time` or `callback`.
        seconds: For the generations alone: `colonies` (scoring) and `total`.
        folder: The run folder, if one was written.
        history: A structured array with a row per generation and the columns of `history.csv`.
        routes: For a `Foraging`, a `Route` to each food from one typical run of the champion.
        problem: What was evolved.
    """

    champion: Estimate
    baselines: dict[str, Estimate]
    digest: str
    backend: str
    hardware: str
    stopped_by: str
    seconds: dict[str, float]
    folder: Path | None
    history: NDArray[Any] = field(repr=False)
    routes: list[Route] = field(repr=False)
    problem: Problem = field(repr=False)
    _trace: Trace | None = field(repr=False)

    @property
    def generations(self) -> int:
        return len(self.history)

    @property
    def steps(self) -> int:
        """Taken by the population in all generations: ants' or agents' steps, or a `Custom`'s calls."""
        return int(self.history["steps"].sum())

    def summary(self) -> dict[str, Any]:
        """The object that `--json` prints and `summary.json` holds."""
        problem = self.problem
        described: dict[str, Any] = {
            "identity": problem.identity(),
            "steps_are": problem.steps_are,
            "genes": {g.name: g[1:] for g in problem.genes},
        }
        if isinstance(problem, Foraging):
            described |= {"nodes": len(problem.network.nodes), "arcs": len(problem.network.head)}
            described |= {"nest": str(problem.nest), "foods": [str(route.food) for route in self.routes]}
        names = "backend", "hardware", "generations", "stopped_by", "digest", "steps", "seconds"
        return {
            **{name: getattr(self, name) for name in names},
            "champion": asdict(self.champion),
            "baselines": {name: asdict(baseline) for name, baseline in self.baselines.items()},
            "problem": described,
            "folder": self.folder and str(self.folder),
            **provenance(),
        }

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw fitness by generation on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.reporting.convergence import draw_convergence
        from antgpu.reporting.style import axes_or_new

        return draw_convergence(
            axes_or_new(ax), self.history, self.champion, self.baselines, self.problem.noisy
        )

    def plot_routes(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a `Foraging`'s graph, pheromone and routes on `ax`, or on a new pyplot figure."""
        from antgpu.reporting.route_map import RouteMap
        from antgpu.reporting.style import axes_or_new

        if not (isinstance(self.problem, Foraging) and self._trace):
            raise InputError("only a Foraging problem has routes")
        return RouteMap(self.problem, self._trace).draw_with_legend(axes_or_new(ax))


def gather_result(run: Run, verdict: Verdict, stopped_by: str, folder: Path | None) -> Result:
    problem, chronicle, traced, routes = run.problem, run.chronicle, None, []
    if isinstance(problem, Foraging):
        genome, key = genome_of(problem, verdict.champion.genes), stream(run.settings.seed, Purpose.FINAL)
        traced = trace(problem, run.scorer.backend, genome, verdict.typical_run, key)
        routes = routes_of(problem, traced)
    backend, hardware = run.scorer.describe()
    return Result(
        champion=verdict.champion,
        baselines=verdict.baselines,
        digest=run.snapshot().digest,
        backend=backend,
        hardware=hardware,
        stopped_by=stopped_by,
        seconds={"colonies": chronicle.scoring_seconds, "total": chronicle.seconds},
        folder=folder,
        history=chronicle.history.copy(),
        routes=routes,
        problem=problem,
        _trace=traced,
    )
