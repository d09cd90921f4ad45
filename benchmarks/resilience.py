"""Kills at random moments, memory over a long run, and the cost of checkpoints."""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import antgpu
from antgpu.runs.journal import Journal
from benchmarks.common import ANTGPU, Target, measure, targets, write_report

KILLS = 30
SETTINGS = (
    "--colonies",
    "1000",
    "--generations",
    "200",
    "--final-trials",
    "300",
    "--record",
    "all",
    "--backend",
    "cpu",
)
# Far more checkpoints than usual, so that many kills land in the middle of one.
EAGER = (
    "from antgpu.runs import journal; journal.CHECKPOINT_SECONDS = 0; journal.CHECKPOINT_SHARE = 0.5; "
    "from antgpu.cli import main; main()"
)


def outcome(folder: Path) -> tuple[str, list[str], bytes]:
    history = [line.rpartition(",")[0] for line in (folder / "history.csv").read_text().splitlines()]
    digest = json.loads((folder / "summary.json").read_text())["digest"]
    return digest, history, (folder / "population.npy").read_bytes()


def run_for(folder: Path, seconds: float | None) -> float:
    """Kill a run this long after it has claimed its folder. Return how long it lived from then."""
    command = [ANTGPU[0], "-c", EAGER, "evolve", *SETTINGS, "--out", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (folder / "scenario.toml").exists() and process.poll() is None:
            time.sleep(0.001)
        started = time.perf_counter()
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
    return time.perf_counter() - started


def survivals(root: Path) -> int:
    lifetime = run_for(root / "whole", None)
    moments = random.Random(0)
    identical = 0
    kills = 0
    while kills < KILLS:
        folder = Path(tempfile.mkdtemp(dir=root))
        run_for(folder, moments.uniform(0, lifetime))
        if not (folder / "summary.json").exists():  # otherwise the kill came too late to count
            antgpu.resume(folder, backend=("serial", "cpu")[kills % 2])
            identical += outcome(folder) == outcome(root / "whole")
            kills += 1
    return identical


def checkpoint_share(root: Path) -> float:
    """Of a default run's time, without Python's start: the part spent on checkpoints."""
    spent = []
    save = Journal.save

    def timed_save(journal: Journal) -> None:
        started = time.perf_counter()
        save(journal)
        spent.append(time.perf_counter() - started)

    started = time.perf_counter()
    with patch.object(Journal, "save", timed_save):
        antgpu.evolve(antgpu.Foraging.random(), out=tempfile.mkdtemp(dir=root))
    return sum(spent) / (time.perf_counter() - started)


def peaks_of_memory() -> list[float]:
    command = *ANTGPU, "evolve", "--ants", 5, "--record", "all", "--generations"
    return [measure(*command, total).peak_mb for total in (100, 10_000)]


def memory_target(short: float, long: float) -> Target:
    return Target(
        "Peak memory at 10,000 generations over that at 100",
        "1.1",
        f"{long / short:.3f}",
        long <= 1.1 * short,
    )


def headlines() -> list[Target]:
    return [memory_target(*peaks_of_memory())]


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        identical = survivals(Path(root))
        share = median(checkpoint_share(Path(root)) for _ in range(5))
    short, long = peaks_of_memory()
    goals = [
        Target("Killed runs that resume to the same result", f"{KILLS}", f"{identical}", identical == KILLS),
        memory_target(short, long),
        Target("Checkpoints' share of a default run", "2%", f"{share:.2%}", share < 0.02),
    ]
    write_report(
        "resilience",
        "Long and broken runs",
        targets(goals),
        f"Each run (`{' '.join(SETTINGS)}`) gets `SIGKILL` at a random moment between claiming its folder "
        "and finishing, with checkpoints made to take a third of its time. It resumes on `serial` or "
        "`cpu`, and its digest, history and records are compared with an unbroken run's.",
        f"Memory is the peak of `antgpu evolve --ants 5 --record all`: {short:.0f} MB at 100 generations and "
        f"{long:.0f} MB at 10,000, which record 30 million colonies.",
    )
