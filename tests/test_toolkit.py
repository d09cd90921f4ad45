"""Parts of CUDA whose versions do not suit each other."""

import json
import re

import numpy as np
import pytest

from antgpu.backends import DeviceUnusable, open_backend
from antgpu.backends.cubins import build_cubin
from antgpu.backends.cuda import NEGATE

CAPABILITY = (9, 0)
VALUES = np.zeros(1, np.float32)


@pytest.fixture
def compiler(cuda_compiler):
    from antgpu.backends import cuda_compiler

    return cuda_compiler


def from_a_newer_compiler(ptx):
    ptx = re.sub(r"^\.version .*", ".version 99.9", ptx, flags=re.MULTILINE)
    return re.sub(r"(release \d+)\.\d+", r"\1.99", ptx)


def with_an_unknown_instruction(ptx):
    return ptx.replace("ret;", "leap;")


def test_an_assembler_takes_the_code_of_a_newer_compiler(compiler):
    cubin = build_cubin(NEGATE, (VALUES,), CAPABILITY)
    code, _ = compiler.assemble(from_a_newer_compiler(cubin.ptx).encode(), CAPABILITY)
    assert code == cubin.path.read_bytes()


@pytest.fixture
def compile_to(compiler, monkeypatch, tmp_path):
    """Makes the compiler's PTX pass through a function, into an empty cache."""
    ptx = build_cubin(NEGATE, (VALUES,), CAPABILITY).ptx
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    # This folder is searched too, and keeps what earlier tests copied from a cache whose path is not ASCII.
    monkeypatch.setattr("antgpu.backends.cache.passing_folder", lambda: tmp_path)
    return lambda change: monkeypatch.setattr(compiler, "compile_ptx", lambda *_: change(ptx))


@pytest.fixture
def doctor(cli, monkeypatch):
    """Gives the exit status, and the checks that failed."""
    monkeypatch.setattr("antgpu.diagnostics.checkup.kernel_results", lambda *_: {})

    def run():
        done = cli("doctor", "--json")
        return done.returncode, [it for it in json.loads(done.stdout)["checks"] if it["status"] == "failed"]

    return run


@pytest.mark.parametrize("driver", [13000, 0], ids=["with a GPU", "without"])
def test_doctor_names_an_assembler_that_is_too_old_for_the_code(stand_in, compile_to, doctor, driver):
    stand_in(driver=driver)
    compile_to(lambda ptx: with_an_unknown_instruction(from_a_newer_compiler(ptx)))
    status, (check,) = doctor()
    assert status == 1
    assert re.match(r"the assembler \(nvJitLink 13\.\d+\) is too old for .*NVVM 13\.99", check["detail"])
    assert check["fix"] == 'run pip install "nvidia-nvjitlink>=13.99,<14"'


def test_no_fault_of_the_compiler_is_blamed_on_a_busy_gpu(stand_in, compile_to):
    stand_in()
    compile_to(with_an_unknown_instruction)
    reason = open_backend("auto").reason
    assert (
        reason.startswith("the CUDA compiler does not work (the assembler refused") and "busy" not in reason
    )


@pytest.mark.parametrize(
    ("driver", "fix"),
    [(12040, r'uninstall cupy-cuda13x, then .*"\.\[cuda12\]"'), (11080, "install a driver")],
)
def test_an_old_driver_is_not_taken_for_a_missing_device(stand_in, doctor, driver, fix):
    stand_in(driver=driver)
    cause = f"CuPy is for CUDA 13, and the driver for {driver // 1000}"
    with pytest.raises(DeviceUnusable, match=f"{cause}: .*{fix}"):
        open_backend("cuda")
    status, (check,) = doctor()
    assert (status, check["detail"]) == (1, cause)
