"""The caller's own arrays: of NumPy, PyTorch, JAX, CuPy, or any library with the array API and DLPack.

No library is imported here. Each is reached through the arrays that the caller gave.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import array_api_compat
import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option

# DLPack's numbers for kinds of device.
HOST_MEMORY = (1, 3)  # plain, and pinned
CUDA_MEMORY = (2, 13)  # plain, and managed
NAMESPACES = {"numpy": "numpy", "torch": "torch", "jax": "jax.numpy", "cupy": "cupy"}


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and hasattr(value, "shape")


def is_foreign(value: Any) -> bool:
    return is_array(value) and not isinstance(value, np.ndarray)


def dtype_name(array: Any) -> str:
    return str(array.dtype).rpartition(".")[2]


def exportable(array: Any) -> Any:
    """Without PyTorch's gradients, and with no float type that NumPy may lack."""
    array = array.detach() if hasattr(array, "detach") else array
    xp = array_api_compat.array_namespace(array)
    is_narrow = xp.isdtype(array.dtype, "real floating") and array.dtype not in (xp.float32, xp.float64)
    return xp.astype(array, xp.float32) if is_narrow else array


def on_host(array: Any) -> NDArray[Any]:
    """It may share the array's memory."""
    if not is_foreign(array):
        return np.asarray(array)
    array = exportable(array)
    if array_api_compat.is_torch_array(array):
        return array.cpu().numpy()
    if array_api_compat.is_cupy_array(array):
        return array.get()
    return np.asarray(array) if array_api_compat.is_jax_array(array) else np.from_dlpack(array, device="cpu")


def _dlpack_device(array: Any) -> tuple[int, int]:
    with suppress(BufferError, ValueError):  # DLPack has no number for some devices
        return array.__dlpack_device__()
    return 0, 0


def cuda_ordinal_of(array: Any) -> int | None:
    kind, ordinal = _dlpack_device(array) if is_array(array) else (0, 0)
    return ordinal if kind in CUDA_MEMORY else None


def devices_of(xp: ModuleType) -> Iterator[Any]:
    """The usual one first."""
    yield array_api_compat.device(xp.zeros(1))
    with warnings.catch_warnings(action="ignore"):  # PyTorch tries device types that it has deprecated
        others = xp.__array_namespace_info__().devices()
    yield from (device for device in others if str(device) != "meta")


@dataclass(frozen=True, eq=False)
class Library:
    """A library, and one of its devices. It is known by a small array, since that can be sent to workers."""

    example: Any

    @classmethod
    def of(cls, array: Any) -> Self:
        if array_api_compat.is_jax_array(array) and len(array.devices()) > 1:
            raise InputError("an array must lie on one device, and this one is sharded")
        xp = array_api_compat.array_namespace(array)
        return cls(xp.zeros(1, dtype=xp.float32, device=array_api_compat.device(array)))

    @classmethod
    def named(cls, name: str, device: str) -> Self:
        """As `name` and `device_name` gave them."""
        try:
            xp = array_api_compat.array_namespace(import_module(NAMESPACES[name]).zeros(1))
            found = next(it for it in devices_of(xp) if str(it) == device)
        except (ImportError, KeyError, StopIteration):
            cause = f"its arrays were {name}'s, on {device}, which is not here"
            raise InputError(f"{cause}: give an array that is, as ", Option("like")) from None
        return cls(xp.zeros(1, dtype=xp.float32, device=found))

    @property
    def xp(self) -> ModuleType:
        return array_api_compat.array_namespace(self.example)

    @property
    def name(self) -> str:
        return self.xp.__name__.removeprefix("array_api_compat.").partition(".")[0]

    @property
    def device_name(self) -> str:
        return str(array_api_compat.device(self.example))

    @property
    def is_on_host(self) -> bool:
        return _dlpack_device(self.example)[0] in HOST_MEMORY

    @property
    def cuda_ordinal(self) -> int | None:
        return cuda_ordinal_of(self.example)

    def __str__(self) -> str:
        return f"{self.name} on {self.device_name}"

    def copy_of(self, numbers: NDArray[Any]) -> Any:
        return self.xp.asarray(numbers, device=array_api_compat.device(self.example), copy=True)

    def view_of(self, shared: Any) -> Any:
        """Of what a backend shares. Memory that lies on another device is copied."""
        if not isinstance(shared, np.ndarray):
            return self.xp.from_dlpack(shared)
        if isinstance(self.example, np.ndarray):
            return shared
        is_in_reach = self.is_on_host and getattr(self.example.device, "id", 0) == 0  # JAX may have several
        return self.xp.from_dlpack(shared) if is_in_reach else self.copy_of(shared)

    def cast(self, array: Any, dtype: str) -> Any:
        if dtype_name(array) == dtype:
            return array
        # The array API has no names for narrow floats, but each library has its own.
        home = import_module(NAMESPACES[self.name]) if self.name in NAMESPACES else self.xp
        return self.xp.astype(array, getattr(home, dtype, dtype))
