"""A hash of a user's function with its data, by which `resume` tells that nothing has changed.

It errs on the side of seeing a change, which costs only one evaluation. It cannot see files that the
function reads.
"""

import dis
import hashlib
import pickle
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

UNKNOWN = ""
DIGITS = 16
MOST_OBJECTS = 200_000  # beyond that, hashing might take longer than an evaluation
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def _is_users(module_name: str | None) -> bool:
    name = module_name or "__main__"
    if name == "__main__":
        return True
    if name.partition(".")[0] == "antgpu" or name in sys.builtin_module_names:
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return "-packages" not in file and not file.startswith(sysconfig.get_path("stdlib"))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imports_users_module(code: CodeType) -> bool:
    return any(it.opname == "IMPORT_NAME" and _is_users(it.argval) for it in dis.get_instructions(code))


def _text_of(code: CodeType) -> str:
    """Without its file and its line numbers."""
    constants = [it for it in code.co_consts if not isinstance(it, CodeType)]
    in_order = [sorted(map(repr, it)) if isinstance(it, frozenset) else it for it in constants]
    return repr((code.co_code, code.co_names, code.co_varnames, in_order))


def _parts_of_function(function: FunctionType) -> dict[str, Any]:
    codes = list(_codes(function.__code__))
    known = function.__globals__ if _is_users(function.__globals__.get("__name__")) else {}
    if known and any(map(_imports_users_module, codes)):
        raise LookupError("what it imports as it runs is not known yet")
    parts = {name: known[name] for code in codes for name in code.co_names if name in known}
    for index, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):  # it has no value yet
            parts[f"cell {index}"] = cell.cell_contents
    defaults = function.__defaults__, function.__kwdefaults__
    return parts | {"own code": "".join(map(_text_of, codes)), "own data": (defaults, vars(function))}


def _parts_of(value: Any) -> dict[str, Any] | None:
    """For what pickle would know by its name alone, or not at all."""
    if isinstance(value, FunctionType):
        return _parts_of_function(value)
    if isinstance(value, ModuleType | type):
        is_class = isinstance(value, type)
        if not _is_users(value.__module__ if is_class else value.__name__):
            return {"name": value.__name__}
        members = {name: it for name, it in vars(value).items() if callable(it) or not name.startswith("__")}
        return members | {"own bases": getattr(value, "__bases__", ())}
    if isinstance(value, GENERATORS):  # they move on with every draw
        return {}
    if isinstance(value, property):
        return {"getter": value.fget}
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ()):
        return {"wrapped": value.__wrapped__}
    return None


class _Hasher(pickle.Pickler):
    """Its output is hashed, and never read."""

    objects = 0

    def persistent_id(self, value: Any) -> Any:
        self.objects += 1
        if self.objects > MOST_OBJECTS:
            raise OverflowError
        return repr(sorted(map(repr, value))) if isinstance(value, set | frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if value is dict:
            return NotImplemented
        if (parts := _parts_of(value)) is None:
            try:
                if not isinstance(reduced := value.__reduce_ex__(pickle.HIGHEST_PROTOCOL), str):
                    return reduced
                parts = {"name": reduced}
            except Exception:  # an open file, a lock or the like
                parts = {"type": type(value).__name__}
        return dict, (), None, None, iter(parts.items())


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    try:
        _Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL).dump(values)
    except Exception:  # anything may be in there
        return UNKNOWN
    return digest.hexdigest()[:DIGITS]
