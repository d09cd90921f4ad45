"""`python -m tests.compile_kernels cpu|cuda`: fill the cache with what the tests will need."""

import sys

import antgpu
from antgpu.backends import open_backend
from antgpu.commands import all_samples
from antgpu.diagnostics.checkup import DEFAULT_CAPABILITY
from antgpu.diagnostics.kernel_checks import compile_every_kernel, kernel_results
from antgpu.runs.scenario import BUNDLED

if sys.argv[1] == "cuda":
    compile_every_kernel(all_samples(), DEFAULT_CAPABILITY)
else:
    kernel_results(all_samples(), open_backend("serial"))
    # The further rules have a kernel for the CPU alone.
    antgpu.dispatch(BUNDLED / "wholesaler/wholesaler.toml", generations=1)
