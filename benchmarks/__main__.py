"""`python -m benchmarks [NAME...]`: rewrite the named reports, or all. Run it on an idle machine."""

import sys
from importlib import import_module

NAMES = (
    "speed",
    "scaling",
    "convergence",
    "footprint",
    "inputs",
    "resilience",
    "cluster",
    "bbob",
    "minimize",
    "tours",
    "tuning",
    "agents",
    "cartpole",
    "breakout",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"unknown benchmark {unknown.pop()}: choose from {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(f"Running {name}", file=sys.stderr)
    import_module(f"benchmarks.{name}").main()
