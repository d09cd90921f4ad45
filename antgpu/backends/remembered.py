"""What has been timed on this machine, kept beside the compiled code. Losing it only costs the time again."""

import hashlib
import json
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

from antgpu.backends.cache import lasting_folder


def _path_of(key: str) -> Path:
    """By machine too, since a cluster's machines may share a home."""
    name = hashlib.sha256(f"{platform.node()} {key}".encode()).hexdigest()[:20]
    return lasting_folder() / f"timed-{name}.json"


def recall(key: str) -> Any:
    """What was remembered, or None."""
    try:
        return json.loads(_path_of(key).read_bytes())
    except (OSError, ValueError):
        return None


def remember(key: str, value: Any) -> None:
    with suppress(OSError):
        _path_of(key).write_text(json.dumps(value), "utf-8")
