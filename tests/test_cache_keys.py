"""Compiled code is built again when anything that went into it has changed."""

import ast
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from antgpu.backends import Kernel, cache_keys, cubins, machine_code
from antgpu.backends.cuda import NEGATE
from antgpu.kernels.maths import SUBSTITUTES
from antgpu.kernels.primitives import in_caller, rarely_called

VALUES = np.zeros(1, np.float32)
BUILDERS = {
    machine_code: lambda kernel: machine_code._build(kernel, (VALUES,)),
    cubins: lambda kernel: cubins.build_cubin(kernel, (VALUES,), (9, 0)),
}
# The compilers import these only to word their errors, or to compile sooner.
WITHOUT_EFFECT = {"backends.compile_errors", "backends.toolkit", "collector"}


class LookedUp(Exception):
    pass


@pytest.fixture(params=BUILDERS, ids=["cpu", "cuda"])
def builder(request):
    return request.param


@pytest.fixture
def key_of(builder, monkeypatch):
    """The key under which the builder looks for a kernel in the cache."""

    def look_up(name, key, *_):
        raise LookedUp(key)

    def key_of(kernel=NEGATE):
        with pytest.raises(LookedUp) as raised:
            BUILDERS[builder](kernel)
        return raised.value.args[0]

    monkeypatch.setattr(builder, "cached", look_up)
    return key_of


def test_numbas_settings_count(key_of, monkeypatch, tmp_path):
    keys = [key_of()]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert key_of() == keys[0]
    for name in "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_OPT", "NUMBA_BOUNDSCHECK", "CUDA_HOME":
        monkeypatch.setenv(name, "changed")
        keys.append(key_of())
    monkeypatch.chdir(tmp_path)
    Path(".numba_config.yaml").write_text("opt: 1")
    assert len({*keys, key_of()}) == len(keys) + 1


def our_imports(module):
    for node in ast.walk(ast.parse(cache_keys.source_of(module))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("antgpu."):
            name = node.module.removeprefix("antgpu.")
            is_package = hasattr(import_module(node.module), "__path__")
            yield from [f"{name}.{it.name}" for it in node.names] if is_package else [name]


def test_the_compiler_and_all_that_it_imports_count(builder, key_of):
    compiler = "backends.cuda_compiler" if builder is cubins else "backends.host_compiler"
    modules = {compiler, "backends.signatures", *our_imports(compiler)} - WITHOUT_EFFECT
    assert {"backends.bind", "kernels.primitives"} < modules
    key = key_of()
    assert [module for module in modules if cache_keys.source_of(module) not in key] == []


def test_marks_and_substitutes_count(key_of):
    def kernel_with(mark):
        helper = mark(lambda value: -value)
        return Kernel(lambda thread, values: helper(values[thread]))

    kernels = [kernel_with(mark) for mark in (lambda helper: helper, in_caller, rarely_called)]
    kernels += replace(kernels[0], substitutes=SUBSTITUTES), replace(kernels[0], checked=True)
    assert len(set(map(key_of, kernels))) == len(kernels)
    assert key_of(kernel_with(in_caller)) == key_of(kernels[1])
