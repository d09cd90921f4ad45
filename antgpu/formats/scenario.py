"""Scenarios: the options of `antgpu evolve`, in a TOML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel

import antgpu
from antgpu.engine.settings import Hardware, Settings
from antgpu.engine.validation import Options, suggestion, unknown_name
from antgpu.errors import InputError, blaming
from antgpu.formats.files import read_toml
from antgpu.formats.graphs import Reading, read_graph
from antgpu.formats.tabular.loading import TABLE_SUFFIXES
from antgpu.problems.cartpole import CartPole, Regime
from antgpu.problems.foraging import Foraging
from antgpu.problems.foraging.options import Lottery, Points, Rules
from antgpu.problems.foraging.random_graph import random_network

BUNDLED = Path(antgpu.__path__[-1], "scenarios")


class Source(Options):
    """What to evolve: a user's graph and the places on it, or an agent's hyperparameters."""

    problem: Literal["foraging", "cartpole"] = "foraging"
    graph: str | None = None
    nest: str | None = None
    food: list[str] | None = None
    scheduler: str | None = None


GROUPS = Settings, Hardware, Rules, Lottery, Points, Reading, Source, Regime
KEYS = [key for group in GROUPS for key in group.model_fields]

# A flag also sets aside whatever in the scenario it makes pointless.
_PLACES = ("nest", "nest_at", "food", "food_at")
_FOODS = ("food", "food_at", "food_count")
_DISPLACED = {
    "graph": ("nodes", "food_count", *_PLACES, *Reading.model_fields),
    "nodes": ("graph", *_PLACES, *Reading.model_fields),
    "nest": ("nest_at",),
    "nest_at": ("nest",),
    **dict.fromkeys(_FOODS, _FOODS),
}


def pick(group: type[BaseModel], options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key in group.model_fields}


def _as_id(node: Any) -> Any:
    return str(node) if type(node) is int else node


def read_options(path: Path, keys: Sequence[str], encoding: str | None) -> dict[str, Any]:
    """A flat TOML file, whose keys may be spelt as flags are."""
    options = {}
    for written, value in read_toml(path, encoding or "utf-8").items():
        key = written.strip().lower().replace("-", "_").replace("foods", "food")
        if key not in keys:
            if isinstance(value, dict):
                raise InputError(f"options stand at the top of the file, not under [{written}]")
            raise unknown_name(written, keys)
        if key in options:
            raise InputError(f"{key} is given twice")
        if key == "food":
            value = [_as_id(node) for node in (value if isinstance(value, list) else [value])]
        options[key] = _as_id(value) if key in ("nest", "weight", "source", "target", "sheet") else value
    return options


def find_scenario(name: str) -> Path:
    bundled = sorted(path.stem for path in BUNDLED.glob("*.toml"))
    if name in bundled:
        return BUNDLED / f"{name}.toml"
    if Path(name).suffix.lower() in (*TABLE_SUFFIXES, ".graphml", ".gr"):
        raise InputError(f"{name} is a graph, not a scenario: give it as --graph {name}")
    if not Path(name).is_file():
        raise InputError(
            f"{name} is neither a file nor one of {', '.join(bundled)}{suggestion(name, bundled)}"
        )
    return Path(name)


def read_scenario(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The options that a file sets, checked. Its graph is found relative to it."""
    with blaming(path):
        options = read_options(path, KEYS, encoding if path.parent != BUNDLED else None)
        for group in GROUPS:
            group.picked_from(options)
    if "graph" in options:
        options["graph"] = str(path.parent / Path(options["graph"]).expanduser())
    return options


def overridden(scenario: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    displaced = {key for flag in flags for key in _DISPLACED.get(flag, ())}
    return {key: value for key, value in scenario.items() if key not in displaced} | dict(flags)


def _build_foraging(options: Mapping[str, Any]) -> Foraging:
    rules, lottery, source = pick(Rules, options), pick(Lottery, options), Source.picked_from(options)
    places = {"nest": source.nest, "foods": source.food or None, **pick(Points, options)}
    Rules.parse(rules)
    if source.graph:
        if "nodes" in options:
            raise InputError("--nodes makes a random graph, so it cannot go with --graph")
        network = read_graph(source.graph, **pick(Reading, options))
        with blaming(Path(source.graph)):
            return Foraging(network, **places, **rules, **lottery)
    if needless := [key for key in pick(Reading, options) if key != "encoding"]:
        raise InputError(f"--{needless[0]} is about a graph file, but there is no --graph")
    if not any(places.values()):
        return Foraging.random(**lottery, **rules)
    drawn = Lottery.parse(lottery)
    network = random_network(drawn.nodes, drawn.graph_seed)
    rules.setdefault("dead_end", "stop")
    return Foraging(network, **places, **rules, food_count=drawn.food_count, graph_seed=drawn.graph_seed)


def build_problem(options: Mapping[str, Any]) -> Foraging | CartPole:
    kind = Source.picked_from(options).problem
    shared = {*Settings.model_fields, *Hardware.model_fields, "problem", "scheduler", "encoding"}
    for key in options:
        if key not in shared and (key in Regime.model_fields) != (kind == "cartpole"):
            raise InputError(f"{key} is not an option of the {kind} problem")
    return CartPole(**pick(Regime, options)) if kind == "cartpole" else _build_foraging(options)


def scenario_text(options: Mapping[str, Any]) -> str:
    try:
        return tomli_w.dumps({key: value for key, value in options.items() if value is not None})
    except TypeError as error:
        raise InputError(f"a run folder stores only numbers, text, lists and dicts ({error})") from None
