"""Record a release from its checkout: `cd tests && python -m release.record fixtures/release-COMMIT`."""

import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np

import antgpu

from . import commands, extensions, interface, minimizations
from .inputs import write_inputs
from .paths import PLACEHOLDER, relocate

NO_END = "1000000"
NOT_STORED = ("*.png", "*.gif", "*.html", ".lock", "__pycache__", "unbroken-*", *commands.OTHERS)
PENDING = 3  # points, in each saved optimizer


def command_line(line):
    return [sys.executable, "-m", "antgpu", *line.split()]


def run_json(line):
    return json.loads(subprocess.check_output(command_line(f"{line} --json")))


def count_rows(table):
    return table.read_text().count("\n") - 1 if table.exists() else 0


def interrupt_command(name):
    """Start the command with no end in sight, and press Ctrl-C once it has made some progress."""
    line = commands.RUNS[name]
    limit = "--steps" if name in commands.TRAININGS else "--time" if "--time" in line else "--generations"
    out = Path(f"{name}-interrupted")
    process = subprocess.Popen(command_line(f"{line} {limit} {NO_END} --out {out}"))
    # A compiled training has no history until its end.
    while not (
        (out / "scenario.toml").exists() if name == "compiled" else count_rows(out / "history.csv") > 1
    ):
        assert process.poll() is None, name
        time.sleep(0.0002)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130, name


def ctrl_c_at(column, count):
    def callback(row):
        if row[column] >= count:
            raise KeyboardInterrupt

    return callback


def before_call(number, action, function):
    """The function, with something that happens in the middle of a generation."""
    calls = itertools.count(1)

    def counted(*args, **genes):
        if next(calls) == number:
            action()
        return function(*args, **genes)

    return counted


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def check_strategy(case, result):
    """The search stands in mid-run, where its case says."""
    assert result.nfev < case.options["evaluations"], result
    strategies = re.findall(r"[:,] ([^:,(]+) \(", result.algorithm)
    last = [name for name in strategies if name != "other points"][-1]
    assert last == case.during, result.algorithm


def record_commands():
    """Returns the keys that each prints, and the files that it writes."""
    lines = {name: f"{line} --out {name}" for name, line in commands.RUNS.items()} | commands.OTHERS
    outputs = {}
    for name, line in lines.items():
        outputs[name] = {"json": sorted(interface.key_paths(run_json(line)))}
        if "--out" in line:
            outputs[name]["files"] = interface.file_layout(Path(name))
    for name in commands.RUNS:
        if name not in commands.STUDIES:
            interrupt_command(name)
    return outputs


def record_unbroken(name):
    """Returns where an unbroken run is two generations after the interrupted one."""
    generations = count_rows(Path(f"{name}-interrupted/history.csv")) + 2
    summary = run_json(f"{commands.EVOLUTIONS[name]} --generations {generations} --out unbroken-{name}")
    return {"generations": generations, "digest": summary["digest"]}


def record_extensions():
    examples = extensions.run_examples(Path("inputs"))
    extensions.evolve_custom(out="custom")
    extensions.evolve_examples(examples, out="examples")
    callback = ctrl_c_at("generation", 3)
    with suppress(KeyboardInterrupt):
        extensions.evolve_custom(out="custom-interrupted", callback=callback)
    with suppress(KeyboardInterrupt):
        extensions.evolve_examples(examples, out="examples-interrupted", callback=callback)


def record_studies():
    for name, case in minimizations.STUDIES.items():
        study = commands.STUDIES[name].split()[1]
        callback = ctrl_c_at("evaluations", case.stop)
        check_strategy(case, antgpu.minimize(study, out=f"{name}-interrupted", callback=callback))
        for folder in name, f"{name}-interrupted":
            relocate(Path(folder), Path.cwd(), PLACEHOLDER)


def minimize(case, function, **options):
    return antgpu.minimize(function, case.space, **case.given_again(), **case.options, **options)


def record_minimizations():
    for name, case in minimizations.RUNS.items():
        if name in minimizations.FINISHED:
            minimize(case, case.objective(seed=0), out=name)
        out = f"{name}-interrupted"
        if case.options.get("compiled"):
            result = minimize(case, case.function, out=out, callback=ctrl_c_at("evaluations", case.stop))
        else:
            result = minimize(case, before_call(case.stop, press_ctrl_c, case.objective(seed=0)), out=out)
        assert result.stopped_by == "interrupt", name
        check_strategy(case, result)


def record_kills():
    """A copy that is made during an evaluation holds just what a kill at that moment would leave."""
    case = minimizations.KILLED
    half = case.stop // 2

    def copying_to(name):
        return before_call(half, lambda: shutil.copytree("unbroken-kill", name), case.function)

    interrupted = before_call(half + 1, press_ctrl_c, copying_to("minimize-killed-early"))
    minimize(case, interrupted, out="unbroken-kill")
    antgpu.resume("unbroken-kill", copying_to("minimize-killed"))
    assert not Path("minimize-killed-early/checkpoint.npz").exists()


def record_optimizer(name, case):
    """Returns what it held when it was saved."""
    optimizer = antgpu.Optimizer(case.space, **case.options)
    objective = case.objective(seed=0)
    for _ in range(case.stop):
        case.tell(optimizer, optimizer.ask(1), objective)
    # The last point is told first, as results may come in any order.
    case.tell(optimizer, optimizer.ask(PENDING + 1)[-1:], objective)
    optimizer.save(f"{name}.npz")
    summary = optimizer.result.summary()
    check_strategy(case, optimizer.result)
    return {
        "pending": [np.asarray(x).tolist() for x in optimizer.pending],
        **{key: summary[key] for key in ("x", "fun", "nfev", "front")},
    }


def record_replay(name):
    replay = antgpu.replay(name)
    return {"fitness": replay.fitness, "baseline_fitness": replay.baseline_fitness}


def write_json(path, value):
    Path(path).write_text(json.dumps(value, indent=1, sort_keys=True) + "\n")


def record():
    write_inputs(Path("inputs"))
    documented = {
        "flags": {command: interface.flags(command) for command in interface.commands()},
        "names": interface.exported_names(),
        "imports": interface.documented_imports(),
        "parameters": {name: interface.parameters(name) for name in interface.documented_callables()},
        "outputs": record_commands(),
    }
    record_extensions()
    record_studies()
    record_minimizations()
    record_kills()
    write_json("interface.json", documented)
    write_json("unbroken.json", {name: record_unbroken(name) for name in commands.EVOLUTIONS})
    write_json("replays.json", {name: record_replay(name) for name in commands.REPLAYED})
    saved = {name: record_optimizer(name, case) for name, case in minimizations.OPTIMIZERS.items()}
    write_json("optimizers.json", saved)


def check_no_local_paths(target, scratch):
    """The archives are not compressed, so their headers are searched too."""
    local = [f"{path}/".encode() for path in (scratch, interface.ROOT, sys.prefix, Path.home())]
    for file in filter(Path.is_file, target.rglob("*")):
        assert not any(path in file.read_bytes() for path in local), file


def main(target):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        with chdir(scratch):
            record()
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(*NOT_STORED))
    check_no_local_paths(target, scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
