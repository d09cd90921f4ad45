"""Whether the CUDA toolkit that pip installed suits the driver and the device."""

from importlib import import_module
from typing import NamedTuple

from antgpu.errors import InputError

Version = tuple[int, int]

INSTALL_HINT = (
    'in a clone of antgpu, run pip install ".[cuda13]" (or ".[cuda12]" if nvidia-smi shows CUDA 12)'
)
NEWER_DRIVER = "install a driver for which nvidia-smi shows CUDA 12 or newer"
# By the toolkit's major version. Newer devices than CUDA 12 knows of are left to the assembler to refuse.
OLDEST_DEVICE = {12: (5, 0), 13: (7, 5)}


class DeviceUnusable(InputError):
    """The `cuda` backend cannot run here.

    Attributes:
        cause: Why not.
        fix: What would mend it.
        is_absent: Whether there is simply no GPU, or none of the packages for one.
    """

    def __init__(self, cause: str, fix: str = "", is_absent: bool = False) -> None:
        super().__init__(f"{cause}: {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix
        self.is_absent = is_absent


class Versions(NamedTuple):
    """Of CUDA, except for the device, which has a compute capability."""

    assembler: Version
    cupy: Version
    driver: Version
    device: Version

    def __str__(self) -> str:
        return "assembler {}.{}, CuPy's runtime {}.{}, driver {}.{}, device sm_{}{}".format(
            *self.assembler, *self.cupy, *self.driver, *self.device
        )


def assembler_version() -> Version:
    major, minor = import_module("cuda.bindings.nvjitlink").version()
    return major, minor


def _reinstall(major: int, cupy: int) -> str:
    """PyTorch brings its own CUDA, and pip lets whichever came last replace the assembler."""
    removal = f"pip uninstall cupy-cuda{cupy}x, then " if cupy != major else ""
    return (
        f'in a clone of antgpu, run {removal}pip install ".[cuda{major}]"; '
        f"PyTorch, if you use it, must be a CUDA {major} or a CPU build"
    )


def older_assembler(assembler: Version, compiler: Version) -> DeviceUnusable | None:
    """The likely cause, if the assembler has refused a kernel."""
    if assembler >= compiler:
        return None
    major, minor = compiler
    package = "nvidia-nvjitlink-cu12" if major == 12 else "nvidia-nvjitlink"
    cause = "the assembler (nvJitLink {}.{}) is too old for the compiler (NVVM {}.{})".format(
        *assembler, *compiler
    )
    return DeviceUnusable(
        f"{cause}, as after installing PyTorch", f'run pip install "{package}>={major}.{minor},<{major + 1}"'
    )


def older_driver(cupy: Version, driver: Version) -> DeviceUnusable | None:
    """CuPy then sees no device at all. With no driver, its version is 0."""
    if not 0 < driver[0] < cupy[0]:
        return None
    fix = _reinstall(driver[0], cupy[0]) if driver[0] in OLDEST_DEVICE else NEWER_DRIVER
    return DeviceUnusable(f"CuPy is for CUDA {cupy[0]}, and the driver for {driver[0]}", fix)


def mismatch(versions: Versions) -> DeviceUnusable | None:
    """What keeps these parts from working together, if anything."""
    assembler = versions.assembler[0]
    architecture = "sm_{}{}".format(*versions.device)
    usable = [
        major
        for major, oldest in OLDEST_DEVICE.items()
        if major <= versions.driver[0] and versions.device >= oldest
    ]
    if versions.device < min(OLDEST_DEVICE.values()):
        return DeviceUnusable(f"the device ({architecture}) is too old for CUDA 12", "use the cpu backend")
    if not usable:
        return DeviceUnusable(f"the driver is for CUDA {versions.driver[0]}", NEWER_DRIVER)
    fix = _reinstall(versions.cupy[0] if versions.cupy[0] in usable else max(usable), versions.cupy[0])
    for part, major in ("the assembler", assembler), ("CuPy", versions.cupy[0]):
        if major > versions.driver[0]:
            return DeviceUnusable(f"{part} is for CUDA {major}, and the driver for {versions.driver[0]}", fix)
        if versions.device < OLDEST_DEVICE.get(major, (0, 0)):
            return DeviceUnusable(f"the device ({architecture}) is too old for {part} of CUDA {major}", fix)
    return None
