"""The documented interface, as data that can be recorded and compared."""

import ast
import inspect
import re
import runpy
import sys
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import typer
import typer.main

ROOT = Path(__file__).parents[2]
PACKAGES = ("antgpu", "antgpu.agents", "antgpu:portable")

_SEARCH = "history stopped_by seconds backend folder summary plot_convergence"
# What the docs say that each class has. Its other attributes may change.
MEMBERS = {
    "Result": f"{_SEARCH} champion baselines explanation digest generations steps routes plot_routes",
    "Estimate": "genes fitness interval runs measures",
    "Route": "food path length shortest_path shortest_length",
    "Replay": "fitness walks baseline baseline_fitness problem folder summary",
    "Minimum": f"{_SEARCH} x fun nfev success message feasible violation failed interval algorithm front "
    "plot_front",
    "Front": "x fun",
    "Optimizer": "ask tell pending result done save load",
    "Real": "low high log",
    "Integer": "low high log",
    "Choice": "choices",
    "Permutation": "items",
    "Foraging": "random",
    "Tour": f"{_SEARCH} tour length unit legs closed gap path skipped still_improving plot_tour",
    "Plan": f"{_SEARCH} routes cost length unit feasible unserved gap plot_routes plot_timeline",
    "Tuning": f"{_SEARCH} parameters tests overall",
    "InputError": "source line",
    "InputWarning": "source line",
    "agents.Trained": f"{_SEARCH} score agent random model settings steps updates digest",
    "agents.Score": "score interval episodes",
}
# Of objects whose classes have no public name.
VEHICLE_ROUTE = "vehicle name depot stops length cost load departure finish"
TUNING_TEST = "name champion default"
PROBLEM_METHODS = (
    "scratch outputs state baselines measures findings report_section write_inputs from_folder samples"
)
# Users call these classes. They are only given the others.
CONSTRUCTORS = ("Custom", "Foraging", "Optimizer", "Real", "Integer", "Choice", "Permutation")


def public(name):
    package, _, member = name.partition(".")
    return resolve_name(f"antgpu.agents:{member}" if package == "agents" else f"antgpu:{name}")


def exported_names():
    return {package: sorted(resolve_name(package).__all__) for package in PACKAGES}


def documented_imports():
    """What the docs' examples import from antgpu's modules, as `module:name`."""
    text = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    imports = [node for code in examples for node in ast.parse(code).body if isinstance(node, ast.ImportFrom)]
    names = {f"{node.module}:{alias.name}" for node in imports for alias in node.names}
    return sorted(name for name in names if name.startswith("antgpu."))


def documented_callables():
    exported = exported_names()
    names = [
        *exported["antgpu"],
        *(f"agents.{name}" for name in exported["antgpu.agents"]),
        *(f"portable.{name}" for name in exported["antgpu:portable"]),
    ]
    functions = [name for name in names if inspect.isfunction(public(name))]
    methods = [
        f"{owner}.{member}"
        for owner, members in MEMBERS.items()
        for member in members.split()
        if callable(getattr(public(owner), member, None))
    ]
    return [*functions, *CONSTRUCTORS, "agents.CartPole", *methods]


def parameters(name):
    """Of a public callable: those that may be given by position, and the default of each, if it has one."""
    declared = inspect.signature(public(name)).parameters.values()
    named = [it for it in declared if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    return {
        "positional": [it.name for it in named if it.kind is not it.KEYWORD_ONLY],
        "required": [it.name for it in named if it.default is it.empty],
        "defaults": {it.name: repr(it.default) for it in named if it.default is not it.empty},
    }


def commands(*words):
    """The program's commands, as it builds them for these words. Only one that is named has its flags."""
    with (
        mock.patch.object(sys, "argv", ["antgpu", *words]),
        mock.patch.object(typer.Typer, "__call__", autospec=True, return_value=0) as call,
        suppress(SystemExit),
    ):
        runpy.run_module("antgpu", run_name="__main__")
    return typer.main.get_command(call.call_args.args[0]).commands


def flags(command):
    """A command's arguments and flags, with how many values they take."""

    def described(parameter):
        if parameter.param_type_name == "argument":
            return [f"argument nargs={parameter.nargs}"]
        kind = "switch" if parameter.is_flag else "repeats" if parameter.multiple else "value"
        return [f"{name} {kind}" for name in (*parameter.opts, *parameter.secondary_opts)]

    return sorted(line for parameter in commands(command)[command].params for line in described(parameter))


def key_paths(value, prefix=""):
    """Every key of a JSON value, with its parents, and the kind of value that it holds."""
    if isinstance(value, dict):
        return {path for key, member in value.items() for path in key_paths(member, f"{prefix}.{key}")}
    if isinstance(value, list):
        return {path for member in value for path in key_paths(member, f"{prefix}[]")}
    kind = {int: "number", float: "number"}.get(type(value), type(value).__name__)
    return {f"{prefix}: {kind}"}


def file_layout(folder):
    """Each file's name, with a CSV file's header."""
    files = (path for path in folder.iterdir() if not path.name.startswith("."))
    return {path.name: path.read_text().partition("\n")[0] if path.suffix == ".csv" else "" for path in files}
