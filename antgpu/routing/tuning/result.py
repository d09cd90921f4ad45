"""The result of `tune`."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from antgpu.engine.race import Verdict
from antgpu.runs.result import RunResult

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
class Tuning(RunResult):
    """What `tune` returns.

    Attributes:
        parameters: The champion, with the keys of `params.toml`.
        tests: For each test instance, its `name` and the lengths of the `champion` and the `default`.
            It is empty after an interrupt.
        overall: The same, averaged over the test instances, or None.
        stopped_by: `generations`, `patience`, `time`, `callback` or `interrupt`.
        seconds: `total`, for evolving, racing and testing.
    """

    command = "tune"

    parameters: dict[str, Any]
    tests: list[InstanceResult]
    overall: InstanceResult | None
    _verdict: Verdict = field(repr=False)

    def _own_summary(self) -> dict[str, Any]:
        files = [{"name": tested.name, **_as_json(tested)} for tested in self.tests]
        return {
            "parameters": self.parameters,
            "test": {**_as_json(self.overall), "runs": TEST_RUNS, "files": files} if self.overall else None,
            "generations": len(self.history),
        }

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.runs.convergence import draw_convergence

        ax = draw_convergence(ax, self.history, self._verdict.champion, self._verdict.baselines, noisy=True)
        ax.set_ylabel(FITNESS_LABEL)
        return ax
