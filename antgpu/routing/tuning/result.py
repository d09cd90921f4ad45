"""The result of `tune`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from antgpu.engine.race import Verdict
from antgpu.runs.folder import provenance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TEST_RUNS = 100
FITNESS_LABEL = "Share above default Ant Colony System"


@dataclass(frozen=True)
class MeanLength:
    """The mean, over runs, of each run's best tour, with an approximate 95% interval."""

    length: float
    interval: tuple[float, float]


class InstanceResult(NamedTuple):
    """The champion beside default Ant Colony System, on one test instance."""

    name: str
    champion: MeanLength
    default: MeanLength

    def contenders(self) -> dict[str, MeanLength]:
        return {"champion": self.champion, "default": self.default}


def _as_json(tested: InstanceResult) -> dict[str, Any]:
    return {name: asdict(lengths) for name, lengths in tested.contenders().items()}


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `tune` returns.

    Attributes:
        parameters: The champion, with the keys of `params.toml`.
        tests: For each test instance, its `name` and the lengths of the `champion` and the `default`.
            It is empty after an interrupt.
        overall: The same, averaged over the test instances, or None.
        backend: `cuda`, `cpu` or `serial`.
        stopped_by: `generations`, `patience`, `time`, `callback` or `interrupt`.
        seconds: `total`, for evolving, racing and testing.
        folder: The run folder, if one was written.
        history: A structured array with a row per generation and the columns of `history.csv`.
    """

    parameters: dict[str, Any]
    tests: list[InstanceResult]
    overall: InstanceResult | None
    backend: str
    stopped_by: str
    seconds: dict[str, float]
    folder: Path | None
    history: NDArray[Any] = field(repr=False)
    _verdict: Verdict = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON, and that `summary.json` holds."""
        files = [{"name": tested.name, **_as_json(tested)} for tested in self.tests]
        return {
            "parameters": self.parameters,
            "test": {**_as_json(self.overall), "runs": TEST_RUNS, "files": files} if self.overall else None,
            "stopped_by": self.stopped_by,
            "backend": self.backend,
            "generations": len(self.history),
            "seconds": self.seconds,
            **provenance("tune", self.folder),
        }

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw fitness by generation on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.runs.convergence import draw_convergence

        ax = draw_convergence(
            axes_or_new(ax), self.history, self._verdict.champion, self._verdict.baselines, noisy=True
        )
        ax.set_ylabel(FITNESS_LABEL)
        return ax
