"""Kernels that are built around a user's function."""

from collections.abc import Callable
from typing import Any

from antgpu.backends.base import Kernel
from antgpu.backends.bind import fingerprint

_kernels: dict[str, Kernel] = {}  # by the hash of their code, so an edit is never missed


def users_kernel(function: Callable[..., None], **settings: Any) -> Kernel:
    """The same code gives the same kernel, so it is compiled once in a process."""
    key = fingerprint(function)
    # A kept kernel may yet be compiled for another backend, so its own globals must not have moved on.
    if key not in _kernels or fingerprint(_kernels[key].function) != key:
        _kernels[key] = Kernel(function, cache=False, pauses=False, **settings)
    return _kernels[key]


def written_function(name: str, source: str, scope: dict[str, Any]) -> Callable[..., Any]:
    """A function from its text, since the compilers need every argument of a call spelled out."""
    names = {"__name__": __name__, **scope}
    exec(compile(source, "<antgpu>", "exec"), names)
    return names[name]
