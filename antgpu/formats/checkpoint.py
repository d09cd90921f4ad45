"""The checkpoint: a run's whole state as named arrays plus JSON, in one NumPy archive."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from antgpu.engine.chronicle import Chronicle, Sample
from antgpu.engine.population import Snapshot
from antgpu.engine.settings import Settings
from antgpu.errors import InputError
from antgpu.formats.files import replacing

FORMAT_VERSION = 1
_TOTALS = ("importance", "scoring_seconds", "seconds", "record", "record_generation")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    RuntimeError,
    TypeError,
    ValueError,
    OSError,
)


@dataclass(frozen=True)
class Checkpoint:
    settings: Settings
    identity: str
    code_hash: str
    chronicle: Chronicle
    snapshot: Snapshot


def check_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is in a newer format ({version}) than this antgpu reads ({FORMAT_VERSION}): upgrade it"
        )


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    chronicle, snapshot = checkpoint.chronicle, checkpoint.snapshot
    header = {
        "format": FORMAT_VERSION,
        "settings": checkpoint.settings.model_dump(),
        "identity": checkpoint.identity,
        "code_hash": checkpoint.code_hash,
        "state_arrays": len(snapshot.state),
        **{name: getattr(chronicle, name) for name in _TOTALS},
    }
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "history": chronicle.history,
        "genes": snapshot.genes,
        "fitness": snapshot.fitness,
        **{f"state_{index}": array for index, array in enumerate(snapshot.state)},
        **{
            f"sample_{name}": np.array(values)
            for name, *values in zip(Sample._fields, *chronicle.samples, strict=True)
        },
    }
    with replacing(path, "wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False, max_header_size=100_000) as archive:
            if archive.zip.testzip():
                raise zipfile.BadZipFile
            header = json.loads(archive["header"].tobytes())
            check_format(path, header["format"])
            columns = (
                archive["sample_generation"].tolist(),
                archive["sample_leaders"],
                archive["sample_histograms"],
            )
            totals = {name: header[name] for name in _TOTALS}
            totals["importance"] = tuple(totals["importance"])
            history = archive["history"]
            state = tuple(archive[f"state_{index}"] for index in range(header["state_arrays"]))
            return Checkpoint(
                Settings.parse(header["settings"]),
                header["identity"],
                header["code_hash"],
                Chronicle(history, len(history), tuple(map(Sample, *columns)), **totals),
                Snapshot(archive["genes"], archive["fitness"], state),
            )
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}): restore it from a backup, "
            "or delete it to resume from the first generation"
        ) from error
