"""The result of `minimize`."""

import html
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.arrays import is_array, on_host
from antgpu.engine.form import named_arrays
from antgpu.engine.measurements import Floats
from antgpu.engine.race import mean_and_interval
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option
from antgpu.float_errors import own_float_errors
from antgpu.functions.columns import TrialColumns
from antgpu.functions.convergence import UNCLEAR, Convergence, Verdict, convergence_of
from antgpu.functions.front import Front, Point, balanced_row, front_order
from antgpu.functions.importance import importance_of
from antgpu.functions.incumbent import Incumbent, Progress
from antgpu.functions.options import SearchSettings
from antgpu.functions.storage import label_of, plain
from antgpu.functions.trials import Trials
from antgpu.runs.job import EXHAUSTION, INTERRUPT
from antgpu.runs.result import RunResult
from antgpu.text import counted, listed, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TARGET = "target"  # as the reason why a run stopped
OUTAGE = "outage"  # likewise
CONVERGENCE = "convergence"  # likewise
UNFINISHED = "unfinished"  # likewise, of an `Optimizer` with evaluations to spare
ENDINGS = {
    "evaluations": "The evaluations are used up",
    "time": "The time is up",
    "target": "The target was reached",
    "callback": "The callback stopped the search",
    "interrupt": "Interrupted: this is the best so far",
    "exhaustion": "Every point of the space was tried",
    "patience": "The patience is used up",
    CONVERGENCE: "It has converged: descents from several random points all ended at this value",
    OUTAGE: "The search stopped, since a point that had worked failed too",
    UNFINISHED: "This is the best so far",
}
REGION_EXHAUSTED = "No further point was found that meets the constraints"
MOST_SHOWN_GENES = 20
MOST_LISTED_GENES = 1000  # of the caller's arrays, in a summary or a table
RUNAWAY = 1e20  # in cubes: a gene that has gone so far was not going to stop
SUSPECTED_RUNAWAY = 2e5  # nor one that is so far, and still gaining
SHOWN_DIGITS = 10
FEWEST_EQUAL_REPEATS = 20  # fewer may be equal by chance, and say nothing of the noise


class Ending(NamedTuple):
    stopped_by: str
    backend: str
    folder: Path | None = None
    first_failure: str = ""
    processes: int = 1  # that may have had copies of one random generator
    function: str = ""  # its name
    identity: str = ""  # its fingerprint, in a run folder
    has_curves: bool = False  # whether it yields
    forgotten: int = 0  # evaluations, which were of the function as it was before a forced resume


def can_list_genes(space: SearchSpace) -> bool:
    return not space.form or space.form.size <= MOST_LISTED_GENES


def _shapes_of(value: Any) -> str:
    shapes = [f"{name or 'an array'} of shape {tuple(array.shape)}" for name, array in named_arrays(value)]
    return printable(listed(shapes, MOST_SHOWN_GENES))


def for_json(value: Any) -> Any:
    if is_array(value):
        value = on_host(value).tolist()
    if isinstance(value, Mapping):
        return {str(name): for_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(member) for member in value]
    value = plain(value)
    return value if isinstance(value, bool | int | float | str | None) else label_of(value)


def shown(value: Any) -> str:
    if isinstance(value, dict):
        return listed([f"{name} = {shown(member)}" for name, member in value.items()], MOST_SHOWN_GENES)
    if isinstance(value, list):
        return f"[{listed(list(map(shown, value)), MOST_SHOWN_GENES)}]"
    return f"{value:.{SHOWN_DIGITS}g}" if isinstance(value, float) else printable(value)


