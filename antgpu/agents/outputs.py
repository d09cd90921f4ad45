"""The files that a finished training adds to its folder."""

from pathlib import Path

from antgpu.agents.results import Trained
from antgpu.formats.run_folder import RESULTS, write_summary
from antgpu.formats.tables import write_table
from antgpu.reporting.style import new_figure, save_figure


def write_outputs(folder: Path, trained: Trained) -> None:
    rows = [
        {
            "name": name,
            "score": it.score,
            "interval_low": it.interval[0],
            "interval_high": it.interval[1],
            "episodes": it.episodes,
        }
        for name, it in (("agent", trained.agent), ("random", trained.random))
    ]
    write_table(folder / RESULTS, rows)
    figure = new_figure(7.2, 4.4)
    trained.plot_convergence(figure.subplots())
    save_figure(figure, folder / "convergence", trained.settings.figure_format)
    write_summary(folder, trained.summary())
