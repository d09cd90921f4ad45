"""What is installed, what the device is, and whether each kernel works on it."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import metadata
from importlib.util import find_spec
from typing import Literal, NamedTuple

from antgpu import __version__
from antgpu.backends import Backend, open_backend
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.toolkit import INSTALL_HINT, DeviceUnusable, mismatch
from antgpu.diagnostics.array_checks import array_on_a_gpu, installed_libraries, searches_that_differ
from antgpu.diagnostics.kernel_checks import Sample, compile_every_kernel, kernel_results

DEFAULT_CAPABILITY = (9, 0)  # compiled for when there is no device to ask
REQUIRED = ("numpy", "numba", "scipy", "networkx", "matplotlib", "pydantic")
EXTRAS = {
    "CuPy": (("cupy-cuda13x", "cupy-cuda12x", "cupy"), INSTALL_HINT),
    "numba-cuda": (("numba-cuda",), INSTALL_HINT),
    "Dask": (("distributed",), 'only for clusters: in a clone of antgpu, run pip install ".[cluster]"'),
    "Gymnasium": (
        ("gymnasium",),
        'only for train and play: in a clone of antgpu, run pip install ".[agents]"',
    ),
}
CUDA_COMPILERS = ("nvidia-nvvm", "nvidia-nvjitlink", "nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12")
REPORT_IT = "use the serial backend, and report this output as a bug"


class Finding(NamedTuple):
    subject: str
    status: Literal["ok", "missing", "failed"]
    detail: str
    fix: str = ""


def _installed(names: tuple[str, ...]) -> list[str]:
    return [f"{found.name} {found.version}" for name in names for found in metadata.distributions(name=name)]


def _packages() -> Iterator[Finding]:
    yield Finding("antgpu", "ok", f"{__version__} on Python {platform.python_version()}, {platform.system()}")
    yield Finding("libraries", "ok", ", ".join(_installed(REQUIRED)))
    for subject, (names, fix) in EXTRAS.items():
        found = list(dict.fromkeys(_installed(names)))
        if len(found) > 1:
            yield Finding(subject, "failed", " and ".join(found), f"pip uninstall them all, then {fix}")
        elif found:
            yield Finding(subject, "ok", found[0])
        else:
            yield Finding(subject, "missing", "not installed", fix)
    if compilers := _installed(CUDA_COMPILERS):
        yield Finding("CUDA compilers", "ok", ", ".join(compilers))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def _compilations(samples: Sequence[Sample], capability: tuple[int, int]) -> Iterator[Finding]:
    architecture = "sm_{}{}".format(*capability)
    try:
        cubins = compile_every_kernel(samples, capability)
    except DeviceUnusable as error:
        yield Finding(f"compiling for {architecture}", "failed", error.cause, error.fix)
        return
    except Exception as error:  # whatever the toolchain raises is the finding
        yield Finding(f"compiling for {architecture}", "failed", _first_line(error), INSTALL_HINT)
        return
    for name, cubin in cubins.items():
        detail = (
            f"compiles for {architecture}: {cubin.registers} registers, {cubin.spilled_bytes} bytes spilled"
        )
        yield Finding(f"kernel {name}", "ok", detail)


def _comparisons(samples: Sequence[Sample], backend: Backend, expected: dict[str, str]) -> Iterator[Finding]:
    try:
        results = kernel_results(samples, backend)
    except Exception as error:  # whatever the driver raises is the finding
        yield Finding(f"running on {backend.name}", "failed", _first_line(error), INSTALL_HINT)
        return
    for name, result in results.items():
        if result == expected[name]:
            yield Finding(f"kernel {name}", "ok", f"matches serial on {backend.name}")
        else:
            yield Finding(f"kernel {name}", "failed", f"differs from serial on {backend.name}", REPORT_IT)


def _toolkit(cuda: CudaBackend) -> Finding:
    try:
        versions = cuda.versions()
    except Exception as error:  # whatever the toolkit raises is the finding
        return Finding("toolkit", "failed", _first_line(error), INSTALL_HINT)
    if fault := mismatch(versions):
        return Finding("toolkit", "failed", f"{fault.cause} ({versions})", fault.fix)
    return Finding("toolkit", "ok", str(versions))


def _split_toolkit() -> Iterator[Finding]:
    """Seen from the packages alone, so that it shows on a machine with no GPU too."""
    cupy = [major for major in (12, 13) if _installed((f"cupy-cuda{major}x",))]
    bindings = [
        int(found.version.partition(".")[0]) for found in metadata.distributions(name="cuda-bindings")
    ]
    if len(cupy) == 1 and bindings and bindings[0] > cupy[0]:
        detail = (
            f"CuPy is for CUDA {cupy[0]}, but the assembler for {bindings[0]}, as after installing PyTorch"
        )
        fix = f'pip install ".[cuda{cupy[0]}]" again, with a CUDA {cupy[0]} or a CPU build of PyTorch'
        yield Finding("assembler", "failed", detail, fix)


def _array_library(name: str) -> Finding:
    subject = f"arrays of {name}"
    try:
        if (like := array_on_a_gpu(name)) is None:
            return Finding(subject, "missing", "this build has no CUDA device", f"install {name} for CUDA")
        differing = searches_that_differ(like)
    except Exception as error:  # whatever the library raises is the finding
        return Finding(subject, "failed", _first_line(error), f"update {name}, or report this as a bug")
    if differing:
        return Finding(
            subject, "failed", f"{', '.join(differing)} gave other results than on the CPU", REPORT_IT
        )
    return Finding(subject, "ok", "shared on the device, and every search matches the CPU's")


def check_up(samples: Sequence[Sample]) -> Iterator[Finding]:
    yield from _packages()
    yield from _split_toolkit()
    expected = kernel_results(samples, open_backend("serial"))
    with closing(open_backend("cpu")) as cpu:
        yield Finding("processor", "ok", cpu.describe())
        yield from _comparisons(samples, cpu, expected)
    try:
        cuda = CudaBackend()
        yield _toolkit(cuda)
        cuda.test_itself()
    except DeviceUnusable as error:
        yield Finding("device", "missing" if error.is_absent else "failed", error.cause, error.fix)
        if error.is_absent and find_spec("numba_cuda"):
            yield from _compilations(samples, DEFAULT_CAPABILITY)
        return
    with closing(cuda):
        yield Finding("device", "ok", f"{cuda.describe()}, {cuda.free_bytes() / 1e9:.1f} GB free")
        yield from _compilations(samples, cuda.device.capability)
        yield from _comparisons(samples, cuda, expected)
    yield from map(_array_library, installed_libraries())
