"""Record an installed release: `cd tests && python -m release.record fixtures/NAME`."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import antgpu

from . import cases

ENDLESS = {"evolve": "--generations 1000000", "train": "--steps 10000000"}
INTERRUPTED = ("random", "graph", "cartpole", "dqn", "a2c", "compiled")


def interrupt(name, folder):
    """Start the command with no end in sight, and press Ctrl-C once it has made some progress."""
    arguments = cases.COMMANDS[name]
    out = folder / f"{name}-interrupted"
    line = cases.command_line(f"{arguments} {ENDLESS[arguments.split()[0]]} --out {out.name}")
    process = subprocess.Popen(line, cwd=folder)
    history = out / "history.csv"
    while not (history.exists() and history.read_text().count("\n") > 2):
        time.sleep(0.0002)
        if name == "compiled" and (out / "scenario.toml").exists():
            break
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def record_custom(folder):
    def press_ctrl_c(row):
        if row["generation"] == 3:
            raise KeyboardInterrupt

    with contextlib.chdir(folder):
        with contextlib.suppress(KeyboardInterrupt):
            antgpu.evolve(
                cases.custom_problem(), **cases.CUSTOM_RUN, out="custom-interrupted", callback=press_ctrl_c
            )
        return json.loads(
            json.dumps(antgpu.evolve(cases.custom_problem(), **cases.CUSTOM_RUN, out="custom").summary())
        )


def record(folder):
    cases.write_inputs(folder)
    printed = {name: cases.run_json(f"{line} --out {name}", folder) for name, line in cases.COMMANDS.items()}
    files = {name: cases.file_layout(folder / name) for name in cases.COMMANDS}
    printed |= {name: cases.run_json(line, folder) for name, line in cases.READERS.items()}
    files |= {name: cases.file_layout(folder / name) for name in ("page", "film", "bench")}
    seeded = {name: {key: printed[name][key] for key in keys} for name, keys in cases.SEEDED.items()}
    custom = record_custom(folder)
    seeded["custom"] = {key: custom[key] for key in cases.EVOLVED}
    unbroken = {}
    for name in INTERRUPTED:
        interrupt(name, folder)
        if cases.COMMANDS[name].startswith("evolve"):
            generations = (folder / f"{name}-interrupted/history.csv").read_text().count("\n") + 1
            line = f"{cases.COMMANDS[name]} --generations {generations} --out scratch-{name}"
            unbroken[name] = {"generations": generations, "digest": cases.run_json(line, folder)["digest"]}
    return {
        "flags": cases.flags(),
        "signatures": cases.signatures(),
        "members": cases.members(),
        "json": {name: sorted(cases.key_paths(value)) for name, value in printed.items()},
        "files": files,
        "seeded": seeded,
        "unbroken": unbroken,
    }


def main(target):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        pins = record(Path(scratch))
        dropped = shutil.ignore_patterns("*.png", ".lock", "scratch-*", "page", "film", "bench")
        shutil.copytree(scratch, target, ignore=dropped)
    (target / "pins.json").write_text(json.dumps(pins, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
