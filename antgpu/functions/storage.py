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
RANGE_KEYS = ("low", "high", "log", "integer")
OBJECT_KEYS = ("choices", "permutation")
# "python": the objects are literals, such as None or (64, 64). "labels": they are only names.
WRITTEN_AS = "written_as"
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
        return _written_objects("choices", gene.choices)
    if isinstance(gene, Permutation):
        return _written_objects("permutation", gene.items)
    switches = {"log": bool(gene.log), "integer": isinstance(gene, Integer)}
    bounds = {name: bound for name, bound in (("low", gene.low), ("high", gene.high)) if math.isfinite(bound)}
    return {**bounds, **{name: True for name, is_on in switches.items() if is_on}}


def written_space(space: SearchSpace) -> dict[str, Any] | list[Any]:
    genes = {name: _written_gene(gene) for name, gene in space.genes.items()}
    return genes if space.is_named else list(genes.values())


def _read_objects(written: Mapping[str, Any]) -> AnyGene:
    key = next(key for key in OBJECT_KEYS if key in written)
    objects = written[key]
    if written.get(WRITTEN_AS) == "labels":
        raise InputError("its objects are not stored, so give the same space again, as ", Option("space"))
    if written.get(WRITTEN_AS) == "python":
        try:
            objects = list(map(ast.literal_eval, objects))
        except (SyntaxError, TypeError, ValueError):
            raise InputError(f"each of {objects!r} must be a Python literal") from None
    return Choice(objects) if key == "choices" else Permutation(objects)


def _read_gene(written: Any) -> Any:
    if not isinstance(written, Mapping):
        return written
    first = [key for key in OBJECT_KEYS if key in written][:1]
    allowed = (*first, WRITTEN_AS) if first else RANGE_KEYS
    if strays := [key for key in written if key not in allowed]:
        known = *RANGE_KEYS, *OBJECT_KEYS
        hint = "" if strays[0] in known else suggestion(strays[0], known)
        raise InputError(f"it cannot have the key {strays[0]!r}{hint}")
    if first:
        return _read_objects(written)
    if written.keys() & {"log", "integer"} and not {"low", "high"} <= written.keys():
        raise InputError("it needs low and high, or choices, or permutation")
    for switch in "log", "integer":
        if not isinstance(written.get(switch, False), bool):
            raise InputError(f"{switch} must be true or false, not {written[switch]!r}")
    kind = Integer if written.get("integer") else Real
    return kind(written.get("low", -math.inf), written.get("high", math.inf), written.get("log", False))


def read_space(written: Any, form: Form | None = None) -> SearchSpace:
    if not isinstance(written, Mapping | list) or not written:
        raise InputError("a study needs a [space] table, with a line such as rate = { low = 0, high = 1 }")
    entries = (
        written if isinstance(written, Mapping) else {f"x{index}": it for index, it in enumerate(written)}
    )
    genes = {}
    for name, entry in entries.items():
        try:
            genes[name] = _read_gene(entry)
        except InputError as error:
            raise InputError(f"gene {name}: ", *error.parts) from None
    return SearchSpace(genes if isinstance(written, Mapping) else list(genes.values()), form)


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


def read_arrays(state: State, like: Any = None) -> Start:
    form = Form.read(state.values["form"], like)
    vectors = {name: np.broadcast_to(it, form.size).copy() for name, it in state.arrays.items()}
    if state.values["space"]:
        space = read_space(state.values["space"], form)
    else:
        space = SearchSpace(Box(vectors["low"], vectors["high"]), form)
    space.centre_on(vectors.get("x0"), vectors.get("steps"))
    return Start(space, vectors.get("x0"))
