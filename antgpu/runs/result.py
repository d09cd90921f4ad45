"""What the results of all commands have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from antgpu import __version__
from antgpu.io.archive import FORMAT_VERSION

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class RunResult(ABC):
    """The base of every result.

    Attributes:
        stopped_by: The stop rule that ended the run, such as `time`; or `callback`, or `interrupt`.
        usable: Whether the answer can be acted on. If not, the command exits with 3.
        backend: `cuda`, `cpu`, `serial` or `cluster`.
        seconds: The `total` that the work took, and perhaps its parts.
        folder: The run folder, if one was written.
        history: A structured array with the rows and columns of `history.csv`.
    """

    command: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ("numpy", "numba", "scipy")  # whose versions the summary gives

    stopped_by: str
    usable: bool = True
    backend: str
    seconds: dict[str, float]
    folder: Path | None
    history: NDArray[Any] = field(repr=False)

    @abstractmethod
    def _own_summary(self) -> dict[str, Any]:
        """What the run found, as JSON can hold it."""

    @abstractmethod
    def _draw_convergence(self, ax: "Axes") -> "Axes": ...

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON, and that `summary.json` holds."""
        versions = {name: metadata.version(name) for name in self.libraries}
        return {
            **self._own_summary(),
            "stopped_by": self.stopped_by,
            "usable": self.usable,
            "backend": self.backend,
            "seconds": self.seconds,
            "folder": self.folder and str(self.folder),
            "kind": self.command,
            "format": FORMAT_VERSION,
            "versions": {"antgpu": __version__, "python": python_version(), **versions},
        }

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the history on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new

        return self._draw_convergence(axes_or_new(ax))