@dataclass(frozen=True, eq=False, repr=False)
class Minimum(RunResult):
    """What `minimize` returns. The first five are named as in scipy.

    Attributes:
        x: The best point, as a plain function takes it, so in the form of `x0`. With several objectives,
            the middle of the front.
        fun: Its value, or its values. Under noise, their mean over fresh evaluations.
        nfev: How many evaluations were made.
        success: Whether `x` is usable and meets any target, without an interrupt. Under noise its value
            must also have been measured afresh.
        usable: Whether `x` is feasible and has a finite value, and no outage cut the search short.
        message: Why the search ended, and anything that is amiss.
        feasible: Whether the constraints hold at `x`. If not, no point was found where they do.
        violation: By how much they are broken, in all.
        failed: How many evaluations gave no value.
        front: With several objectives, the best trade-offs. Otherwise None.
        interval: Under noise, an approximate 95% interval for `fun`. It is None if no race was run, or if a
            few repeats all gave one value.
        convergence: `converged`, `improving`, `never improved`, or `unclear`, which it always is under noise
            or with several objectives.
        optima: The distinct minima that it met, best first, each with `x` and `fun`.
        algorithm: What ran, with the evaluations that each part took.
        stopped_by: `evaluations`, `time`, `target`, `patience`, `convergence`, `callback`, `exhaustion`,
            `outage`, `interrupt` or `unfinished`.
    """

    command = "minimize"

    x: Any
    fun: Any
    nfev: int
    success: bool
    message: str
    feasible: bool
    violation: float
    failed: int
    front: Front | None
    interval: tuple[float, float] | None
    algorithm: str
    convergence: Verdict
    optima: list[Point]
    _space: SearchSpace = field(repr=False)
    _trials: Trials | None = field(repr=False)
    _settings: SearchSettings = field(repr=False)
    _ending: Ending = field(repr=False)

    @property
    def nit(self) -> int:
        return len(self.history)

    @cached_property
    def trials(self) -> NDArray[Any]:
        """A structured array, with a row for each result. `pandas.DataFrame(result.trials)` works."""
        if self._trials is None:
            raise AttributeError("a search that keeps its population on a backend keeps no trials")
        columns = TrialColumns(self._space, self._settings.names, self._ending.has_curves)
        return columns.table(self._trials.all())

    @cached_property
    @own_float_errors()
    def importance(self) -> dict[str, float]:
        """By gene, its share in how much the value varies, the largest first. Empty if unknown."""
        return importance_of(self._space, self._trials.all(), self._settings.signs) if self._trials else {}

    @property
    def _lists_genes(self) -> bool:
        return can_list_genes(self._space)

    def _own_summary(self) -> dict[str, Any]:
        names = ["fun", "nfev", "success", "message", "feasible", "violation", "failed", "interval"]
        front = self.front and {"x": self.front.x if self._lists_genes else None, "fun": self.front.fun}
        optima = [{"x": it.x if self._lists_genes else None, "fun": it.fun} for it in self.optima]
        return {
            "x": for_json(self.x) if self._lists_genes else None,
            **{name: for_json(getattr(self, name)) for name in names},
            "front": for_json(front),
            "optima": for_json(optima),
            "convergence": self.convergence,
            "forgotten": self._ending.forgotten,
            "algorithm": self.algorithm,
            "generations": self.nit,
            "function": self._ending.function,
            "identity": self._ending.identity,
        }

    def _lines(self) -> Iterator[tuple[str, str]]:
        if self.front:
            yield "front", counted(len(self.front.fun), "point")
            names = self._settings.directions or [f"objective {it + 1}" for it in range(len(self.fun))]
            for name, values in zip(names, self.front.fun.T.tolist(), strict=True):
                if values:
                    yield printable(name), f"{min(values):.6g} to {max(values):.6g}"
        else:
            interval = " (95% interval: {:.6g} to {:.6g})".format(*self.interval) if self.interval else ""
            yield "fun", shown(for_json(self.fun)) + interval
            yield "x", shown(for_json(self.x)) if self._lists_genes else _shapes_of(self.x)
        if len(self.optima) > 1:
            yield (
                "optima",
                f"{len(self.optima)} distinct minima, of which the next has {self.optima[1].fun:.6g}",
            )
        seconds = self.seconds["total"]
        yield "nfev", f"{self.nfev:,}" + (f", in {seconds:.3g} s" if seconds else "")
        yield "success", str(self.success)
        yield "message", self.message
        yield "algorithm", self.algorithm
        if self.folder:
            yield "folder", printable(self.folder)

    def __repr__(self) -> str:
        lines = list(self._lines())
        width = max(len(name) for name, _ in lines)
        return "\n".join(f"{name:>{width}}: {text}" for name, text in lines)

    def _repr_html_(self) -> str:
        row = '<tr><th style="text-align:right">{}</th><td style="text-align:left">{}</td></tr>'
        rows = "".join(row.format(name, html.escape(text)) for name, text in self._lines())
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.functions.plots import draw_convergence

        estimate = (self.fun, self.interval) if self.interval else None
        return draw_convergence(ax, self.history, self._settings, estimate)

    def plot_front(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the front on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.functions.plots import draw_front
        from antgpu.plotting.style import axes_or_new

        if self.front is None:
            raise InputError("only a search with several ", Option("objectives"), " has a front")
        return draw_front(axes_or_new(ax), self.front.fun, self._settings, self.feasible)


def _algorithm(settings: SearchSettings, stages: Mapping[str, int]) -> str:
    parts = ", ".join(f"{title} ({counted(count, 'evaluation')})" for title, count in stages.items() if count)
    return f"{settings.algorithm}: {parts}" if parts else settings.algorithm


def _faults(settings: SearchSettings, incumbent: Incumbent) -> Iterator[str]:
    """Each is a reason why there is no usable answer."""
    if incumbent.repeats is not None and len(incumbent.repeats) and incumbent.violations[0] > 0:
        yield f"Measured again, the best point is infeasible on average, by {incumbent.violations[0]:.3g}"
    elif incumbent.nearest_miss or (len(incumbent.values) and incumbent.violations.min() > 0):
        least = incumbent.nearest_miss.violation if incumbent.nearest_miss else incumbent.violations.min()
        yield f"No feasible point was found: this infeasible one breaks the constraints least, by {least:.3g}"
    elif not len(incumbent.values):
        yield "No evaluation gave a value"
    elif (incumbent.values == math.inf).any(axis=1).all():
        yield "Every value was infinite"
    elif (incumbent.values == -math.inf).any():
        yield f"The function gives {-settings.sign * math.inf}, so it has no best value"
    elif incumbent.repeats is not None and not len(incumbent.repeats):
        yield "The best point failed each time that it was measured again"
    if incumbent.lost_to_outage and len(incumbent.values):
        yield f"The last {incumbent.lost_to_outage:,} evaluations failed, and resuming tries them again"


def _shortfalls(settings: SearchSettings, incumbent: Incumbent) -> Iterator[str]:
    """Each is a reason why a usable answer is no success."""
    if settings.target is not None and incumbent.values[0, 0] > settings.sign * settings.target:
        yield "The target was not reached"
    if incumbent.has_given_up:
        yield "Too few points could be made to meet them, so the search gave up and a better one may exist"
    if settings.noisy and incumbent.repeats is None:
        yield "No race was run, so the value is a single lucky one"
    if incumbent.repeats is not None and incumbent.failed_repeats > len(incumbent.repeats):
        yield "The best point failed more often than not when it was measured again"


def _independent_count(repeats: Floats, processes: int) -> float:
    """Equal values from different processes may be one draw, from copies of one generator.

    They are not simply dropped, since a count or a share has equal values by chance. This is Kish's
    effective sample size, with as many of them taken for copies as could be.
    """
    _, counts = np.unique(repeats, return_counts=True)
    full, rest = np.divmod(counts, processes)
    return float(len(repeats) ** 2 / (full * processes**2 + rest**2).sum())


def _remarks(incumbent: Incumbent, progress: Progress, ending: Ending) -> Iterator[str]:
    if progress.failed:
        first = f" (the first: {ending.first_failure})" if ending.first_failure else ""
        yield f"{counted(progress.failed, 'evaluation')} failed{first}"
    if incumbent.repeats is None or not (count := len(incumbent.repeats)):
        return
    failed = incumbent.failed_repeats
    left_out = f", without {failed:,} that failed or were infinite" if failed else ""
    yield f"The value is the mean of {counted(count, f'fresh {incumbent.repeat_unit}')}{left_out}"
    if count > 1 and (incumbent.repeats == incumbent.repeats[0]).all():
        yield "They all gave the same value"
    elif (independent := round(_independent_count(incumbent.repeats, ending.processes))) < count:
        yield (
            f"Workers repeated each other's values, so the interval counts them as {independent:,}: "
            "take random numbers from a parameter `rng`"
        )


def _has_run_away(space: SearchSpace, coordinates: Floats, verdict: Verdict) -> bool:
    farthest = coordinates[np.abs(coordinates).max(axis=1).argmax()]
    with np.errstate(over="ignore"):
        overflows = not np.isfinite(space.rounded(farthest)).all()
    limit = SUSPECTED_RUNAWAY if verdict == "improving" else RUNAWAY
    return overflows or bool((np.abs(space.encode(coordinates)) > limit).any())


def _convergence(
    space: SearchSpace, settings: SearchSettings, incumbent: Incumbent, progress: Progress, ending: Ending
) -> Convergence:
    if settings.noisy or settings.objectives > 1 or ending.stopped_by in (TARGET, EXHAUSTION, OUTAGE):
        return UNCLEAR
    history = progress.history.rows
    if ending.stopped_by == CONVERGENCE:
        return Convergence("converged")
    return convergence_of(
        history, len(space.cube.kinds), ending.stopped_by == "patience", incumbent.is_at_minimum
    )


def _optima(space: SearchSpace, incumbent: Incumbent, best: Point, sign: float) -> list[Point]:
    others = () if incumbent.other_minima is None else incumbent.other_minima
    return [best, *(Point(space.x_at(row[:-1]), sign * float(row[-1])) for row in others)]


def minimum_of(
    space: SearchSpace, settings: SearchSettings, incumbent: Incumbent, progress: Progress, ending: Ending
) -> Minimum:
    faults = list(_faults(settings, incumbent))
    convergence = (
        _convergence(space, settings, incumbent, progress, ending) if len(incumbent.values) else UNCLEAR
    )
    if not faults and _has_run_away(space, incumbent.coordinates, convergence.verdict):
        faults.append("A gene with no bound grew without end, so the function seems to have no best value")
    troubles = faults or list(_shortfalls(settings, incumbent))
    is_in_region = incumbent.has_region and ending.stopped_by == EXHAUSTION
    opening = REGION_EXHAUSTED if is_in_region else ENDINGS[ending.stopped_by]
    sentences = [
        opening,
        *troubles,
        *filter(None, [convergence.sentence]),
        *_remarks(incumbent, progress, ending),
    ]
    values = np.full(settings.objectives, np.nan)
    if len(incumbent.values):
        order = front_order(incumbent.values, settings.signs)
        row = order[balanced_row(incumbent.values[order])]
        coordinates = incumbent.coordinates[row]
        values = settings.signs * incumbent.values[row]
        violation = float(incumbent.violations[row])
    elif incumbent.nearest_miss:
        coordinates = np.array(incumbent.nearest_miss.coordinates)
        violation = incumbent.nearest_miss.violation
    else:
        coordinates = space.decode(np.full((1, len(space.cube.kinds)), 0.5))[0]
        violation = math.nan
    interval = None
    if incumbent.repeats is not None and len(incumbent.repeats) > 1:
        count = max(2, _independent_count(incumbent.repeats, ending.processes))
        values[0], interval = mean_and_interval(settings.sign * incumbent.repeats, count)
        if interval[0] == interval[1] and count < FEWEST_EQUAL_REPEATS:
            interval = None
    best = Point(space.x_at(coordinates), values if settings.objectives > 1 else float(values[0]))
    return Minimum(
        x=best.x,
        fun=best.fun,
        nfev=progress.evaluations,
        success=not troubles and ending.stopped_by != INTERRUPT,
        message=". ".join(sentences) + ".",
        usable=not faults,
        feasible=violation == 0,
        violation=violation,
        failed=progress.failed,
        front=Front.of(space, incumbent, settings) if settings.objectives > 1 else None,
        interval=interval,
        algorithm=_algorithm(settings, incumbent.stages),
        stopped_by=ending.stopped_by,
        backend=ending.backend,
        seconds={"total": progress.history.clock.seconds},
        folder=ending.folder,
        history=progress.history.rows.copy(),
        convergence=convergence.verdict,
        optima=[] if faults or settings.objectives > 1 else _optima(space, incumbent, best, settings.sign),
        _space=space,
        _trials=incumbent.trials,
        _settings=settings,
        _ending=ending,
    )
