"""What the benchmarks share: running the command, and writing a report."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from antgpu.backends.host import available_cores, processor_name
from antgpu.diagnostics.timing_report import markdown_table

REPORTS = Path(__file__).parents[1] / "reports"
ANTGPU = (sys.executable, "-m", "antgpu")
table = markdown_table


class Measured(NamedTuple):
    stdout: str
    stderr: str
    seconds: float
    peak_mb: float

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.stdout)


class Target(NamedTuple):
    what: str
    goal: str
    measured: str
    met: bool


class Section(NamedTuple):
    paragraphs: list[str]
    checks: list[Target]


def data_folder() -> Path:
    if not (folder := os.environ.get("ANTGPU_DATA")):
        sys.exit("set ANTGPU_DATA to the folder of public instances (see docs/guides/development.md)")
    return Path(folder).resolve()


def measure(*command: object, **environment: str) -> Measured:
    """Run a command in an empty folder, for its time and the peak of its memory."""
    with tempfile.TemporaryDirectory() as folder:
        out, err, peak = (Path(folder) / name for name in ("out", "err", "peak"))
        # GNU time reports the command's own peak; a child forked from here would inherit ours.
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak}", *map(str, command)]
        with out.open("w") as stdout, err.open("w") as stderr:
            started = perf_counter()
            status = subprocess.call(
                timed, cwd=folder, stdout=stdout, stderr=stderr, env=os.environ | environment
            )
            seconds = perf_counter() - started
        if status:
            raise RuntimeError(f"{command} failed:\n{err.read_text()}")
        return Measured(out.read_text(), err.read_text(), seconds, int(peak.read_text()) * 1024 / 1e6)


def targets(rows: Iterable[Target]) -> str:
    lines = [(*row[:3], "met" if row.met else "**missed**") for row in rows]
    return table(("Target", "Goal", "Measured", ""), lines)


def write_report(name: str, title: str, *paragraphs: str) -> None:
    versions = ", ".join(f"{package} {metadata.version(package)}" for package in ("numba", "numpy"))
    machine = f"{processor_name()}, {available_cores()} cores; Python {platform.python_version()}, {versions}"
    heading = f"# {title}", f"`python -m benchmarks {name}` on {machine}."
    (REPORTS / f"{name}.md").write_text("\n\n".join((*heading, *paragraphs)) + "\n")


def write_sections(name: str, title: str, sections: list[Section]) -> None:
    paragraphs = [paragraph for section in sections for paragraph in section.paragraphs]
    checks = [check for section in sections for check in section.checks]
    write_report(name, title, *paragraphs, "## Targets", targets(checks))
