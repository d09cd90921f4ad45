"""Minimizations in `antgpu report`. It reads only data, and never runs a study's code."""

import math
from pathlib import Path
from typing import Any

from antgpu.problems.functions.job import FRONT
from antgpu.problems.stored import stored_options
from antgpu.runs.folder import CONVERGENCE, RESULTS, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.overview import Overview, overview_layout
from antgpu.text import counted, listed

MOST_RESULTS = 200
BOOKKEEPING = ("in_python", "first_budget", "x0_coordinates")


def _described(gene: dict[str, Any]) -> str:
    if "low" in gene:
        kinds = "".join(f", {switch}" for switch in ("integer", "log") if gene.get(switch))
        return f"{gene['low']:g} to {gene['high']:g}{kinds}"
    return listed(gene["choices"]) if "choices" in gene else f"an order of {len(gene['permutation'])}"


def _settings(folder: Path) -> dict[str, Any]:
    settings = {
        name: it for name, it in stored_options(folder).items() if name not in BOOKKEEPING and it != []
    }
    space = settings.pop("space")
    genes = (
        space.items() if isinstance(space, dict) else ((f"x{index}", it) for index, it in enumerate(space))
    )
    return settings | {"space": listed([f"{name} ({_described(gene)})" for name, gene in genes], 30)}


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    with naming_lost_results(folder / SUMMARY):
        settings = _settings(folder)
        if front := summary["front"]:
            firsts = [values[0] for values in front["fun"] if values[0] is not None]
            value = (max if settings["maximize"] else min)(firsts, default=None)
            found = f"The front has {counted(len(front['fun']), 'point')}"
        else:
            value = summary["fun"]
            found = "There is no best value" if value is None else f"The best value is {value:.10g}"
        if interval := summary["interval"]:
            found += ", with a 95% interval of {:.6g} to {:.6g}".format(*interval)
        worst = -math.inf if settings["maximize"] else math.inf
        return Overview(
            folder=folder,
            settings=settings,
            summary=summary,
            value=value if value is not None and summary["feasible"] else worst,
            headline=f"{found}, after {counted(summary['nfev'], 'evaluation')}. {summary['message']} "
            f"What ran was {summary['algorithm']}.",
            pictures={FRONT: "The front", CONVERGENCE: "The best value by evaluation"},
            table=RESULTS,
            curve="best_1" if front else "best",
            clock="evaluations",
            quantity="fun",
            is_higher_better=settings["maximize"],
        )


MINIMIZATIONS = overview_layout(_load, "value", MOST_RESULTS, "of the same function")
