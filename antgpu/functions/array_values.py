"""What a vectorized function returns, as a table on the backend. If it is on the device, it stays there."""

from typing import Any

import array_api_compat
import numpy as np

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.array_generation import Limited
from antgpu.engine.arrays import cuda_ordinal_of, dtype_name, exportable, is_foreign, on_host
from antgpu.errors import InputError, Option
from antgpu.functions.constraints import Constraint
from antgpu.functions.objective import A_CONSTRAINT, THE_FUNCTION, wrong_shape
from antgpu.functions.values import NotNumbers, as_numbers, refuse_truth_values


def _as_one_array(returned: Any, points: int, source: str) -> Any:
    """A tuple or a list of arrays is one of columns, if each is as long as the batch."""
    if is_foreign(returned):
        return exportable(returned)
    is_list = isinstance(returned, tuple | list) and len(returned) > 0
    are_columns = is_list and all(getattr(column, "shape", None) == (points,) for column in returned)
    if are_columns and all(map(is_foreign, returned)):
        columns = list(map(exportable, returned))
        return array_api_compat.array_namespace(*columns).stack(columns, axis=1)
    numbers = as_numbers(returned, source)
    return numbers.T if are_columns else numbers


def _table(backend: Backend, returned: Any, points: int, source: str) -> DeviceArray:
    array = _as_one_array(returned, points, source)
    shape = tuple(array.shape)
    if "complex" in dtype_name(array):
        raise NotNumbers(f"{source} must give real numbers, not {dtype_name(array)}")
    if len(shape) not in (1, 2) or shape[0] != points or 0 in shape:
        raise wrong_shape(source, points, f"gave an array of shape {shape}")
    if backend.cuda_ordinal is not None and cuda_ordinal_of(array) == backend.cuda_ordinal:
        return backend.borrow(array_api_compat.array_namespace(array).reshape(array, (points, -1)))
    return backend.copy_of(on_host(array).astype(np.float64).reshape(points, -1))


def objective_table(backend: Backend, returned: Any, points: int, objectives: int) -> DeviceArray:
    table = _table(backend, returned, points, THE_FUNCTION)
    if (width := table.shape[1]) != objectives:
        advice = ("; for several, give ", Option("objectives", width)) if width > 1 else ()
        raise InputError(f"the function gave {width} values for each point, not {objectives}", *advice)
    return table


def constraint_table(backend: Backend, constraint: Constraint, returned: Any, points: int) -> Limited:
    refuse_truth_values(returned)
    table = _table(backend, returned, points, A_CONSTRAINT)
    ends = constraint.range_for(table.shape[1])
    return Limited(table, *(backend.copy_of(np.array(end, np.float64)) for end in ends))
