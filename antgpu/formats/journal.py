"""What is written to a run folder as the run goes."""

from contextlib import ExitStack, closing
from pathlib import Path
from time import perf_counter

from antgpu.engine.run import Run
from antgpu.formats.checkpoint import Checkpoint, write_checkpoint
from antgpu.formats.files import replacing
from antgpu.formats.records import Records
from antgpu.formats.run_folder import CHECKPOINT, HISTORY, RECORDS
from antgpu.formats.tables import write_rows

CHECKPOINT_SECONDS = 3.0
CHECKPOINT_SHARE = 0.01  # of the run's time: a slow disk or a huge population stretches the interval


def next_checkpoint(last_took: float = 0) -> float:
    return perf_counter() + max(CHECKPOINT_SECONDS, last_took / CHECKPOINT_SHARE)


class Journal:
    """Writes each generation to the folder, and a checkpoint every few seconds."""

    def __init__(self, folder: Path, run: Run, stack: ExitStack) -> None:
        """Bring the files back to the run's generation; `stack` closes them."""
        self._folder, self._run = folder, run
        self._identity = run.problem.identity(), run.problem.code_hash()
        self._written = run.chronicle.generation
        self._records = None
        if run.settings.record == "all":
            records = Records(folder / RECORDS, run.problem.genes, run.settings.colonies, self._written)
            self._records = stack.enter_context(closing(records))
        with replacing(folder / HISTORY) as history:
            write_rows(history, [run.chronicle.rows.dtype.names or ()])
            write_rows(history, run.chronicle.history)
        self._history = stack.enter_context((folder / HISTORY).open("a", encoding="utf-8", newline=""))
        self._due = next_checkpoint()

    def note_generation(self) -> None:
        generation = self._run.chronicle.generation
        if self._records:
            self._records.append(generation, self._run.snapshot(), self._run.population.work(generation))
        write_rows(self._history, self._run.chronicle.history[-1:])
        self._history.flush()
        self._written = generation
        if perf_counter() >= self._due:
            self.save()

    def save(self) -> None:
        """Write a checkpoint, unless an interrupt has left the files a generation behind."""
        run, started = self._run, perf_counter()
        if run.chronicle.generation == 0 or (self._records and self._written < run.chronicle.generation):
            return
        if self._records:
            self._records.sync()
        write_checkpoint(
            self._folder / CHECKPOINT,
            Checkpoint(run.settings, *self._identity, run.chronicle, run.snapshot()),
        )
        self._due = next_checkpoint(perf_counter() - started)
