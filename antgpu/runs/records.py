"""With `record="all"`: every individual of every generation, appended to one `.npy` file."""

import io
import os
from pathlib import Path

import numpy as np

from antgpu.errors import InputError
from antgpu.runs.evolution import Evolution
from antgpu.runs.job import Recorder

RECORDS = "population.npy"


class Records(Recorder):
    """The header counts only whole generations, so the file can be read at any moment."""

    def __init__(self, path: Path, evolution: Evolution) -> None:
        """Open the file, keeping the generations that the evolution has behind it."""
        self._evolution = evolution
        genes = evolution.problem.genes
        colonies = evolution.settings.colonies
        generations = evolution.history.generation
        columns = [("generation", "<i4"), ("colony", "<i4"), *((gene.name, "<f4") for gene in genes)]
        self._rows = np.zeros(colonies, [*columns, ("fitness", "<f4"), ("steps", "<i8")])
        self._rows["colony"] = np.arange(colonies)
        self._gene_names = [gene.name for gene in genes]
        size = len(self._header(0)) + generations * self._rows.nbytes
        if generations and (not path.exists() or path.stat().st_size < size):
            raise InputError(f"{path} is missing or cut off: it should hold {generations:,} generations")
        self._file = path.open("r+b" if generations else "w+b")
        self._count(generations)
        self._file.truncate(size)

    def _header(self, generations: int) -> bytes:
        """NumPy pads a header so that its row count can grow in place."""
        header = io.BytesIO()
        shape = (generations * len(self._rows),)
        np.lib.format.write_array_header_1_0(
            header, {"descr": self._rows.dtype.descr, "fortran_order": False, "shape": shape}
        )
        return header.getvalue()

    def _count(self, generations: int) -> None:
        self._file.seek(0)
        self._file.write(self._header(generations))
        self._file.flush()

    def after_step(self) -> None:
        generation = self._evolution.latest
        rows = self._rows
        rows["generation"] = generation.number
        rows["fitness"] = generation.fitness()
        rows["steps"] = generation.work()
        for name, column in zip(self._gene_names, generation.genes().T, strict=True):
            rows[name] = column
        self._file.seek(0, os.SEEK_END)
        self._file.write(rows.tobytes())
        self._count(generation.number)

    def before_checkpoint(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
