"""What a vectorized function returns, as a table on the backend. If it is on the device, it stays there."""

from typing import Any

import array_api_compat
import numpy as np

from antgpu.backends import Backend
from antgpu.backends.base import DeviceArray
from antgpu.engine.array_generation import Limited
from antgpu.engine.arrays import cuda_ordinal_of, dtype_name, exportable, is_foreign, on_host
from antgpu.functions.constraints import Constraint
from antgpu.functions.objective import A_CONSTRAINT, THE_FUNCTION, wrong_shape
from antgpu.functions.values import NotNumbers, WrongCount, as_numbers, refuse_truth_values


class ValueReader:
    """A function's *slot* is 0 for the objective, and counts on for the constraints."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._gives_columns: dict[int, bool] = {}  # by slot, once a batch has shown it

    def _are_columns(self, arrays: Any, points: int, slot: int, source: str) -> bool:
        """A square does not show which way round it is. A tuple is then taken for columns."""
        are_as_long = all(getattr(array, "shape", None) == (points,) for array in arrays)
        if not are_as_long or len(arrays) != points:
            self._gives_columns[slot] = are_as_long
        elif slot not in self._gives_columns and isinstance(arrays, list) and points > 1:
            raise wrong_shape(source, points, "gave a list that could be rows or columns: stack them")
        return are_as_long and self._gives_columns.get(slot, True)

    def _as_one_array(self, returned: Any, points: int, slot: int, source: str) -> Any:
        if is_foreign(returned):
            return exportable(returned)
        is_list = isinstance(returned, tuple | list) and len(returned) > 0
        are_columns = is_list and self._are_columns(returned, points, slot, source)
        if are_columns and all(map(is_foreign, returned)):
            columns = list(map(exportable, returned))
            return array_api_compat.array_namespace(*columns).stack(columns, axis=1)
        numbers = as_numbers(returned, source)
        return numbers.T if are_columns else numbers

    def _table(self, returned: Any, points: int, slot: int) -> DeviceArray:
        backend = self._backend
        source = A_CONSTRAINT if slot else THE_FUNCTION
        array = self._as_one_array(returned, points, slot, source)
        shape = tuple(array.shape)
        if "complex" in dtype_name(array):
            raise NotNumbers(f"{source} must give real numbers, not {dtype_name(array)}")
        if len(shape) not in (1, 2) or shape[0] != points or 0 in shape:
            raise wrong_shape(source, points, f"gave an array of shape {shape}")
        if backend.cuda_ordinal is not None and cuda_ordinal_of(array) == backend.cuda_ordinal:
            return backend.borrow(array_api_compat.array_namespace(array).reshape(array, (points, -1)))
        return backend.copy_of(on_host(array).astype(np.float64).reshape(points, -1))

    def objectives(self, returned: Any, points: int, count: int) -> DeviceArray:
        table = self._table(returned, points, 0)
        if (width := table.shape[1]) != count:
            raise WrongCount.of(width, count, " for each point")
        return table

    def limited(self, constraint: Constraint, slot: int, returned: Any, points: int) -> Limited:
        refuse_truth_values(returned)
        table = self._table(returned, points, slot)
        ends = constraint.range_for(table.shape[1])
        return Limited(table, *(self._backend.copy_of(np.array(end, np.float64)) for end in ends))
