"""An array library on the stand-in device, with the array API and DLPack, and a stream of its own.

Its work is done only when the device is synchronised, and until then a result holds rubbish. So whoever reads
too early, or writes over an input too early, gets wrong numbers.
"""

import sys

import numpy as np

from .cupy import Array

CUDA = 2  # DLPack's number
float32, float64 = np.dtype(np.float32), np.dtype(np.float64)
isdtype = np.isdtype
__array_api_version__ = "2024.12"


def _gpu():
    return sys.modules["cupy"]


class Tensor:
    def __init__(self, items, owner=None):
        self._items, self._owner = items, owner
        self.shape, self.dtype, self.device = items.shape, items.dtype, f"cuda:{_gpu().ordinal}"

    def __array_namespace__(self, api_version=None):
        return sys.modules[__name__]

    def __array__(self, *_, **__):
        raise TypeError("it is on the device")

    def __dlpack_device__(self):
        return CUDA, _gpu().ordinal

    def __dlpack__(self, *, dl_device=None, **others):
        if dl_device is None:
            raise BufferError("the host cannot read it")
        _gpu().cuda.Device(_gpu().ordinal).synchronize()
        _gpu().counts.update(downloads=1, bytes_down=self._items.nbytes)
        return self._items.copy().__dlpack__(**others)

    def __getitem__(self, part):
        return Tensor(self._items[part], self._owner)

    def __eq__(self, other):
        return run(np.equal, self, other)

    __hash__ = None


def run(function, *tensors):
    """NumPy's work, later."""
    inputs = [tensor._items for tensor in tensors]
    result = np.full_like(function(*map(np.zeros_like, inputs)), 77)
    _gpu().other_stream.append(lambda: np.copyto(result, function(*inputs)))
    return Tensor(result)


def from_dlpack(array):
    assert isinstance(array, Array) and not _gpu().is_busy
    return Tensor(array._items, array)


def asarray(numbers, device=None, copy=None):
    _gpu().counts.update(uploads=1, bytes_up=np.asarray(numbers).nbytes)
    return Tensor(np.array(numbers))


def zeros(shape, dtype=float32, device=None):
    return Tensor(np.zeros(shape, dtype))


def reshape(tensor, shape):
    items = tensor._items.reshape(shape)
    if np.shares_memory(items, tensor._items):
        return Tensor(items, tensor._owner)
    return run(lambda numbers: numbers.reshape(shape), tensor)


def stack(tensors, axis):
    return run(lambda *columns: np.stack(columns, axis), *tensors)


def max(tensor, axis):
    return run(lambda numbers: numbers.max(axis), tensor)
