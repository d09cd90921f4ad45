"""On a first run, another process compiles the engine's small kernels beside the problem's."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from antgpu.backends.cache import lasting_folder, passing_folder
from antgpu.backends.host import HostBackend, available_cores
from antgpu.engine.problem import Gene
from antgpu.engine.scorer import blank_batch
from antgpu.engine.statistics import Summariser
from antgpu.optimizers.genetic import BREED, compile_breeding


def _compile_small_kernels() -> None:
    backend = HostBackend("serial", 1)
    batch = blank_batch(backend, rows=1, genes=1)
    summariser = Summariser(backend, [Gene("any", 0, 1)], size=1)
    summariser.compile(batch)
    compile_breeding(backend, summariser.ranges, batch)


@contextmanager
def warming_up(backend: str = "cpu") -> Iterator[None]:
    """If the other process fails, this one compiles them when it needs them, and says what is wrong."""
    cache = lasting_folder()
    is_needless = backend == "cuda" or any(cache.glob(f"{BREED.name}-*"))
    if is_needless or available_cores() == 1 or cache == passing_folder():
        yield
        return
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdin=silent, stdout=silent, stderr=silent
    ) as other:
        try:
            yield
        except BaseException:
            other.kill()
            raise


if __name__ == "__main__":
    import_module("matplotlib.font_manager")  # which lists the system's fonts, once
    _compile_small_kernels()
