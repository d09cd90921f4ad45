"""Searches of arrays that lie on a GPU: a library on the stand-in, and the real ones on a real device."""

import gc

import numpy as np
import pytest
from helpers import timeless
from standin import arrays

import antgpu
from antgpu import InputError, minimize
from antgpu.backends import open_backend
from antgpu.backends.cuda import CudaBackend
from antgpu.diagnostics.array_checks import array_on_a_gpu, searches_that_differ
from antgpu.engine.arrays import on_host

pytestmark = pytest.mark.slow


def bowl(x):
    return ((x - 0.25) ** 2).sum(axis=1)


def two_bowls(x):
    return np.column_stack([bowl(x), bowl(x + 0.5)])


def first_gene(x):
    return x[:, 0]


def on_device(function):
    return lambda batch: arrays.run(function, batch)


def both_ways(function, genes=6, space=(-1, 1), constraint=None, **options):
    options |= {"vectorized": True}
    x0 = np.full(genes, -0.5, np.float32)
    limit = constraint and on_device(constraint)
    return (
        minimize(on_device(function), space, x0=arrays.asarray(x0), constraints=limit, **options),
        minimize(function, space, x0=x0, constraints=constraint, **options),
    )


@pytest.mark.parametrize("reverse", [False, True])
def test_every_algorithm_has_the_bits_of_the_cpu(stand_in, reverse):
    stand_in(reverse=reverse)
    assert searches_that_differ(arrays.zeros(5)) == []


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "nes", "space": None},
        {"algorithm": "nes", "noisy": True},
        {"algorithm": "cmaes", "genes": 151},
        {"algorithm": "de", "constraint": first_gene},
    ],
    ids=["open", "noisy", "diagonal", "constrained"],
)
def test_a_whole_search_matches_the_cpu(stand_in, options):
    stand_in()
    on_cuda, on_cpu = both_ways(bowl, population=16, evaluations=480, **options)
    assert (on_cuda.backend, on_cpu.backend) == ("cuda", "cpu") and isinstance(on_cuda.x, arrays.Tensor)
    assert on_host(on_cuda.x).tolist() == on_cpu.x.tolist()
    assert timeless(on_cuda.history) == timeless(on_cpu.history)
    assert on_cuda.fun == on_cpu.fun  # under noise, of the rows that `repeat_row` wrote
    assert on_cuda.fun < on_cuda.history[0]["best"]


def test_a_library_whose_stream_is_not_waited_for_gives_rubbish(stand_in, monkeypatch):
    stand_in()
    monkeypatch.setattr(CudaBackend, "borrow", lambda self, it: self.copy_of(it._items.astype(np.float64)))
    on_cuda, _ = both_ways(bowl, algorithm="nes", population=16, evaluations=64)
    assert on_cuda.fun == 77


def traffic_of_a_generation(device, genes, function=bowl, **options):
    optimizer = antgpu.Optimizer((-1, 1), like=arrays.zeros(genes), **options)
    for generation in range(13):
        if generation == 3:
            before, peak = device.counts.copy(), device.peak_bytes
        batch = optimizer.ask()
        optimizer.tell(batch, arrays.run(function, batch))
    assert device.peak_bytes == peak
    moved = device.counts - before
    return (moved["bytes_up"] + moved["bytes_down"]) / 10


@pytest.mark.parametrize("algorithm", ["nes", "cmaes", "de", "ga", "nsga2"])
def test_only_a_few_numbers_cross_in_a_generation(stand_in, algorithm):
    options = {"function": two_bowls, "objectives": 2} if algorithm == "nsga2" else {}
    least = 520 if algorithm == "nsga2" else 16
    small, large = (
        traffic_of_a_generation(stand_in(), 160 * k, algorithm=algorithm, population=least * k, **options)
        for k in (1, 2)
    )
    assert small == large < 200


