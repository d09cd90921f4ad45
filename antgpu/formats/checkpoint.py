"""The checkpoint of an evolution: its whole state, in one archive."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from antgpu.engine.chronicle import Chronicle, Sample
from antgpu.engine.population import Snapshot
from antgpu.engine.settings import Settings
from antgpu.formats.archive import RUN_FORMAT, read_archive, write_archive

_TOTALS = ("importance", "scoring_seconds", "seconds", "record", "record_generation")


@dataclass(frozen=True)
class Checkpoint:
    settings: Settings
    identity: str
    code_hash: str
    chronicle: Chronicle
    snapshot: Snapshot


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    chronicle, snapshot = checkpoint.chronicle, checkpoint.snapshot
    header = {
        "settings": checkpoint.settings.model_dump(),
        "identity": checkpoint.identity,
        "code_hash": checkpoint.code_hash,
        "state_arrays": len(snapshot.state),
        **{name: getattr(chronicle, name) for name in _TOTALS},
    }
    arrays = {
        "history": chronicle.history,
        "genes": snapshot.genes,
        "fitness": snapshot.fitness,
        **{f"state_{index}": array for index, array in enumerate(snapshot.state)},
        **{
            f"sample_{name}": np.array(values)
            for name, *values in zip(Sample._fields, *chronicle.samples, strict=True)
        },
    }
    write_archive(path, RUN_FORMAT, header, arrays)


def read_checkpoint(path: Path) -> Checkpoint:
    remedy = "restore it from a backup, or delete it to resume from the first generation"
    with read_archive(path, RUN_FORMAT, remedy) as (header, arrays):
        columns = arrays["sample_generation"].tolist(), arrays["sample_leaders"], arrays["sample_histograms"]
        totals = {name: header[name] for name in _TOTALS}
        totals["importance"] = tuple(totals["importance"])
        history = arrays["history"]
        state = tuple(arrays[f"state_{index}"] for index in range(header["state_arrays"]))
        return Checkpoint(
            Settings.parse(header["settings"]),
            header["identity"],
            header["code_hash"],
            Chronicle(history, len(history), tuple(map(Sample, *columns)), **totals),
            Snapshot(arrays["genes"], arrays["fitness"], state),
        )
