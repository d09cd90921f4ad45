"""What the engine asks of a backend."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu import progress
from antgpu.errors import InputError
from antgpu.kernels.search.tiles import CPU_TILE

DeviceArray = Any  # whatever a backend's kernels take; it has `shape` and `dtype`
WARP = 32
GANG = 16  # on the CPU: fills a 512-bit vector, and hides each colony's memory latency behind the others


@dataclass(frozen=True)
class Kernel:
    """A plain function of a thread index and arguments: arrays, NumPy scalars and tuples of those."""

    function: Callable[..., None]
    gangs: bool = False  # a thread uses `gang_size()` slots of scratch, not one
    cache: bool = True  # keep the compiled code on disk
    pauses: bool = True  # it keeps to its budget, which a user's function need not
    checked: bool = False  # an index out of range raises
    substitutes: tuple[tuple[Any, Any], ...] = ()  # library functions, each with our own to call instead
    switched_off: tuple[str, ...] = ()  # global constants to compile as False, so that their branches go

    @property
    def name(self) -> str:
        return "_without_".join([self.function.__name__, *map(str.lower, self.switched_off)])


class LaunchShape(NamedTuple):
    """How a kernel's threads are laid over a GPU. No shape changes a result.

    A warp waits for its slowest thread, so a few thousand colonies may run sooner in many thin warps.
    """

    lanes: int = WARP  # the threads of each warp that work
    block: int = WARP  # the threads of each block, idle ones included


FULL_WARPS = LaunchShape()


class Backend(ABC):
    """A place to keep arrays, and a way to loop a kernel over its threads."""

    name: str
    reason: str = ""  # why `auto` chose it
    cuda_ordinal: int | None = None  # of its device
    gang: int  # the value of `gang_size()` in its kernels
    longest_wait: float = math.inf  # seconds, after which a GPU's launch that cannot pause is a TimeoutError

    @abstractmethod
    def describe(self) -> str:
        """The hardware in use, for people."""

    @abstractmethod
    def free_bytes(self) -> int: ...

    @abstractmethod
    def most_workers(self, shape: LaunchShape = FULL_WARPS) -> int:
        """How many threads of a scoring kernel keep the hardware busy."""

    @abstractmethod
    def table_shape(self, slots: int, items: int, shape: LaunchShape = FULL_WARPS) -> tuple[int, ...]:
        """The shape of a scratch table that kernels index with `cell`."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    @abstractmethod
    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """An array that kernels may read but not write."""

    @abstractmethod
    def write(self, target: DeviceArray, rows: NDArray[Any]) -> None:
        """Overwrite the first rows of `target`."""

    @abstractmethod
    def read(self, source: DeviceArray, rows: int | None = None) -> NDArray[Any]:
        """A copy of the first `rows` rows, or all, once earlier launches have finished."""

    def copy_of(self, array: NDArray[Any]) -> DeviceArray:
        """One that kernels may write."""
        copy = self.empty(array.shape, array.dtype)
        self.write(copy, array)
        return copy

    def on_host(self, group: Any) -> AbstractContextManager[Any]:
        """A named tuple's arrays, for NumPy to change."""
        return self._through_copies(group)

    @contextmanager
    def _through_copies(self, group: Any) -> Iterator[Any]:
        copies = map_arrays(self.read, group)
        yield copies
        for array, copy in zip(leaves(group), leaves(copies), strict=True):
            self.write(array, copy)

    @abstractmethod
    def argsort(self, values: DeviceArray, count: int) -> DeviceArray:
        """The stable order, as int64, of the first `count` floats, none of them NaN."""

    @abstractmethod
    def compile(self, kernel: Kernel, *arguments: Any) -> None:
        """Get the kernel ready for arguments of these types."""

    @abstractmethod
    def launch(
        self,
        kernel: Kernel,
        threads: int,
        *arguments: Any,
        heavy: bool = False,
        shape: LaunchShape | None = None,
    ) -> None:
        """Run the kernel for each thread index. Only `heavy` threads are worth a core each."""

    def prepared(
        self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False
    ) -> Callable[[], None]:
        """A launch that is compiled, and can be repeated on the same arrays."""
        self.compile(kernel, *arguments)
        return partial(self.launch, kernel, threads, *arguments, heavy=heavy)

    def run(self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False) -> None:
        """Launch a kernel that may not be compiled yet."""
        self.compile(kernel, *arguments)
        self.launch(kernel, threads, *arguments, heavy=heavy)

    def tiles(self, items: int) -> int:
        """The threads for a loop that is shared out by `kernels.search.tiles`."""
        return math.ceil(items / CPU_TILE) if self.gang > 1 else items

    @abstractmethod
    def lend(self, shape: tuple[int, ...], dtype: DTypeLike, fill: Callable[[DeviceArray], None]) -> Any:
        """A new array that `fill` has written, for DLPack. Whoever takes it may change it, and keep it."""

    def borrow(self, array: Any) -> DeviceArray:
        """A float64 copy of another library's array on the same device, once that library has written it."""
        return self.copy_of(np.from_dlpack(array).astype(np.float64))

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Give back its threads and its memory. Its arrays must not be used again."""

    def launch_shapes(self, jobs: int) -> list[LaunchShape]:
        """Those that are worth timing for so many jobs, the likeliest first."""
        return [FULL_WARPS]

    def test_itself(self) -> None:  # noqa: B027
        """Raise if the hardware is there but cannot be used."""

    def require_memory(self, needed: int) -> int:
        """Refuse work that cannot fit, before any of it is allocated. Return the bytes free."""
        if needed > (free := self.free_bytes()):
            raise InputError(
                f"the run needs {needed / 1e6:,.0f} MB of memory, but {free / 1e6:,.0f} MB is free for the "
                f"{self.name} backend: use a smaller population, or a smaller problem"
            )
        return free


def announce_compiling() -> None:
    progress.note("Compiling the kernels; later runs reuse them.")


def map_arrays(function: Callable[[Any], Any], group: Any) -> Any:
    """A named tuple with `function` applied to each member that is not a scalar."""
    if isinstance(group, np.generic):
        return group
    if isinstance(group, tuple):
        members = [map_arrays(function, member) for member in group]
        return type(group)(*members) if hasattr(group, "_fields") else tuple(members)
    return function(group)


def leaves(group: Any) -> Iterator[Any]:
    """The members of nested tuples, in order."""
    if isinstance(group, tuple):
        for member in group:
            yield from leaves(member)
    else:
        yield group
