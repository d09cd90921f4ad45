"""How long CUDA takes to start on this machine."""

import os
import sys
from statistics import median

from antgpu.backends.remembered import recall, remember

GUESSED_SECONDS = 3.0
KEPT_STARTS = 3  # their median is not moved by one that was odd, as when it also had to compile


def _key() -> str:
    return f"cold starts of CUDA {os.environ.get('CUDA_VISIBLE_DEVICES')}"


def _latest_starts() -> list[float]:
    return recall(_key()) or [GUESSED_SECONDS] * KEPT_STARTS


def usual_start_seconds() -> float:
    return median(_latest_starts())


def is_cold() -> bool:
    """Whether this process has yet to load CUDA. A later start says nothing of what a command will pay."""
    return "cupy" not in sys.modules


def remember_cold_start(seconds: float) -> None:
    remember(_key(), [*_latest_starts(), seconds][-KEPT_STARTS:])
