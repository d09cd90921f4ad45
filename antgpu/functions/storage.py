"""A search space as TOML or JSON holds it: in a study, a run folder or a saved `Optimizer`."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from antgpu.engine.form import Form
from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation, Real
from antgpu.engine.space import Box, SearchSpace
from antgpu.errors import InputError, Option
from antgpu.functions.spaces import Start
from antgpu.io.archive import State
from antgpu.options import suggestion

ARRAYS = "arrays.npz"  # in a run folder
RANGE_KEYS = ("low", "high", "log", "integer", "step")
OBJECT_KEYS = ("choices", "permutation")
# "python": the objects are literals, such as None or (64, 64). "labels": they are only names.
WRITTEN_AS = "written_as"
BRANCHES = "branches"  # beside a list of choices, the genes of each
LARGEST_TOML_INTEGER = 2**63 - 1


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def label_of(choice: Any) -> str:
    """The same in every run, so without an object's address."""
    return str(getattr(choice, "__name__", None) or re.sub(r" at 0x[0-9a-fA-F]+", "", str(choice)))


def _is_literal(value: Any) -> bool:
    try:
        again = ast.literal_eval(repr(value))
    except (SyntaxError, ValueError):
        return False
    return type(again) is type(value) and again == value


def _fits_toml(value: Any) -> bool:
    if type(value) is int:
        return abs(value) <= LARGEST_TOML_INTEGER
    return type(value) in (bool, float) or (type(value) is str and value.isprintable())


def _written_objects(key: str, objects: Sequence[Any]) -> dict[str, Any]:
    objects = list(map(plain, objects))
    if all(map(_fits_toml, objects)):
        return {key: objects}
    if all(map(_is_literal, objects)):
        return {key: list(map(repr, objects)), WRITTEN_AS: "python"}
    return {key: list(map(label_of, objects)), WRITTEN_AS: "labels"}


def _written_gene(gene: AnyGene) -> dict[str, Any]:
    if isinstance(gene, Choice):
        branches = {BRANCHES: list(map(_written_genes, gene.branches))} if gene.branches else {}
        return _written_objects("choices", gene.choices) | branches
    if isinstance(gene, Permutation):
        return _written_objects("permutation", gene.items)
    switches = {"log": bool(gene.log), "integer": isinstance(gene, Integer), "step": gene.step}
    bounds = {name: bound for name, bound in (("low", gene.low), ("high", gene.high)) if math.isfinite(bound)}
    return {**bounds, **{name: value for name, value in switches.items() if value}}


def _written_genes(genes: Mapping[str, AnyGene]) -> dict[str, Any]:
    return {name: _written_gene(gene) for name, gene in genes.items()}


def written_space(space: SearchSpace) -> dict[str, Any] | list[Any]:
    genes = _written_genes(space.tree.top)
    return genes if space.is_named else list(genes.values())


def _read_objects(written: Mapping[str, Any], takes_labels: bool) -> AnyGene:
    key = next(key for key in OBJECT_KEYS if key in written)
    objects = written[key]
    if written.get(WRITTEN_AS) == "labels" and not takes_labels:
        raise InputError("its objects are not stored, so give the same space again, as ", Option("space"))
    if written.get(WRITTEN_AS) == "python":
        try:
            objects = list(map(ast.literal_eval, objects))
        except (SyntaxError, TypeError, ValueError):
            raise InputError(f"each of {objects!r} must be a Python literal") from None
    if key == "permutation":
        return Permutation(objects)
    branches = objects.values() if isinstance(objects, Mapping) else written.get(BRANCHES)
    if branches is None:
        return Choice(objects)
    if len(branches) != len(objects) or not all(isinstance(branch, Mapping) for branch in branches):
        raise InputError("each choice needs a table of its own genes, which may be empty")
    choice = Choice({index: _read_genes(branch, takes_labels) for index, branch in enumerate(branches)})
    vars(choice).update(choices=tuple(objects))  # which need not be distinct, once they are labels
    return choice


