"""The page for evolutions."""

from collections.abc import Callable
from pathlib import Path

from antgpu.runs.report import evolution_figures
from antgpu.runs.report.finished_evolution import FinishedRun
from antgpu.runs.report.page import Layout


def evolution_layout(load: Callable[[Path], FinishedRun]) -> Layout:
    return Layout(
        load, Path(__file__).with_name("evolutions.html"), "fitness", {"own_figures": evolution_figures}
    )
