"""`python -m benchmarks.array_runs JSON`: one solver's generations on one core, in a process of their own."""

import json
import os
import signal
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

WARMING_GENERATIONS = 3
LONGEST_SECONDS = 20  # that one of EvoX's generations is waited for
READ_GENES = 16  # the function is so cheap that the time is the solver's own
FRONT_GENES = {2: 30, 3: 12}


class Run(NamedTuple):
    solver: str
    algorithm: str
    population: int
    generations: int
    genes: int = 0
    objectives: int = 1
    device: str = "cpu"


class Solver(NamedTuple):
    step: Callable[[], object]
    front: Callable[[], Any] = lambda: None


def _bowl(x: Any) -> Any:
    return ((x[:, :READ_GENES] - 1) ** 2).sum(1)


def _front_values(x: Any) -> Any:
    """ZDT1 or DTLZ2, by the count of genes."""
    import torch

    if x.shape[1] == FRONT_GENES[2]:
        distance = 1 + 9 * x[:, 1:].mean(dim=1)
        return torch.stack([x[:, 0], distance * (1 - (x[:, 0] / distance).sqrt())], dim=1)
    up, around = (np.pi / 2 * x[:, :2]).unbind(dim=1)
    directions = torch.stack([up.cos() * around.cos(), up.cos() * around.sin(), up.sin()], dim=1)
    return (1 + (x[:, 2:] - 0.5).square().sum(dim=1, keepdim=True)) * directions


def _zeros(run: Run) -> Any:
    import torch

    return torch.zeros(run.genes or FRONT_GENES[run.objectives], device=run.device)


def _antgpu(run: Run) -> Solver:
    import antgpu

    settings = {"algorithm": run.algorithm, "population": run.population, "objectives": run.objectives}
    if run.objectives > 1:
        optimizer = antgpu.Optimizer((0, 1), like=_zeros(run), **settings)
    else:  # PyTorch would add its own memory
        x0 = np.zeros(run.genes, np.float32) if run.device == "cpu" else _zeros(run)
        optimizer = antgpu.Optimizer(x0=x0, sigma=0.1, **settings)

    def step() -> None:
        batch = optimizer.ask()
        optimizer.tell(batch, (_front_values if run.objectives > 1 else _bowl)(batch))

    return Solver(step, lambda: optimizer.result.front.fun)


def _evosax(run: Run) -> Solver:
    from benchmarks.array_peers import Evosax

    strategy = Evosax(run.algorithm, _zeros(run), 0.1)
    return Solver(lambda: strategy.generation(_bowl))


def _evox(run: Run) -> Solver:
    import torch
    from evox import algorithms

    from benchmarks.array_peers import evox_workflow

    torch.manual_seed(0)
    zeros = _zeros(run)
    arguments = {
        "NSGA2": (run.objectives, zeros, zeros + 1),
        "OpenES": (zeros, 0.01, 0.1),
        "SNES": (zeros, 0.1),
    }
    algorithm = getattr(algorithms, run.algorithm)(
        run.population, *arguments[run.algorithm], device=zeros.device
    )
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(LONGEST_SECONDS)
    workflow = evox_workflow(algorithm, _front_values if run.objectives > 1 else _bowl, run.device)

    def step() -> None:
        signal.alarm(LONGEST_SECONDS)
        workflow.step()
        if zeros.is_cuda:
            torch.cuda.synchronize()

    return Solver(step, lambda: algorithm.fit.cpu().numpy())


def _give_up(*_: object) -> None:
    print(json.dumps({"seconds": LONGEST_SECONDS, "is_cut_short": True}), flush=True)
    os._exit(0)


def main(run: Run) -> dict[str, float]:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    solver = {"antgpu": _antgpu, "evosax": _evosax, "EvoX": _evox}[run.solver](run)
    seconds = []
    for _ in range(run.generations - (run.solver == "EvoX")):  # which has had its first already
        started = perf_counter()
        solver.step()
        seconds.append(perf_counter() - started)
    figures = {"seconds": median(seconds[WARMING_GENERATIONS:] or seconds[-1:])}
    if run.objectives > 1:
        from moocore import hypervolume

        reference = (1.1, 5) if run.objectives == 2 else (1.1,) * 3
        figures["hypervolume"] = hypervolume(solver.front(), ref=reference)
    return figures


if __name__ == "__main__":
    print(json.dumps(main(Run(*json.loads(sys.argv[1])))))
