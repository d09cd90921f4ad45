"""The few parts of CuPy 14 that antgpu calls, with CuPy's checks and some stricter ones."""

import weakref
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from antgpu.backends.cubins import REPORT, Cubin
from antgpu.backends.toolkit import assembler_version

from . import ptx

FAULTS = {1: "illegal address", 2: "integer division by zero", 3: "trap", 4: "data race at"}
FIRST_ALLOCATION = 3  # after null, local memory and constant memory


class DeviceError(RuntimeError):
    pass


class Memory:
    def __init__(self, device, size):
        self.bytes = np.full(size, 0xA5, np.uint8)
        self.index = device.register(self.bytes)
        weakref.finalize(self, device.release, self.index)


class Array:
    """A contiguous device array. The host sees its items only through `get`."""

    def __init__(self, device, memory, items):
        self._device, self._memory, self._items = device, memory, items
        self.shape, self.dtype = items.shape, items.dtype
        offset = items.ctypes.data - memory.bytes.ctypes.data
        self.data = SimpleNamespace(ptr=(memory.index << ptx.OFFSET_BITS) + offset if items.size else 0)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __getitem__(self, part):
        assert isinstance(part, slice) and part.step is None and part.stop <= self._items.size
        return Array(self._device, self._memory, self._items[part])

    def view(self, dtype):
        return Array(self._device, self._memory, self._items.view(dtype))

    def reshape(self, shape):
        return Array(self._device, self._memory, self._items.reshape(shape))

    def ravel(self):
        return self.reshape(-1)

    def set(self, host):
        if not isinstance(host, np.ndarray) or host.dtype != self.dtype:
            raise TypeError("the arrays' types differ")
        if host.shape != self.shape:
            raise ValueError("Shape mismatch")
        self._items[:] = host
        self._device.counts.update(uploads=1, bytes_up=host.nbytes)

    def get(self):
        self._device.counts.update(downloads=1, bytes_down=self._items.nbytes)
        return self._items.copy()


class Borrowed:
    """Another library's array, as `from_dlpack` gives it."""

    def __init__(self, device, items):
        self._device, self._items = device, items

    def astype(self, dtype, order):
        assert order == "C"
        copy = self._device.empty(self._items.size, dtype).reshape(self._items.shape)
        copy._items[:] = self._items
        self._device.is_busy = True
        return copy


class Module:
    def __init__(self, device, path):
        if not isinstance(path, str):
            raise TypeError("Argument 'path' has incorrect type (expected str)")
        if device.driver // 1000 < assembler_version()[0]:
            raise DeviceError("CUDA_ERROR_INVALID_IMAGE")
        assert path.isascii()
        self._device, self._cubin = device, Path(path).read_bytes()
        assert self._cubin.startswith(b"\x7fELF")
        self._ptx = Cubin(Path(path).parent).ptx
        assert "for 'sm_{}{}'".format(*device.capability) in Path(path).with_name(REPORT).read_text()

    def get_function(self, name):
        if b"\0" + name.encode() + b"\0" not in self._cubin:
            raise DeviceError("CUDA_ERROR_NOT_FOUND")
        return self._launch

    def _words(self, arguments):
        declared = ptx.parameters(self._ptx)
        assert len(arguments) == len(declared)
        for value, (kind, bits) in zip(arguments, declared, strict=True):
            # CuPy would take a Python number, and pass 8 bytes whatever the kernel expects.
            assert isinstance(value, np.generic) and value.itemsize == int(bits) // 8
            assert kind == "b" or (kind == "f") == (value.dtype.kind == "f")
        return np.array([int.from_bytes(value.tobytes(), "little") for value in arguments], np.uint64)

    def _launch(self, grid, block, arguments):
        if not (isinstance(grid, tuple) and isinstance(block, tuple)):
            raise TypeError("grid and block must be tuples")
        (blocks,), (threads,), device = grid, block, self._device
        assert 0 < blocks < 2**31 and 0 < threads <= 1024
        words, table, fault = (
            self._words(arguments),
            np.array(device.table, np.uint64),
            np.zeros(2, np.uint64),
        )
        assert device.current == device.ordinal
        device.is_busy = True
        device.counts.update(launches=1)
        device.launches.append((blocks, threads))
        launch = ptx.load(self._ptx)
        launch(
            words.ctypes.data,
            blocks,
            threads,
            device.reverse,
            table.ctypes.data,
            len(table),
            fault.ctypes.data,
        )
        if fault[0]:
            raise DeviceError(f"{FAULTS[int(fault[0])]} {int(fault[1]):#x}")