def test_the_strategy_for_many_genes_holds_little_but_the_population(stand_in):
    device = stand_in()
    genes, size = 2000, 200
    options = {"x0": arrays.zeros(genes), "vectorized": True, "population": size, "evaluations": 3 * size}
    minimize(on_device(bowl), **options)
    assert 1 < device.peak_bytes / (4 * genes * size) < 1.25


def test_memory_is_given_back_however_it_ends(stand_in):
    def stop(row):
        raise OSError("its traceback keeps the job")

    device = stand_in()
    options = {"x0": arrays.zeros(9), "vectorized": True, "algorithm": "nes", "evaluations": 200}
    assert minimize(on_device(bowl), **options).success
    assert device.peak_bytes and not device.held_bytes
    with pytest.raises(OSError, match="keeps the job") as _kept:
        minimize(on_device(bowl), callback=stop, **options)
    assert not device.held_bytes
    optimizer = antgpu.Optimizer(x0=arrays.zeros(9), algorithm="nes")
    optimizer.ask()
    del optimizer
    gc.collect()
    assert not device.held_bytes


def test_a_population_too_large_for_the_device_is_refused(stand_in):
    device = stand_in(memory=10**7)
    with pytest.raises(InputError, match=r"needs 40 MB .* cuda backend: use a smaller population"):
        minimize(on_device(bowl), x0=arrays.zeros(1000), vectorized=True, population=10_000)
    assert device.peak_bytes < 10**6


def test_the_kernels_run_on_the_device_of_the_arrays_and_leave_the_current_one(stand_in):
    device = stand_in()
    device.ordinal = 1
    on_cuda, on_cpu = both_ways(bowl, algorithm="nes", population=16, evaluations=64)
    assert on_cuda.fun == on_cpu.fun and device.current == 0


def test_a_device_that_cannot_be_used_gets_copies_and_a_note(stand_in, monkeypatch):
    stand_in()
    monkeypatch.setattr(arrays, "CUDA", 8)  # Metal
    with pytest.warns(UserWarning, match="runs on the CPU, and each batch is copied"):
        copied, on_cpu = both_ways(bowl, algorithm="nes", population=16, evaluations=64)
    assert (copied.backend, copied.fun) == ("cpu", on_cpu.fun)


def test_a_run_of_the_device_resumes_on_the_cpu(stand_in, tmp_path, no_pictures):
    stand_in()
    options = {"vectorized": True, "algorithm": "nes", "population": 16, "evaluations": 320}
    stop = {"out": tmp_path, "callback": lambda row: row["generation"] == 7}
    minimize(on_device(bowl), x0=arrays.zeros(6), **options, **stop)
    resumed = antgpu.resume(tmp_path, bowl, like=np.zeros(6, np.float32), force=True)
    assert resumed.backend == "cpu" and resumed.fun < 0.01


# On a real device


@pytest.fixture(params=["cupy", "torch", "jax"])
def like(request):
    pytest.importorskip(request.param)
    try:
        open_backend("cuda")
    except InputError as error:
        pytest.skip(str(error).partition(": ")[0])
    if (array := array_on_a_gpu(request.param)) is None:
        pytest.skip(f"this build of {request.param} has no CUDA")
    return array


@pytest.mark.gpu
def test_each_library_shares_its_arrays_on_a_device(like):
    assert searches_that_differ(like) == []
    result = minimize(bowl, x0=like, vectorized=True, evaluations=4000)
    assert result.backend == "cuda" and type(result.x) is type(like) and result.fun < 1e-6


@pytest.mark.gpu
@pytest.mark.parametrize("like", ["torch"], indirect=True)
def test_slow_work_on_a_side_stream_is_waited_for(like):
    import torch

    stream = torch.cuda.Stream()

    def late(batch):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            return batch.amax(dim=1)

    options = {"x0": like, "vectorized": True, "algorithm": "nes", "evaluations": 400}
    assert minimize(late, **options).fun == minimize(lambda batch: batch.amax(dim=1), **options).fun
