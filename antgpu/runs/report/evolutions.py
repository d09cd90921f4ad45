"""The page for evolutions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from antgpu.runs.report import evolution_figures
from antgpu.runs.report.finished_evolution import FinishedRun
from antgpu.runs.report.page import ReportLayout


def evolution_layout(load: Callable[[Path], FinishedRun], **helpers: Any) -> ReportLayout:
    """`helpers` are for the problems' own sections."""
    template = Path(__file__).with_name("evolutions.html")
    return ReportLayout(load, template, {"own_figures": evolution_figures, **helpers})
