"""The observations that are recorded from a release, and repeated on every later version."""

import dataclasses
import inspect
import json
import subprocess
import sys

import numpy as np
import typer.main

import antgpu
import antgpu.cli.program
from antgpu import portable

SMALL = "--colonies 40 --generations 6 --final-trials 20"
TRAINING = "--steps 600 --hidden 16 --eval-interval 200 --eval-episodes 2 --no-early-stop"
# Each writes a folder of its name. They run in order, in a folder that holds `write_inputs`.
COMMANDS = {
    "random": f"evolve {SMALL} --nodes 30 --seed 3",
    "graph": f"evolve {SMALL} --graph ring.csv --objective coverage --food-count 2 --record all",
    "cartpole": "evolve cartpole --colonies 4 --generations 6 --trials 1 --final-trials 2 --hidden 16 "
    "--steps 300",
    "points": "solve points.csv --generations 12 --seed 2",
    "path": "solve globe.csv --generations 12 --start p3 --end p9",
    "matrix": "solve matrix.csv --generations 12",
    "tune": "tune points.csv --test globe.csv --tours 40 --colonies 8 --generations 3",
    "classic": "solve points.csv --generations 2 --params tune/params.toml",
    "dqn": f"train dqn {TRAINING} --learning-starts 100 --replay-size 200",
    "a2c": f"train a2c {TRAINING}",
    "compiled": f"train ddqn --compiled {TRAINING} --seed 1",
}
READERS = {
    "resume": "resume random",
    "report": "report random --out page",
    "play": "play dqn --episodes 2 --out film",
    "bench": "bench --colonies 40 --repeats 1 --out bench",
    "doctor": "doctor",
}
# The keys of each command's JSON that a seed fixes on every machine.
EVOLVED = ("digest", "champion", "baselines", "steps", "generations", "problem")
SEEDED = {
    **dict.fromkeys(("random", "graph", "cartpole"), EVOLVED),
    **dict.fromkeys(("points", "path", "matrix", "classic"), ("length", "tour", "generations")),
    "tune": ("parameters", "test", "generations"),
    "compiled": ("digest", "steps", "updates", "best_step"),
}
CUSTOM_RUN = {"colonies": 40, "generations": 6, "final_trials": 20, "seed": 5, "backend": "cpu"}


def write_inputs(folder):
    rng = np.random.default_rng(0)
    ring = [f"n{node},n{(node + step) % 20},{1 + node % 3}" for node in range(20) for step in (1, 4)]
    points = [f"p{row},{x},{y}" for row, (x, y) in enumerate(rng.integers(1000, size=(150, 2)))]
    globe = [f"p{row},{a:.3f},{b:.3f}" for row, (a, b) in enumerate(rng.uniform(-60, 60, (60, 2)))]
    matrix = [",".join(map(str, row)) for row in rng.integers(1, 99, (40, 40)) * (1 - np.eye(40, dtype=int))]
    files = {
        "ring": ["source,target,length", *ring],
        "points": ["name,x,y", *points],
        "globe": ["name,lat,lon", *globe],
        "matrix": matrix,
    }
    for name, lines in files.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")


def command_line(arguments):
    return [sys.executable, "-m", "antgpu", *arguments.split()]


def run_json(arguments, folder):
    done = subprocess.run([*command_line(arguments), "--json"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def key_paths(value, prefix=""):
    """Every key of a JSON value, with its parents, and the kind of value that it holds."""
    if isinstance(value, dict):
        return {path for key, member in value.items() for path in key_paths(member, f"{prefix}.{key}")}
    if isinstance(value, list):
        return {path for member in value for path in key_paths(member, f"{prefix}[]")}
    kind = {int: "number", float: "number"}.get(type(value), type(value).__name__)
    return {f"{prefix}: {kind}"}


def pruned_like(value, pinned):
    """The value without the keys that were added since `pinned` was recorded."""
    if isinstance(value, dict) and isinstance(pinned, dict):
        return {key: pruned_like(member, pinned[key]) for key, member in value.items() if key in pinned}
    return value


def file_layout(folder):
    """Each file's name, with a CSV file's header."""
    files = (path for path in folder.iterdir() if not path.name.startswith("."))
    return {path.name: path.read_text().partition("\n")[0] if path.suffix == ".csv" else "" for path in files}


def flags():
    """Each command's arguments and flags, with how many values they take."""

    def described(parameter):
        if parameter.param_type_name == "argument":
            return [f"argument nargs={parameter.nargs}"]
        kind = "switch" if parameter.is_flag else "repeats" if parameter.multiple else "value"
        return [f"{name} {kind}" for name in (*parameter.opts, *parameter.secondary_opts)]

    commands = typer.main.get_command(antgpu.cli.program.make_app()).commands
    return {
        name: sorted(line for parameter in command.params for line in described(parameter))
        for name, command in commands.items()
    }


def _parameters(function):
    return [
        [
            parameter.name,
            parameter.kind.name,
            None if parameter.default is parameter.empty else repr(parameter.default),
        ]
        for parameter in inspect.signature(function).parameters.values()
    ]


def signatures():
    from antgpu import agents

    functions = {
        **{name: getattr(antgpu, name) for name in ("evolve", "resume", "solve", "read_graph")},
        **{f"agents.{name}": getattr(agents, name) for name in ("train", "resume", "play", "load_model")},
        **{f"portable.{name}": getattr(portable, name) for name in portable.__all__},
        "Custom": antgpu.Custom,
        "Foraging": antgpu.Foraging,
        "Foraging.random": antgpu.Foraging.random,
        "agents.CartPole": agents.CartPole,
    }
    return {name: _parameters(function) for name, function in functions.items()}


def members():
    """The public names of the two packages, and of the classes that they return."""
    from antgpu import agents

    def public(kind):
        names = {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
        return sorted(name for name in names if not name.startswith("_"))

    results = antgpu.Estimate, antgpu.Result, antgpu.Route, antgpu.Tour, agents.Score, agents.Trained
    return {"antgpu": antgpu.__all__, "agents": agents.__all__} | {
        kind.__name__: public(kind) for kind in results
    }


def noisy_bowl(genes, data, scratch, rng):
    for axis in range(data.centre.size):
        scratch.offset[axis] = genes[axis] - data.centre[axis]
    distance = scratch.offset[0] * scratch.offset[0] + scratch.offset[1] * scratch.offset[1]
    return distance + np.float32(0.1) * portable.normal(rng)


def custom_problem():
    return antgpu.Custom(
        noisy_bowl,
        {"x": (-2, 2), "y": (0, 5)},
        data={"centre": np.array([0.5, 3], np.float32)},
        scratch={"offset": 2},
        baselines={"corner": {"x": -2, "y": 0}},
    )
