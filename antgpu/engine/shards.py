"""Dividing a batch among a cluster's workers."""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

SHARDS_PER_THREAD = 2  # so that a slow or lost worker holds up only a part of its share
SMALLEST_SHARD = 16


class Shard(NamedTuple):
    rows: slice
    workers: list[str] | None  # the addresses of those that it is meant for, or None for any


def shards_of(jobs: int, threads: Mapping[str, int], gpu_workers: Collection[str]) -> list[Shard]:
    """Each worker's share goes by its threads. A GPU gets it in one piece, as it pays only for many jobs."""
    all_threads = sum(threads.values())
    shards = []
    start = 0
    for address in filter(gpu_workers.__contains__, threads):
        share = math.ceil(jobs * threads[address] / all_threads)
        stop = min(jobs, start + max(SMALLEST_SHARD, share))
        if start < stop:
            shards.append(Shard(slice(start, stop), [address]))
        start = stop
    if not (left := jobs - start):
        return shards
    cpu_workers = [address for address in threads if address not in gpu_workers]
    cpu_threads = sum(threads[address] for address in cpu_workers)
    count = max(1, min(SHARDS_PER_THREAD * cpu_threads, left // SMALLEST_SHARD))
    edges = [start + left * index // count for index in range(count + 1)]
    meant_for = cpu_workers if shards else None
    return shards + [Shard(slice(*ends), meant_for) for ends in pairwise(edges)]
