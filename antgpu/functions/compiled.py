"""A user's function as a scoring kernel: the one path behind `Custom` and `minimize(compiled=True)`."""

import keyword
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral
from types import FunctionType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import map_arrays
from antgpu.backends.users_code import users_kernel, written_function
from antgpu.engine.problem import ArraySpec, Problem, spec
from antgpu.errors import InputError
from antgpu.kernels import user_function
from antgpu.kernels.primitives import column

ScratchSizes = Mapping[str, Any]  # each a size, for float32, or (size, dtype)

CACHE_LINE = 64  # items of padding, so that two threads' scratch never shares a line


@cache
def named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    """One class for each set of names: numba tells named tuples apart by their names alone."""
    return namedtuple(name, fields)


def check_names(kind: str, names: Iterable[str]) -> None:
    for name in names:
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name) or name[0] == "_":
            raise InputError(f"{kind} name {name!r} must be a Python name that does not start with _")


def plain_function(function: Any) -> FunctionType:
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise InputError(f"only a plain function or lambda can be compiled, not {function!r:.80}")
    return function


def _numeric(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    kind = np.dtype(dtype)
    if kind.kind not in "biuf" or kind.char in "eg":
        raise InputError(f"{name} must hold booleans, integers, float32 or float64, not {kind}")
    return kind.newbyteorder("=")


def kernel_constant(name: str, value: ArrayLike) -> Any:
    array = np.asarray(value)
    return np.array(array, _numeric(name, array.dtype), order="C")[()]


def _scratch_spec(name: str, given: Any) -> ArraySpec:
    size, dtype = given if isinstance(given, tuple | list) and len(given) == 2 else (given, np.float32)
    if not isinstance(size, Integral) or size < 1 or isinstance(dtype, Integral):
        raise InputError(f"scratch {name!r} needs a size, or (size, dtype), not {given!r}")
    return ArraySpec(_numeric(repr(name), dtype), (int(size),))


class CompiledFunction(Problem):
    """A subclass writes the calls of the user's functions, and says what their exceptions mean.

    Every index is checked. The calls may use `genes`, `data`, `rng`, `scratch`, and their own `tables`.
    """

    substitutes: ClassVar[tuple[tuple[Any, Any], ...]] = ()
    skips_errors = False  # whether an exception is only a failed evaluation
    behaviour_size = 0  # the numbers that a call writes into `behaviour`

    def __init__(self, scratch: ScratchSizes, own_tables: ScratchSizes | None = None) -> None:
        check_names("array", scratch)
        self._users_tables = tuple(scratch)
        sizes = {**{f"users_{name}": it for name, it in scratch.items()}, **(own_tables or {})}
        self._tables = {name: _scratch_spec(name.removeprefix("users_"), it) for name, it in sizes.items()}
        self._scope: dict[str, Any] = {"f64": np.float64}
        self._statements: Sequence[str] = ()

    def named(self, value: Any) -> str:
        """What the written calls are to call this object."""
        name = f"object_{len(self._scope)}"
        self._scope[name] = value
        return name

    def own_table(self, name: str) -> str:
        return f"column(tables.{name}, slot)[:{self._tables[name].shape[0]}]"

    def scratch_argument(self) -> str:
        tables = (f"blanked({self.own_table(f'users_{name}')})" for name in self._users_tables)
        return f"{self.named(named_tuple('Scratch', self._users_tables))}({', '.join(tables)})"

    def written(self, statements: Sequence[str]) -> Callable[..., Any]:
        source = "\n    ".join(["def run_once(genes, data, tables, slot, rng, behaviour):", *statements])
        helpers = {"blanked": user_function.blanked, "column": column}
        return written_function("run_once", source, self._scope | helpers)

    def call_in_python(self, statements: Sequence[str], genome: NDArray[Any], key: np.uint64) -> Any:
        """Compiled code keeps no exception, so a call that raised one is repeated like this."""
        tables = map_arrays(lambda table: np.zeros((1, *table.shape), table.dtype), self.scratch())
        with np.errstate(all="ignore"):
            run_once = self.written(statements)
            return run_once(
                genome.copy(), self.constants(), tables, 0, np.array([key]), np.zeros(self.behaviour_size)
            )

    def kernel(self) -> Kernel:
        function = user_function.scoring_kernel(self.written(self._statements), self.dtype, self.skips_errors)
        return users_kernel(function, checked=True, substitutes=self.substitutes)

    def scratch(self) -> tuple:
        padded = [spec(table.dtype, table.shape[0] + CACHE_LINE) for table in self._tables.values()]
        return named_tuple("Tables", tuple(self._tables))(*padded) if padded else ()

    def outputs(self) -> user_function.FunctionOutputs:
        return user_function.FunctionOutputs(
            values=spec(np.float64),
            violations=spec(np.float64),
            behaviour=spec(np.float64, self.behaviour_size),
        )
