"""The result of `minimize`."""

import html
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from antgpu.engine.arrays import is_array, on_host
from antgpu.engine.form import named_arrays
from antgpu.engine.measurements import Floats
from antgpu.engine.race import mean_and_interval
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option
from antgpu.functions.incumbent import Incumbent, Progress
from antgpu.functions.options import SearchSettings
from antgpu.functions.storage import label_of, plain
from antgpu.runs.job import EXHAUSTION, INTERRUPT
from antgpu.runs.result import RunResult
from antgpu.text import counted, listed, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TARGET = "target"  # as the reason why a run stopped
OUTAGE = "outage"  # likewise
UNFINISHED = "unfinished"  # likewise, of an `Optimizer` with evaluations to spare
ENDINGS = {
    "evaluations": "The evaluations are used up",
    "time": "The time is up",
    "target": "The target was reached",
    "callback": "The callback stopped the search",
    "interrupt": "Interrupted: this is the best so far",
    "exhaustion": "Every point of the space was tried",
    OUTAGE: "The search stopped, since a point that had worked failed too",
    UNFINISHED: "This is the best so far",
}
REGION_EXHAUSTED = "No further point was found that meets the constraints"
MOST_SHOWN_GENES = 20
MOST_LISTED_GENES = 1000  # of the caller's arrays, in a summary or a table
RUNAWAY = 1e20  # in cubes: a gene that has gone so far was not going to stop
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


@dataclass(frozen=True, eq=False)
class Front:
    """The points of which none is better than another in every objective, in order of the first.

    Attributes:
        x: An array with a row for each, or a list of dicts if the genes have names. Your own arrays have the
            form of a batch.
        fun: Their values, with a row for each.
    """

    x: Any
    fun: Floats


def _shapes_of(value: Any) -> str:
    shapes = [f"{name or 'an array'} of shape {tuple(array.shape)}" for name, array in named_arrays(value)]
    return printable(listed(shapes, MOST_SHOWN_GENES))


def _for_json(value: Any) -> Any:
    if is_array(value):
        value = on_host(value).tolist()
    if isinstance(value, Mapping):
        return {str(name): _for_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(member) for member in value]
    value = plain(value)
    return value if isinstance(value, bool | int | float | str | None) else label_of(value)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return listed([f"{name} = {_shown(member)}" for name, member in value.items()], MOST_SHOWN_GENES)
    if isinstance(value, list):
        return f"[{listed(list(map(_shown, value)), MOST_SHOWN_GENES)}]"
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
        algorithm: What ran, with the evaluations that each part took.
        stopped_by: `evaluations`, `time`, `target`, `callback`, `exhaustion`, `outage`, `interrupt` or
            `unfinished`.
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
    _settings: SearchSettings = field(repr=False)
    _ending: Ending = field(repr=False)
    _lists_genes: bool = field(repr=False)

    @property
    def nit(self) -> int:
        return len(self.history)

    def _own_summary(self) -> dict[str, Any]:
        names = ["fun", "nfev", "success", "message", "feasible", "violation", "failed", "interval"]
        front = self.front and {"x": self.front.x if self._lists_genes else None, "fun": self.front.fun}
        return {
            "x": _for_json(self.x) if self._lists_genes else None,
            **{name: _for_json(getattr(self, name)) for name in names},
            "front": _for_json(front),
            "algorithm": self.algorithm,
            "generations": self.nit,
            "function": self._ending.function,
            "identity": self._ending.identity,
        }

    def _lines(self) -> Iterator[tuple[str, str]]:
        if self.front:
            yield "front", counted(len(self.front.fun), "point")
            for number, values in enumerate(self.front.fun.T.tolist(), 1):
                yield f"objective {number}", f"{min(values):.6g} to {max(values):.6g}"
        else:
            interval = " (95% interval: {:.6g} to {:.6g})".format(*self.interval) if self.interval else ""
            yield "fun", _shown(_for_json(self.fun)) + interval
            yield "x", _shown(_for_json(self.x)) if self._lists_genes else _shapes_of(self.x)
        seconds = self.seconds["total"]
        yield "nfev", f"{self.nfev:,}" + (f", in {seconds:.3g} s" if seconds else "")
        yield "success", str(self.success)
        yield "message", self.message
        yield "algorithm", self.algorithm
        if self.folder:
            yield "folder", printable(self.folder)

    def __repr__(self) -> str:
        lines = dict(self._lines())
        width = max(map(len, lines))
        return "\n".join(f"{name:>{width}}: {text}" for name, text in lines.items())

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


def _middle_row(values: Floats) -> int:
    """The point whose worst objective, as a share of that objective's range, is best."""
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((values - values.min(axis=0)) / np.ptp(values, axis=0))
    return int(shares.max(axis=1).argmin())


def _front(space: SearchSpace, incumbent: Incumbent, sign: float) -> Front:
    order = np.argsort(sign * incumbent.values[:, 0], kind="stable")
    coordinates = incumbent.coordinates[order]
    x = space.stacked_x_at(coordinates) if space.is_array else list(map(space.x_at, coordinates))
    return Front(x, sign * incumbent.values[order])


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


def _has_run_away(space: SearchSpace, coordinates: Floats) -> bool:
    farthest = coordinates[np.abs(coordinates).max(axis=1).argmax()]
    with np.errstate(over="ignore"):
        overflows = not np.isfinite(space.rounded(farthest)).all()
    return overflows or bool((np.abs(space.encode(coordinates)) > RUNAWAY).any())


def minimum_of(
    space: SearchSpace, settings: SearchSettings, incumbent: Incumbent, progress: Progress, ending: Ending
) -> Minimum:
    faults = list(_faults(settings, incumbent))
    if not faults and _has_run_away(space, incumbent.coordinates):
        faults.append("A gene with no bound grew without end, so the function has no best value")
    troubles = faults or list(_shortfalls(settings, incumbent))
    is_in_region = incumbent.has_region and ending.stopped_by == EXHAUSTION
    opening = REGION_EXHAUSTED if is_in_region else ENDINGS[ending.stopped_by]
    sentences = [opening, *troubles, *_remarks(incumbent, progress, ending)]
    values = np.full(settings.objectives, np.nan)
    if len(incumbent.values):
        row = _middle_row(incumbent.values)
        coordinates = incumbent.coordinates[row]
        values = settings.sign * incumbent.values[row]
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
    return Minimum(
        x=space.x_at(coordinates),
        fun=values if settings.objectives > 1 else float(values[0]),
        nfev=progress.evaluations,
        success=not troubles and ending.stopped_by != INTERRUPT,
        message=". ".join(sentences) + ".",
        usable=not faults,
        feasible=violation == 0,
        violation=violation,
        failed=progress.failed,
        front=_front(space, incumbent, settings.sign) if settings.objectives > 1 else None,
        interval=interval,
        algorithm=_algorithm(settings, incumbent.stages),
        stopped_by=ending.stopped_by,
        backend=ending.backend,
        seconds={"total": progress.history.clock.seconds},
        folder=ending.folder,
        history=progress.history.rows.copy(),
        _settings=settings,
        _ending=ending,
        _lists_genes=not space.form or space.form.size <= MOST_LISTED_GENES,
    )
