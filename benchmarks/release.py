"""This checkout beside the last release, which git supplies. The two take turns."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.common import ANTGPU, REPORTS, Measured, Target, measure, targets, write_report
from benchmarks.instances import instances

RELEASE = "27099db"
FIRST_RUNS = {"`evolve`": ("evolve",), "`solve --time 1`": ("solve", "islands", "--time", 1)}
FIRST_ROUNDS = 3
ROUNDS = 11
QUICK_ROUNDS = 3
UNIFORM_PLACES = 100_000
LONG_SECONDS = 60
TOUR_SECONDS = 5


class Version:
    def __init__(self, source: Path, cache: Path) -> None:
        self._environment = {
            "PYTHONPATH": str(source),
            "NUMBA_CACHE_DIR": str(cache),
            "MPLCONFIGDIR": str(cache),
        }
        subprocess.run(
            [sys.executable, "-m", "compileall", "-q", source / "antgpu", source / "kernels"], check=True
        )

    def run(self, *arguments: object) -> Measured:
        return measure(*ANTGPU, *arguments, "--json", **self._environment)

    def tour(self, path: Path, seconds: float) -> Measured:
        return self.run("solve", path, "--time", seconds, "--backend", "serial")


@contextmanager
def versions() -> Iterator[tuple[Version, Version]]:
    """The new and the old, with empty caches."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=REPORTS.parent, check=True, capture_output=True
        )
        subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
        yield Version(REPORTS.parent, folder / "new"), Version(folder, folder / "old")


def _share(what: str, new: float, old: float, most: float, unit: str = "s") -> Target:
    return Target(what, f"{most}", f"{new / old:.2f} ({new:.3g} against {old:.3g} {unit})", new <= most * old)


def first_run(what: str, arguments: Sequence[object], rounds: int) -> Target:
    seconds = []
    for _ in range(rounds):
        with versions() as both:
            seconds.append([version.run(*arguments).seconds for version in both])
    new, old = np.median(seconds, axis=0)
    return _share(f"The first run of {what}", new, old, 0.6)


def default_run(both: tuple[Version, Version], rounds: int) -> list[Target]:
    whole, serial = (
        [[version.run("evolve", *flags) for version in both] for _ in range(rounds + 1)][1:]
        for flags in ((), ("--backend", "serial"))
    )
    if len({run.summary["digest"] for pair in whole + serial for run in pair}) > 1:
        raise RuntimeError("the foraging digest has changed")
    sides = list(zip(*whole, strict=True))
    speedup = median(old.summary["seconds"]["total"] / new.summary["seconds"]["total"] for new, old in serial)
    return [
        _share("The default run", *(median(run.seconds for run in side) for side in sides), 0.65),
        _share("Its peak memory", *(max(run.peak_mb for run in side) for side in sides), 1, "MB"),
        Target("The speed of its generations on `serial`", "1.2", f"{speedup:.2f}", speedup >= 1.2),
    ]


def tours(both: tuple[Version, Version]) -> Iterator[Target]:
    known = instances()
    for version in both:
        version.tour(known["pr1002"].path, 0.1)
    with tempfile.TemporaryDirectory() as folder:
        uniform = Path(folder) / "uniform.npy"
        np.save(uniform, np.random.default_rng(0).random((UNIFORM_PLACES, 2)))
        cases = {
            "usa13509, above its optimum": (known["usa13509"].path, known["usa13509"].optimum),
            f"100,000 uniform places, above a run of {LONG_SECONDS} s": (
                uniform,
                both[0].tour(uniform, LONG_SECONDS).summary["length"],
            ),
        }
        for what, (path, best) in cases.items():
            runs = [version.tour(path, TOUR_SECONDS) for version in both]
            yield _share(what, *(100 * (run.summary["length"] / best - 1) for run in runs), 0.7, "%")
            yield _share("Its peak memory", *(run.peak_mb for run in runs), 1, "MB")
    names = "pr1002", "pr2392"
    new, old = (
        mean(known[it].gap(version.tour(known[it].path, TOUR_SECONDS).summary["length"]) for it in names)
        for version in both
    )
    yield Target(f"{' and '.join(names)}, above their optima", f"{old:.3f}%", f"{new:.3f}%", new <= old)


def compared(first_rounds: int, rounds: int) -> list[Target]:
    checks = [first_run(what, arguments, first_rounds) for what, arguments in FIRST_RUNS.items()]
    with versions() as both:
        return [*checks, *default_run(both, rounds), *tours(both)]


def headlines() -> list[Target]:
    return compared(first_rounds=1, rounds=QUICK_ROUNDS)


def main() -> None:
    write_report(
        "release",
        f"Beside {RELEASE}",
        targets(compared(FIRST_ROUNDS, ROUNDS)),
        f"A figure is this version over {RELEASE}, for whole commands in one environment. "
        f"A first run has no compiled kernels or list of fonts, and is the median of {FIRST_ROUNDS}. "
        f"The default run is the median of {ROUNDS}, with one digest in both. "
        f"Tours get {TOUR_SECONDS} s on one thread, once.",
    )
