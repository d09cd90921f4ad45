"""From what size of job two Dask workers beat one core."""

from statistics import median

from distributed import Client, LocalCluster

import antgpu
from benchmarks.common import Target, table, targets, write_report

SIZES = 1000, 3000, 10_000, 30_000, 120_000
ROUNDS = 7


def generation_seconds(colonies: int, **where: object) -> tuple[float, str]:
    """Of generations 2 and 3: the first also carries the problem to the workers."""
    result = antgpu.evolve(
        antgpu.Foraging.random(), colonies=colonies, generations=3, final_trials=2, **where
    )
    return float(result.history["seconds"][1:].mean()), result.digest


def main() -> None:
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    rows = []
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        for colonies in SIZES:
            pairs = []
            for _ in range(ROUNDS):
                alone, digest = generation_seconds(colonies, backend="serial")
                shared, shared_digest = generation_seconds(colonies, scheduler=client, backend="cpu")
                if digest != shared_digest:
                    raise RuntimeError("the cluster's digest differs")
                threaded, _ = generation_seconds(colonies, backend="cpu", threads=2)
                pairs.append((alone, shared, alone / shared, alone / threaded))
            rows.append((colonies, *map(median, zip(*pairs, strict=True))))
    _, seconds, _, speedup, _ = rows[-1]
    goal = Target(
        f"Two workers over `serial`, at {seconds:.1f} s a generation", "1.6", f"{speedup:.2f}", speedup >= 1.6
    )
    pays = next(
        (f"from about {row[1]:.2f} s a generation on one core" for row in rows if row[3] > 1),
        "at no size here",
    )
    write_report(
        "cluster",
        "Clusters",
        targets([goal]),
        "Two workers of one thread each on loopback, sharing the cores with the scheduler and the client. "
        f"Medians of {ROUNDS} alternating rounds, with equal digests. The cluster pays {pays}; a real "
        "network adds to that.",
        table(
            ("Colonies", "`serial` s", "Cluster s", "Speed-up", "Speed-up of `cpu` on two threads"),
            [
                (f"{row[0]:,}", *map("{:.3f}".format, row[1:3]), *map("{:.2f}".format, row[3:]))
                for row in rows
            ],
        ),
    )