class StandIn:
    """Takes the place of the `cupy` module.

    Attributes:
        ordinal: Of the only device that may be used.
        is_busy: Whether CuPy's stream has had work since the last synchronisation.
        other_stream: The work of another library, which is done only at the next one.
    """

    ndarray = Array

    def __init__(
        self, capability=(9, 0), multiprocessors=132, memory=2**30, reverse=False, driver=13000, runtime=13020
    ):
        """`runtime` is the version of CUDA that CuPy was built for."""
        self.capability, self.memory, self.reverse = capability, memory, reverse
        self.counts, self.launches = Counter(), []
        self.ordinal = self.current = 0
        self.is_busy = False
        self.other_stream = []
        self.table = [(0, 0)] * FIRST_ALLOCATION
        self.live_bytes = self.peak_bytes = self.pooled_bytes = 0
        properties = {
            "name": b"Stand-in",
            "major": capability[0],
            "minor": capability[1],
            "multiProcessorCount": multiprocessors,
            "maxThreadsPerMultiProcessor": 2048,
        }
        self.driver, self.runtime = driver, runtime
        calls = SimpleNamespace(
            getDeviceProperties=lambda device_id: properties,
            runtimeGetVersion=lambda: runtime,
            driverGetVersion=lambda: driver,
        )
        self.cuda = SimpleNamespace(Device=self._device, runtime=calls)
        self.__spec__ = SimpleNamespace()

    def _device(self, ordinal=None):
        if self.driver // 1000 < self.runtime // 1000:
            raise DeviceError("cudaErrorInsufficientDriver: CUDA driver version is insufficient")
        standin = self

        class Device:
            id = standin.current if ordinal is None else ordinal
            mem_info = property(lambda _: (standin.memory - standin.held_bytes, standin.memory))

            def synchronize(self):
                assert self.id == standin.ordinal
                standin.counts.update(synchronisations=1)
                standin.is_busy = False
                while standin.other_stream:
                    standin.other_stream.pop(0)()

            def __enter__(self):
                self._before, standin.current = standin.current, self.id

            def __exit__(self, *_):
                standin.current = self._before

        return Device()

    @property
    def held_bytes(self):
        """What other programs cannot have: freed memory stays in CuPy's pool."""
        return self.live_bytes + self.pooled_bytes

    def register(self, block):
        assert self.current == self.ordinal
        if self.live_bytes + block.size > self.memory:
            raise MemoryError("Out of memory on the device")
        self.table.append((block.ctypes.data, block.size))
        self.counts.update(allocations=1)
        self.live_bytes += block.size
        self.pooled_bytes = max(0, self.pooled_bytes - block.size)
        self.peak_bytes = max(self.peak_bytes, self.live_bytes)
        return len(self.table) - 1

    def release(self, index):
        """Later use of the address is a fault."""
        self.live_bytes -= self.table[index][1]
        self.pooled_bytes += self.table[index][1]
        self.table[index] = (0, 0)

    def get_default_memory_pool(self):
        def free_all_blocks():
            self.pooled_bytes = 0

        return SimpleNamespace(free_bytes=lambda: self.pooled_bytes, free_all_blocks=free_all_blocks)

    def empty(self, size, dtype):
        memory = Memory(self, size * np.dtype(dtype).itemsize)
        return Array(self, memory, memory.bytes.view(dtype))

    def zeros(self, size, dtype):
        array = self.empty(size, dtype)
        array._items[:] = 0
        return array

    def argsort(self, array):
        order = self.empty(array.shape[0], np.int64)
        order._items[:] = np.argsort(array._items, kind="stable")
        return order

    def from_dlpack(self, array):
        assert array.__dlpack_device__() == (2, self.ordinal)
        return Borrowed(self, array._items)

    def RawModule(self, *, path):
        return Module(self, path)
