"""The page for evolutions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from antgpu.runs.report import evolution_figures
from antgpu.runs.report.finished_evolution import FinishedRun
from antgpu.runs.report.page import Layout


def evolution_layout(load: Callable[[Path], FinishedRun], **helpers: Any) -> Layout:
    """`helpers` are for the problems' own sections."""
    template = Path(__file__).with_name("evolutions.html")
    return Layout(load, template, {"own_figures": evolution_figures, **helpers})
