"""The result of `evolve`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from antgpu.engine.race import Estimate
from antgpu.errors import InputError, Option
from antgpu.foraging.findings import Routes
from antgpu.foraging.routes import Route
from antgpu.problems.mapping import ColonyMap
from antgpu.runs.command import Paragraph, TextTable
from antgpu.runs.elite_map import ARCHIVE_PICTURE, cell_text
from antgpu.runs.evolvable import Evolvable, Findings
from antgpu.runs.result import RunResult
from antgpu.text import command_line, counted, rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Result(RunResult):
    """What `evolve` and `resume` return.

    Attributes:
        champion: The winner of the final race.
        baselines: The problem's reference genomes by name, measured on the champion's seeds.
        digest: A hash of the last generation's genes and scores, equal on every backend.
        hardware: What the backend ran on.
        stopped_by: `generations`, `patience`, `time` or `callback`.
        seconds: For the generations alone: `colonies` (scoring) and `total`.
        problem: What was evolved.
        findings: What that problem has to show of the champion.
        routes: For a `Foraging`, a `Route` to each food from one typical run of the champion.
        archive: With map-elites, the map of behaviours: an `EliteMap` whose figures are from fresh runs.
    """

    command = "evolve"

    champion: Estimate
    baselines: dict[str, Estimate]
    digest: str
    hardware: str
    problem: Evolvable = field(repr=False)
    findings: Findings = field(repr=False)
    archive: ColonyMap | None = field(default=None, repr=False)
    routes: list[Route] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "routes", self.findings.routes if isinstance(self.findings, Routes) else [])

    @property
    def generations(self) -> int:
        return len(self.history)

    @property
    def steps(self) -> int:
        """Taken by the population in all generations: ants' or agents' steps, or a `Custom`'s calls."""
        return int(self.history["steps"].sum())

    @property
    def explanation(self) -> list[str]:
        """What the champion achieved, in sentences."""
        of_the_map = [] if self.archive is None else self.archive.sentences()
        return [
            *self.problem.explanation(self.champion, self.baselines),
            *self.findings.remarks(),
            *of_the_map,
        ]

    def _own_summary(self) -> dict[str, Any]:
        described = {
            "identity": self.problem.identity(),
            "steps_are": self.problem.steps_are,
            "genes": {gene.name: (gene.low, gene.high) for gene in self.problem.genes},
            **self.findings.summary(),
        }
        names = "hardware", "generations", "digest", "steps"
        return {
            **{name: getattr(self, name) for name in names},
            "champion": asdict(self.champion),
            "baselines": {name: asdict(baseline) for name, baseline in self.baselines.items()},
            "explanation": self.explanation,
            "problem": described,
            **({} if self.archive is None else {"archive": self.archive.summary()}),
        }

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.runs.convergence import draw_convergence

        return draw_convergence(ax, self.history, self.champion, self.baselines, self.problem.noisy)

    def plot_routes(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a `Foraging`'s graph, pheromone and routes on `ax`, or on a new pyplot figure."""
        from antgpu.plotting.style import axes_or_new

        if not isinstance(self.findings, Routes):
            raise InputError("only a Foraging problem has routes")
        return self.findings.route_map().draw_with_legend(axes_or_new(ax))


def closing_text(result: Result) -> Iterator[Paragraph]:
    champion = result.champion
    rows = [
        (
            name,
            rounded(it.fitness),
            " to ".join(map(rounded, it.interval)),
            *map("{:,.2f}".format, it.measures.values()),
        )
        for name, it in [("champion", champion), *result.baselines.items()]
    ]
    yield TextTable(
        ["", "fitness", "95% interval", *(name.replace("_", " ") for name in champion.measures)], rows
    )
    yield f"Means of {champion.runs:,} fresh runs; lower fitness is better."
    yield from result.explanation
    yield "Champion: " + ", ".join(f"{name} {rounded(value)}" for name, value in champion.genes.items())
    early = () if result.stopped_by == "generations" else (" (stopped by ", Option(result.stopped_by), ")")
    rate = result.steps / result.seconds["colonies"]
    speed = f"{rate / 1e6:,.1f} million" if rate >= 1e6 else f"{rate:,.0f}"
    timing = f" in {result.seconds['total']:.2f} s, at {speed} {result.problem.steps_are} per second"
    yield counted(result.generations, "generation"), *early, timing
    yield f"Digest: {result.digest}"
    if better := [name for name, it in result.baselines.items() if it.interval[1] < champion.interval[0]]:
        yield (
            f"The {better[0]} baseline did better. Noisy scores reward luck: try more ",
            Option("trials"),
            ".",
        )
    yield f"Saved in {result.folder}"
    if result.folder and (advice := result.findings.advice(result.folder)):
        yield advice
    if result.folder and result.archive:
        example = cell_text(result.archive.cells[-1].tolist())
        yield (
            f"The map is in {ARCHIVE_PICTURE}. Watch a cell with: {command_line('replay', result.folder)} ",
            Option("cell", example),
        )
