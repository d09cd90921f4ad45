"""DQN, Double DQN and A2C on Breakout, for an hour of one core each, and Stable-Baselines3 as a control."""

import math
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from antgpu import agents

HOUR = 3600


class Learning(NamedTuple):
    """A training's summary, and its history with the processor's seconds at each row."""

    summary: dict[str, Any]
    rows: list[dict[str, Any]]


class ProcessorHour:
    """Ends a training at its last evaluation in an hour of this process's time, whatever runs beside it."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []

    def __call__(self, row: Mapping[str, Any]) -> bool:
        before = self.rows[-1]["processor_seconds"] if self.rows else 0
        now = process_time()
        self.rows.append({**row, "processor_seconds": now})
        return now + (now - before) > HOUR


def learn(scenario: str, hour: ProcessorHour) -> Learning:
    trained = agents.train(scenario, threads=1, time=24 * HOUR, callback=hour)
    return Learning(trained.summary(), hour.rows)
