"""A study's folder names its code by absolute paths. The stored ones have a placeholder for their start."""

import json

import numpy as np

PLACEHOLDER = "/RELEASE"


def _quoted(path):
    """The start of a string, as both TOML and JSON write it."""
    return json.dumps(str(path), ensure_ascii=False).removesuffix('"')


def relocate(folder, old, new):
    """Change the paths in the scenario, and in the checkpoint's copy of it, since the two must agree."""
    scenario = folder / "scenario.toml"
    scenario.write_text(scenario.read_text("utf-8").replace(_quoted(old), _quoted(new)), "utf-8")
    checkpoint = folder / "checkpoint.npz"
    with np.load(checkpoint) as archive:
        arrays = dict(archive)
    header = arrays["header"].tobytes().decode().replace(_quoted(old), _quoted(new))
    arrays["header"] = np.frombuffer(header.encode(), np.uint8)
    np.savez(checkpoint, **arrays)
