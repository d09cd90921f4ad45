"""The public travelling-salesman instances, and their optima."""

import csv
from pathlib import Path
from typing import NamedTuple

from antgpu.places.options import Columns
from antgpu.places.places import Places
from antgpu.places.readers.files import read_places
from benchmarks.common import data_folder


class Instance(NamedTuple):
    path: Path
    places: Places
    optimum: float

    def gap(self, length: float) -> float:
        """In percent."""
        return 100 * (length / self.optimum - 1)


def instances() -> dict[str, Instance]:
    folder = data_folder()
    with (folder / "optima.csv").open() as file:
        optima = {
            folder / row["file"]: float(row["best_known"])
            for row in csv.DictReader(file)
            if "tsp" in row["file"]
        }
    return {
        path.stem: Instance(path, read_places(path, Columns()), optimum) for path, optimum in optima.items()
    }
