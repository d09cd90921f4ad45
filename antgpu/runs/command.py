"""A command that runs a job, such as `evolve`: how its options become a job, and how its result is shown."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from antgpu.errors import Option
from antgpu.io.archive import State
from antgpu.options import Options
from antgpu.runs.job import Counters, Job
from antgpu.runs.stored import read_checkpoint

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from antgpu.backends import Backend
    from antgpu.engine.problem import Problem
    from antgpu.runs.report.page import ReportLayout


SAMPLE_SIZE = 35  # of the population in which a sample problem is tried


class KernelSample(NamedTuple):
    """A small use of a kernel that a job launches itself, with no problem."""

    name: str  # the kernel's
    compile: Callable[["Backend"], object]
    run: Callable[["Backend"], Sequence["NDArray[Any]"]]  # returns what the kernel wrote


class Argument(NamedTuple):
    """What its command takes before the flags."""

    metavar: str
    help: str
    default: str | None = None
    repeats: bool = False


class TextTable(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the others hold numbers


class Target(NamedTuple):
    """A stop rule that is met by a good enough value. The job gives its value as a counter."""

    option: str
    is_higher_better: Callable[[Mapping[str, Any]], bool]  # for a run's options
    switch: str | None = None  # an option that turns the rule on, and that it then goes by


Paragraph = str | tuple[str | Option, ...] | TextTable


class Command(ABC):
    """Each has flags, a Python function, scenarios, `resume` and `report`."""

    name: ClassVar[str]
    argument: ClassVar[Argument]
    report: ClassVar[str]  # where to find its ReportLayout, which is slow to import
    limits: ClassVar[Sequence[str]] = ("generations", "patience", "time")  # the options that bound its work
    count: ClassVar[str] = "generations"  # the limit that counts its work
    target: ClassVar[Target | None] = None
    adjustable: ClassVar[Sequence[str]] = ()  # other options that may change when it is resumed
    outlives_its_folder: ClassVar[bool] = False  # whether the result is worth having though nothing is saved
    is_quick_to_repeat: ClassVar[bool] = False  # whether a new run that fails should leave no files

    @property
    def stop_options(self) -> list[str]:
        target = (self.target.option, self.target.switch) if self.target else ()
        return [*filter(None, target), *self.limits]

    @abstractmethod
    def option_groups(self) -> Sequence[type[Options]]: ...

    @abstractmethod
    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        """The options that the command's argument stands for."""

    @abstractmethod
    def new_job(self, options: Mapping[str, Any], given: Any, stack: ExitStack) -> Job:
        """`given` is an object of the caller's that no option can hold. `stack` closes what the job opens."""

    @abstractmethod
    def counters_in(self, state: State) -> Counters:
        """What a job with this state would count."""

    @abstractmethod
    def closing_text(self, result: Any) -> Iterator[Paragraph]:
        """What its command prints at the end."""

    def delegate_for(self, words: Sequence[str], encoding: str | None) -> str | None:
        """Another command, if the argument is for that one."""
        return None

    def report_layout(self) -> "ReportLayout":
        return resolve_name(self.report)

    @property
    def own_files(self) -> Sequence[str]:
        """Those that its run folders have beside the common ones."""
        return ()

    def files_outdated_by_resume(self, folder: Path) -> Sequence[Path]:
        """Those that another command made from the run's result, and that `resume` cannot make again."""
        return ()

    def stored_job(self, folder: Path, options: Mapping[str, Any], given: Any, stack: ExitStack) -> Job:
        """A job for the run in this folder, at its beginning."""
        return self.new_job(options, given, stack)

    def stored_state(self, folder: Path, options: Mapping[str, Any]) -> State | None:
        return read_checkpoint(folder)

    def folder_stem(self, words: Sequence[str], options: Mapping[str, Any], flags: Mapping[str, Any]) -> str:
        """How the name of a fresh run folder begins."""
        return self.name if self.argument.repeats else Path(*words).stem

    def step_size(self, options: Mapping[str, Any]) -> int:
        """By how much one step raises the `count`."""
        return 1

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse a bad value before any slow work."""
        for group in self.option_groups():
            group.picked_from(options)

    def samples(self) -> Iterator["Problem | KernelSample"]:
        """Small uses of all its kernels, for `doctor` and the tests."""
        return iter(())
