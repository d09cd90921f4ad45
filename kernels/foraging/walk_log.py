"""Every step of a run, for a replay. An entry is an arc, plus one of these kinds."""

from typing import Any

from numpy import uint32 as u32

KIND_SHIFT = 30
FORWARD = u32(0 << KIND_SHIFT)
BACK = u32(1 << KIND_SHIFT)  # from its head to its tail
TRAIL = u32(2 << KIND_SHIFT)  # it got pheromone
END = u32(3 << KIND_SHIFT)  # of an ant's entries


def log_entry(outputs: Any, job: Any, kind: u32, arc: u32) -> None:
    """A log with no room is not kept at all. One with too little still counts, to say what it needs."""
    if outputs.walk_log.shape[1] > 0:
        size = outputs.walk_log_size[job, 0]
        if size < outputs.walk_log.shape[1]:
            outputs.walk_log[job, size] = kind | arc
        outputs.walk_log_size[job, 0] = size + 1
