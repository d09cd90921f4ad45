"""Clone a plain function, and every function that it calls, for one compiler."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from antgpu.errors import InputError

Decorator = Callable[[Any], Any]

# The compilers know these packages' functions by identity, so they must not be cloned.
COMPILER_LIBRARIES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator", "random"})


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in COMPILER_LIBRARIES


def _describe(value: object) -> str:
    """Text that changes whenever a value that gets compiled in does."""
    if isinstance(value, CodeType):
        parts = (value.co_code, value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
        return repr(parts) + _describe(value.co_consts)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(_describe, value))})"
    if isinstance(value, frozenset):
        return repr(sorted(map(_describe, value)))
    if isinstance(value, ModuleType) or callable(value):
        members = getattr(value, "_fields", None) or getattr(value, "__members__", "")
        return f"{getattr(value, '__name__', type(value).__name__)}{members}"
    return repr(value)


class Binder:
    """Rebuilds a call tree with a compiler's decorator around each function and `primitives` swapped in.

    It follows globals, closures and `module.helper`, and hashes all that it meets on the way.
    """

    def __init__(self, helper: Decorator, in_caller: Decorator, primitives: Mapping[Any, Any]) -> None:
        self._helper, self._in_caller = helper, in_caller
        self._bound: dict[Any, Any] = dict(primitives)
        self._open: set[FunctionType] = set()
        self._hash = hashlib.sha256()

    @property
    def fingerprint(self) -> str:
        """A hash of all the code and constants bound so far."""
        return self._hash.hexdigest()

    def bind(self, function: Any) -> Any:
        if function in self._open:
            raise InputError(f"{function.__name__}() calls itself, which a kernel cannot do: use a loop")
        if function not in self._bound:
            self._open.add(function)
            decorate = self._in_caller if hasattr(function, "in_caller") else self._helper
            self._bound[function] = decorate(self._clone(function))
            self._open.remove(function)
        return self._bound[function]

    def _clone(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        self._hash.update(_describe((code, function.__defaults__)).encode())
        names = list(dict.fromkeys(_names(code)))
        scope = {key: function.__globals__[key] for key in ("__name__",) if key in function.__globals__}
        scope |= self._resolve_names(function.__globals__, names, ())
        cells = [self._resolve(cell.cell_contents, names, ()) for cell in function.__closure__ or ()]
        return FunctionType(
            code, scope, function.__name__, function.__defaults__, tuple(map(CellType, cells))
        )

    def _resolve_names(self, scope: Mapping[str, Any], names: list[str], within: tuple) -> dict[str, Any]:
        return {name: self._resolve(scope[name], names, within) for name in names if name in scope}

    def _resolve(self, value: Any, names: list[str], within: tuple[ModuleType, ...]) -> Any:
        self._hash.update(_describe(value).encode())
        if isinstance(value, ModuleType):
            if _is_library(value.__name__) or value in within:
                return value
            members = {name: getattr(value, name) for name in names if name in dir(value)}
            proxy = ModuleType(value.__name__)
            vars(proxy).update(self._resolve_names(members, names, (*within, value)))
            return proxy
        plain = getattr(value, "py_func", value)  # a helper that is already decorated with numba.njit
        if isinstance(plain, FunctionType) and not _is_library(plain.__module__):
            return self.bind(plain)
        return value


def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of a function with all that it calls and reads."""
    binder = Binder(lambda helper: helper, lambda helper: helper, {})
    binder.bind(function)
    return binder.fingerprint