def _read_gene(written: Any, takes_labels: bool) -> Any:
    if not isinstance(written, Mapping):
        return written
    first = [key for key in OBJECT_KEYS if key in written][:1]
    allowed = (*first, WRITTEN_AS, BRANCHES) if first else RANGE_KEYS
    if strays := [key for key in written if key not in allowed]:
        known = *RANGE_KEYS, *OBJECT_KEYS
        hint = "" if strays[0] in known else suggestion(strays[0], known)
        raise InputError(f"it cannot have the key {strays[0]!r}{hint}")
    if first:
        return _read_objects(written, takes_labels)
    if written.keys() & {"log", "integer", "step"} and not {"low", "high"} <= written.keys():
        raise InputError("it needs low and high, or choices, or permutation")
    for switch in "log", "integer":
        if not isinstance(written.get(switch, False), bool):
            raise InputError(f"{switch} must be true or false, not {written[switch]!r}")
    kind = Integer if written.get("integer") else Real
    bounds = written.get("low", -math.inf), written.get("high", math.inf)
    return kind(*bounds, written.get("log", False), written.get("step"))


def _read_genes(entries: Mapping[str, Any], takes_labels: bool) -> dict[str, Any]:
    genes = {}
    for name, entry in entries.items():
        try:
            genes[name] = _read_gene(entry, takes_labels)
        except InputError as error:
            raise InputError(f"gene {name}: ", *error.parts) from None
    return genes


def read_space(written: Any, form: Form | None = None, takes_labels: bool = False) -> SearchSpace:
    """If it `takes_labels`, objects that were not stored are stood for by their names."""
    if not isinstance(written, Mapping | list) or not written:
        raise InputError("a study needs a [space] table, with a line such as rate = { low = 0, high = 1 }")
    if isinstance(written, Mapping):
        return SearchSpace(_read_genes(written, takes_labels), form)
    genes = _read_genes({f"x{index}": it for index, it in enumerate(written)}, takes_labels)
    return SearchSpace(list(genes.values()), form)


def same_space(stored: Any, given: Any) -> SearchSpace:
    """The stored space, or the caller's own objects for it."""
    if given is None:
        return read_space(stored)
    space = SearchSpace(given)
    if written_space(space) != stored or list(written_space(space)) != list(stored):
        raise InputError("this is not the space that the search was begun on")
    return space


def written_sigma(space: SearchSpace) -> Any:
    """As a study would give it."""
    if space.steps is None:
        return None
    steps = {name: float(space.steps[span.start]) for name, span in space.spans.items()}
    return {name: step for name, step in steps.items() if step}


def arrays_state(start: Start) -> State:
    """A space that has a form. Its vectors may be too long for TOML or JSON."""
    space = start.space
    assert space.form is not None
    vectors = {"x0": start.x0, "steps": space.steps, **(space.box._asdict() if space.box else {})}
    values = {"form": space.form.written(), "space": None if space.box else written_space(space)}
    # A vector of equal numbers, as bounds and steps often are, is kept as one.
    arrays = {name: it[:1] if (it == it[0]).all() else it for name, it in vectors.items() if it is not None}
    return State(values, arrays)


def stored_array_space(state: State, most_genes: int) -> SearchSpace | None:
    """For a report, which needs no array library. It is None if there are too many genes."""
    form = Form.read(state.values["form"], np.zeros(1))
    if form.size > most_genes:
        return None
    if state.values["space"]:
        return read_space(state.values["space"])
    bounds = (np.broadcast_to(state.arrays[side], form.size).copy() for side in Box._fields)
    space = SearchSpace(Box(*bounds), form)
    space.centre_on(None, None)
    return space


def read_arrays(state: State, like: Any = None) -> Start:
    form = Form.read(state.values["form"], like)
    vectors = {name: np.broadcast_to(it, form.size).copy() for name, it in state.arrays.items()}
    if state.values["space"]:
        space = read_space(state.values["space"], form)
    else:
        space = SearchSpace(Box(vectors["low"], vectors["high"]), form)
    space.centre_on(vectors.get("x0"), vectors.get("steps"))
    return Start(space, vectors.get("x0"))
