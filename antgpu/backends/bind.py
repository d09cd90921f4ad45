"""Clone a plain function, and every function that it calls, for one compiler."""

import dis
import hashlib
import math
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from antgpu.errors import InputError

Decorator = Callable[[Any], Any]

MARKS = ("in_caller", "rarely_called")  # that `kernels.primitives` puts on helpers
# The compilers know these packages' functions by identity, so they must not be cloned.
COMPILER_LIBRARIES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator"})
INTERPRETED_LIBRARIES = frozenset(
    {"jax", "networkx", "pandas", "scipy", "sklearn", "statsmodels", "sympy", "torch"}
)
UNSEEDED = (
    "random numbers from `random` or `numpy.random` ignore the seed: take `rng`, and use antgpu.portable"
)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@lru_cache(maxsize=1024)
def _loads(function_code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that a function reads, and the attributes."""
    steps = [step for code in _codes(function_code) for step in dis.get_instructions(code)]
    kinds = ("LOAD_GLOBAL",), ("LOAD_ATTR", "LOAD_METHOD")
    names, attributes = (
        dict.fromkeys(step.argval for step in steps if step.opname in kind) for kind in kinds
    )
    return list(names), list(attributes)


def _home(value: Any) -> str:
    """The module that a function or module belongs to."""
    owner = getattr(value, "__self__", None)
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(module or type(owner).__module__)


def _is_library(value: Any) -> bool:
    return _home(value).partition(".")[0] in COMPILER_LIBRARIES


def _describe(value: object) -> str:
    """Text that changes whenever a value that gets compiled in does. Helpers are hashed apart."""
    if isinstance(value, CodeType):
        parts = (value.co_code, value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
        return repr(parts) + _describe(value.co_consts)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(_describe, value))})"
    if isinstance(value, frozenset):
        return repr(sorted(map(_describe, value)))
    if isinstance(value, type):
        return f"{value.__name__}{getattr(value, '_fields', None) or getattr(value, '__members__', '')}"
    if isinstance(value, ModuleType | FunctionType):
        return f"{_home(value) * _is_library(value)}.{value.__name__}"
    return f"{_home(value)}.{getattr(value, '__name__', id(value))}" if callable(value) else repr(value)


class Binder:
    """Rebuilds a call tree with a compiler's decorator around each function and `primitives` swapped in.

    It follows globals, closures, defaults and `module.helper`, and hashes all that it meets on the way.
    """

    def __init__(
        self,
        helper: Decorator,
        in_caller: Decorator,
        primitives: Mapping[Any, Any],
        substitutes: Iterable[tuple[Any, FunctionType]] = (),
        switched_off: Iterable[str] = (),
        opaque: str = "",
    ) -> None:
        """The functions of the package `opaque` are known by name alone, and are not followed."""
        self._opaque = opaque
        self._substitutes = dict(substitutes)
        self._switched_off = dict.fromkeys(switched_off, False)
        self._helper = helper
        self._in_caller = in_caller
        self._bound: dict[Any, Any] = dict(primitives)
        self._open: set[FunctionType] = set()
        self._hash = hashlib.sha256()

    @property
    def fingerprint(self) -> str:
        """A hash of all the code and constants bound so far."""
        return self._hash.hexdigest()

    def _note(self, value: object) -> None:
        self._hash.update(_describe(value).encode() + b"\0")

    def bind(self, function: Any) -> Any:
        if (library := _home(function).partition(".")[0]) in INTERPRETED_LIBRARIES:
            raise InputError(f"{function.__name__}() is from {library}, whose code numba cannot compile")
        if library == self._opaque and self._open:
            return function
        if function in self._open:
            raise InputError(f"{function.__name__}() calls itself, which a kernel cannot do: use a loop")
        if function not in self._bound:
            self._open.add(function)
            decorate = self._in_caller if hasattr(function, "in_caller") else self._helper
            self._bound[function] = decorate(self._clone(function))
            self._open.remove(function)
        self._note(list(self._bound).index(function))  # two helpers may share a name
        return self._bound[function]

    def _clone(self, function: FunctionType) -> FunctionType:
        if function.__code__.co_kwonlyargcount:
            raise InputError(f"{function.__name__}() has keyword-only parameters, which a kernel cannot")
        self._note(function.__code__)
        for mark in filter(vars(function).__contains__, MARKS):
            self._note(mark)
        names, attributes = _loads(function.__code__)
        known = ChainMap(self._switched_off, function.__globals__)
        scope = {name: self._resolve(known[name], attributes) for name in names if name in known}
        scope["__name__"] = known.get("__name__", "__main__")
        cells = tuple(
            CellType(self._resolve(cell.cell_contents, attributes)) for cell in function.__closure__ or ()
        )
        defaults = tuple(self._resolve(default, attributes) for default in function.__defaults__ or ())
        clone = FunctionType(function.__code__, scope, function.__name__, defaults or None, cells)
        vars(clone)["rarely_called"] = hasattr(function, "rarely_called")
        return clone

    def _replaced(self, value: Any) -> Any:
        return self._bound.get(value, value) if isinstance(value, BuiltinFunctionType) else value

    def _resolve_module(self, module: ModuleType, attributes: list[str], within: tuple) -> ModuleType:
        if module is np and "random" in attributes:
            raise InputError(UNSEEDED)
        has_substitutes = bool(self._substitutes) and module in (math, np)
        if module is math and not has_substitutes:  # a compiler may have its own version of some functions
            proxy = ModuleType("math")
            vars(proxy).update({name: self._replaced(member) for name, member in vars(math).items()})
            return proxy
        if (_is_library(module) and not has_substitutes) or module in within:
            return module
        proxy = ModuleType(module.__name__)
        for name in filter(dir(module).__contains__, attributes):
            setattr(proxy, name, self._resolve(getattr(module, name), attributes, (*within, module)))
        return proxy

    def _resolve(self, value: Any, attributes: list[str], within: tuple[ModuleType, ...] = ()) -> Any:
        self._note(value)
        if f"{_home(value)}.".startswith(("random.", "numpy.random.")):
            raise InputError(UNSEEDED)
        if isinstance(value, ModuleType):
            return self._resolve_module(value, attributes, within)
        if isinstance(value, BuiltinFunctionType | np.ufunc) and value in self._substitutes:
            return self.bind(self._substitutes[value])
        plain = getattr(getattr(value, "_dispatcher", value), "py_func", value)
        if not isinstance(plain, FunctionType) or _is_library(plain):
            return self._replaced(value)
        if plain is value or getattr(value, "_can_compile", False):
            return self.bind(plain)  # a lazy numba.njit adds nothing to its function
        # A ufunc, or a function with declared types, is compiled already and means what it was compiled to.
        self._note((fingerprint(plain), str(getattr(value, "signatures", ""))))
        return value


def fingerprint(function: Callable[..., Any], opaque: str = "") -> str:
    """A hash of a function with all that it calls and reads."""
    binder = Binder(lambda helper: helper, lambda helper: helper, {}, opaque=opaque)
    binder.bind(function)
    return binder.fingerprint
