"""`python -m benchmarks [NAME...]`: rewrite the named reports, or all. Run it on an idle machine.

`gpu` stands for the reports that have GPU rows. `quick` only checks the headline figures, and prints them.
`headers --held-out` also lists the sheets that the reader is not tuned on.
"""

import sys
from importlib import import_module
from types import ModuleType

from benchmarks.common import targets

NAMES = (
    "speed",
    "scaling",
    "convergence",
    "footprint",
    "inputs",
    "resilience",
    "cluster",
    "harvest",
    "maps",
    "bbob",
    "cec",
    "objectives",
    "studies",
    "constraints",
    "minimize",
    "arrays",
    "strategies",
    "tours",
    "dispatch",
    "fleets",
    "headers",
    "tuning",
    "agents",
    "cartpole",
    "breakout",
)
WITH_GPU_ROWS = ("speed", "minimize", "arrays")
WITH_HEADLINES = (
    "speed",
    "convergence",
    "resilience",
    "harvest",
    "minimize",
    "tours",
    "dispatch",
    "cartpole",
)


def benchmark(name: str) -> ModuleType:
    print(f"Running {name}", file=sys.stderr)
    return import_module(f"benchmarks.{name}")


def main(words: list[str]) -> None:
    if words == ["quick"]:
        checks = [check for name in WITH_HEADLINES for check in benchmark(name).headlines()]
        print(targets(checks))
        return
    if words == ["headers", "--held-out"]:
        benchmark("headers").main(show_held_out=True)
        return
    names = WITH_GPU_ROWS if words == ["gpu"] else words or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"unknown benchmark {unknown.pop()}: give quick, gpu, or some of {', '.join(NAMES)}")
    for name in names:
        benchmark(name).main()


if __name__ == "__main__":  # not in the processes that a benchmark spawns
    main(sys.argv[1:])
