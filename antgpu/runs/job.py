"""The Job contract: work that the driver can stop, save and resume. See docs/reference/architecture.md."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from antgpu.io.archive import State
from antgpu.progress import Tick
from antgpu.runs.folder import CONVERGENCE
from antgpu.runs.history import History
from antgpu.runs.result import RunResult

INTERRUPT = "interrupt"  # as the reason why a run stopped
EXHAUSTION = "exhaustion"  # likewise

Counters = dict[str, float]


class Recorder:
    """Keeps a file of the job's own up to date as it runs."""

    def after_step(self) -> None: ...

    def before_checkpoint(self) -> None: ...

    def close(self) -> None: ...


class Job(ABC):
    """Work in steps. It knows nothing of stop rules, signals, checkpoints or progress bars."""

    stage: ClassVar[str]  # what the progress bar calls it
    history: History
    steps_are_atomic: ClassVar[bool] = False  # whether a step that fails leaves the state as it was
    stops_mid_step: ClassVar[bool] = False  # whether a step may be abandoned when the time is up
    saves_at_start: ClassVar[bool] = False  # whether it needs a checkpoint before its first step
    own_stop_reason: str | None = None  # set when it has nothing left to try

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Every option that affects the result, defaults included, as a scenario would give them."""

    @abstractmethod
    def step(self, tick: Tick) -> None:
        """Do the next piece of work. `tick` may raise, so the state must be whole wherever it is called."""

    @abstractmethod
    def counters(self) -> Counters:
        """How far it has come, under the name of each option that can stop it."""

    @abstractmethod
    def status(self) -> str:
        """A few words for the progress bar."""

    @abstractmethod
    def state(self) -> State | None:
        """All that later steps depend on, or None if there is nothing worth a checkpoint."""

    @abstractmethod
    def restore(self, state: State) -> None: ...

    @abstractmethod
    def finish(self, stopped_by: str, folder: Path | None) -> RunResult:
        """It changes no state."""

    def write_results(self, folder: Path, result: Any) -> None:
        """The plot of its history, to which a subclass adds its own tables and plots."""
        from antgpu.plotting.style import save_plot

        save_plot(result.plot_convergence, folder / CONVERGENCE, self.options()["figure_format"])

    def settle(self, tick: Tick) -> None:  # noqa: B027
        """Bring the history up to date after the last step."""

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:  # noqa: B027
        """Get ready to resume. Unless forced, refuse if the user's code now gives other values."""

    def before_last_checkpoint(self) -> None:  # noqa: B027
        """Add to the state what is too slow to keep up to date."""

    def best_so_far(self, folder: Path | None) -> RunResult | None:
        """The result after an interrupt, or None if it has none worth giving."""
        return None

    def write_inputs(self, folder: Path) -> None:  # noqa: B027
        """Store what the options do not hold, so that the folder is self-contained."""

    def recorders(self, folder: Path) -> Sequence[Recorder]:
        return ()

    def identity(self) -> str:
        """A hash of its input, so that a checkpoint is never used with another."""
        return ""
