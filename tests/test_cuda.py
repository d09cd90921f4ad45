"""The GPU path: its compiled code, and the real backend on a stand-in or a device."""

import json
import pkgutil
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pytest
from helpers import (
    QUICK_FLAGS,
    Hikers,
    assert_matches_serial,
    genome,
    graph_of,
    quick,
    runs_of,
    start_run,
    timeless,
)
from standin.cupy import DeviceError
from standin.ptx import to_c

import antgpu
from antgpu.backends import Kernel, open_backend
from antgpu.backends.cubins import build_cubin
from antgpu.backends.cuda import NEGATE
from antgpu.commands import all_samples
from antgpu.diagnostics.kernel_checks import compile_every_kernel, kernel_results
from antgpu.engine.cluster import _WorkerProblem
from antgpu.kernels.shortest_paths import Frontier, Roads
from antgpu.places.shortest_paths import MEASURE_ROW

TOUR_KERNELS = {
    "advance_colonies",
    "run_classic",
    "search_routes_without_further_rules",
}  # these use float64, and may spill
ARCHITECTURES = [(7, 5), (9, 0), (12, 0)]
# A float add, sub or mul with no rounding mode is one that the assembler may fuse.
FUSED_OR_FUSABLE = re.compile(r"\b(fma|mad)(\.\w+)*\.f(32|64)|\b(add|sub|mul)(\.ftz)?\.f(32|64)")
INEXACT = re.compile(r"\.(approx|full|ftz)\b")
BYTE_ACCESS = re.compile(r"\b(?:ld|st)(?:\.\w+)*\.[usb]8\b")
MOST_BYTE_ACCESSES = 40  # in a kernel that has an array of bytes. A single unaligned record took 80


def outcome(result):
    return result.digest, result.champion, result.baselines, timeless(result.history), result.routes


@pytest.mark.parametrize("capability", ARCHITECTURES)
@pytest.mark.slow
def test_every_kernel_compiles_to_exact_float32_without_spills(cuda_compiler, capability):
    cubins = compile_every_kernel(all_samples(), capability)
    engine = {"create", "breed", "tally", "summarise"}
    assert set(cubins) == {"forage", "harvest", "score_function", "train_cartpole", *engine, *TOUR_KERNELS}
    for name, cubin in cubins.items():
        assert cubin.path.read_bytes().startswith(b"\x7fELF"), name
        if name not in TOUR_KERNELS:
            assert cubin.spilled_bytes == cubin.stack_bytes == 0, name
            assert ".f64" not in cubin.ptx or name == "score_function", name  # which keeps a float64 value
        assert not FUSED_OR_FUSABLE.search(cubin.ptx), name
        assert not INEXACT.search(cubin.ptx), name


def test_every_record_type_is_aligned():
    modules = pkgutil.walk_packages(antgpu.kernels.__path__, "antgpu.kernels.")
    records = {
        f"{module.name}.{name}": value
        for module in modules
        for name, value in vars(import_module(module.name)).items()
        if isinstance(value, np.dtype) and value.names
    }
    assert "antgpu.kernels.dispatch.tables.NODE" in records
    assert [name for name, record in records.items() if not record.isalignedstruct] == []


@pytest.mark.slow
def test_no_kernel_reads_its_records_a_byte_at_a_time(cuda_compiler):
    for name, cubin in compile_every_kernel(all_samples(), ARCHITECTURES[0]).items():
        has_bytes = "int8" in cubin.entry  # a mangled name lists the arguments' types
        assert len(BYTE_ACCESS.findall(cubin.ptx)) <= MOST_BYTE_ACCESSES * has_bytes, name


def count_up(thread, records):
    records[thread].count += 1


@pytest.mark.parametrize("align", [False, True])
def test_the_check_for_bytes_finds_an_unaligned_record(cuda_compiler, align):
    records = np.zeros(1, np.dtype([("count", np.int64)], align=align))
    cubin = build_cubin(Kernel(count_up, cache=False), (records,), ARCHITECTURES[0])
    assert bool(BYTE_ACCESS.search(cubin.ptx)) != align


@pytest.mark.parametrize("line", ["fma.rn.f32 a, b, c, d;", "mul.f32 a, b, c;", "sub.f32 a, b, c;"])
def test_the_fusion_check_can_fail(line):
    assert FUSED_OR_FUSABLE.search(line)


@pytest.mark.parametrize("cuda", [pytest.param("device", marks=pytest.mark.gpu)], indirect=True)
def test_each_kernel_matches_serial_on_a_device(cuda):
    assert kernel_results(all_samples(), open_backend("cuda")) == kernel_results(
        all_samples(), open_backend("serial")
    )


@pytest.mark.slow
def test_every_architecture_gets_the_same_ptx(cuda_compiler):
    first, *others = (compile_every_kernel(all_samples(), capability) for capability in ARCHITECTURES)
    for name, cubin in first.items():
        assert all(other[name].ptx == cubin.ptx for other in others)
        assert len({each[name].path.read_bytes() for each in (first, *others)}) == len(ARCHITECTURES)


@pytest.mark.slow
def test_each_kernel_matches_serial_with_threads_in_reverse_order(stand_in):
    stand_in(reverse=True)
    assert kernel_results(all_samples(), open_backend("cuda")) == kernel_results(
        all_samples(), open_backend("serial")
    )


@pytest.mark.parametrize("rules", [{}, {"dead_end": "backtrack", "objective": "coverage", "trials": 2}])
def test_a_whole_run_matches_serial(cuda, rules):
    on_cuda = quick(backend="cuda", colonies=101, mutation=0.1, **rules)
    assert on_cuda.backend == "cuda"
    assert outcome(on_cuda) == outcome(quick(backend="serial", colonies=101, mutation=0.1, **rules))


def test_a_problem_with_state_matches_serial(cuda):
    assert outcome(quick(Hikers(), backend="cuda")) == outcome(quick(Hikers(), backend="serial"))


def test_a_hub_matches_serial(cuda):
    hub = antgpu.Foraging(
        graph_of(
            [(0, leaf, 1 + leaf % 7) for leaf in range(1, 300)]
            + [(leaf, leaf + 1, 1) for leaf in range(1, 299)]
        ),
        150,
        [5, 299],
        ants=3,
    )
    genes = genome(1, 1, 0.2, 0.2, 1)
    assert runs_of(hub, genes, 40, "cuda").work.tolist() == runs_of(hub, genes, 40).work.tolist()


@pytest.mark.parametrize("reverse", [False, True])
def test_more_colonies_than_slots_and_a_tiny_budget(stand_in, monkeypatch, reverse):
    """Threads take turns every few steps, as they would on a device."""
    problem = antgpu.Foraging.random(nodes=400, ants=5, dead_end="backtrack")
    expected = start_run(problem, colonies=200)
    monkeypatch.setattr("antgpu.engine.scorer.adapted_budget", lambda budget, *_: budget)
    monkeypatch.setattr(problem, "first_budget", 150)
    device = stand_in(memory=1_500_000, reverse=reverse)
    run = start_run(problem, "cuda", colonies=200)
    for _ in range(3):
        run.advance()
        expected.advance()
    assert run.snapshot().digest == expected.snapshot().digest
    assert device.launches[1] == (64, 32)  # 64 slots for 204 rows
    assert device.counts["launches"] > 100


def test_only_statistics_cross_and_memory_stays_flat(stand_in, monkeypatch):
    monkeypatch.setattr(antgpu.Foraging, "first_budget", 10**9)
    traffic = {}
    for colonies in 200, 3000:
        device = stand_in()
        run = start_run(antgpu.Foraging.random(ants=5), "cuda", colonies=colonies)
        assert device.counts["uploads"] == 8  # the graph's six arrays, and the gene ranges twice
        run.advance()
        peak, before = device.peak_bytes, device.counts.copy()
        for _ in range(5):
            run.advance()
        assert device.peak_bytes == peak
        traffic[colonies] = {name: count / 5 for name, count in (device.counts - before).items()}
    assert traffic[200] == traffic[3000]
    assert traffic[3000] == {
        "launches": 4,
        "allocations": 1,  # argsort's result, which takes the place of the last one
        "downloads": 2,
        "bytes_down": 2208,
    }


def test_3000_colonies_reach_most_multiprocessors(stand_in):
    device = stand_in()
    start_run(antgpu.Foraging.random(ants=1), "cuda", colonies=3000).advance()
    assert device.launches[1] == (762, 32)  # four colonies to a warp


def test_a_run_too_large_for_the_device_is_refused_before_allocating(stand_in):
    device = stand_in(memory=10**7)
    with pytest.raises(
        antgpu.InputError, match=r"needs .* MB of memory, but 10 MB is free for the cuda backend"
    ):
        quick(backend="cuda", colonies=10**6)
    assert not device.counts


def test_a_run_gives_all_its_memory_back_however_it_ends(stand_in):
    def stop(row):
        raise OSError("its traceback keeps the job")

    device = stand_in()
    assert quick(backend="cuda").routes
    assert device.peak_bytes and not device.held_bytes
    with pytest.raises(OSError, match="keeps the job") as _kept:
        quick(backend="cuda", callback=stop)
    assert not device.held_bytes


def test_auto_takes_a_device(stand_in):
    stand_in()
    assert open_backend("auto").name == "cuda"


def busy(*_, **__):
    raise DeviceError("cudaErrorDevicesUnavailable: all CUDA-capable devices are busy")


@pytest.mark.parametrize(
    ("device", "reason"),
    [
        ({"capability": (6, 1)}, r"the device \(sm_61\) is too old for the assembler of CUDA 13: .*cuda12"),
        ({"driver": 12040}, "CuPy is for CUDA 13, and the driver for 12: .*cuda12"),
        (
            {"driver": 12040, "runtime": 12090},
            "the assembler is for CUDA 13, and the driver for 12: .*cuda12",
        ),
        ({"memory": 0}, r"the GPU cannot be used \(Out of memory"),
        ({"memory": 3000}, "the GPU has 0 MB free"),
        ({}, "cudaErrorDevicesUnavailable"),
    ],
)
@pytest.mark.slow
def test_auto_says_why_it_passes_over_a_device_that_cannot_be_used(
    cli, stand_in, monkeypatch, device, reason
):
    monkeypatch.setattr("antgpu.backends.start_time.GUESSED_SECONDS", 0)
    cupy = stand_in(**device)
    if not device:
        cupy.empty = cupy.zeros = busy
    done = cli("evolve", *QUICK_FLAGS, "--backend", "auto")
    assert done.returncode == 0 and re.search(f"Backend: cpu .*{reason}", done.stderr)
    assert cli("evolve", *QUICK_FLAGS, "--backend", "cuda").returncode == 2


def test_doctor_compares_toolkit_driver_and_device(cli, stand_in, monkeypatch):
    monkeypatch.setattr("antgpu.diagnostics.checkup.kernel_results", lambda *_: {})
    stand_in(driver=12040, runtime=12090)
    done = cli("doctor")
    assert done.returncode == 1
    assert re.search(r'failed +toolkit .*driver 12\.4, device sm_90.*\n +Fix: .*"\.\[cuda12\]"', done.stdout)


def test_a_workers_threads_share_one_scratch_on_the_device(stand_in):
    problem = antgpu.Foraging.random(nodes=60)
    shard = np.tile(genome(1, 1), (40, 1)), np.arange(40), np.uint64(7), 1
    peaks = []
    for threads in 1, 4:
        device = stand_in()
        worker = _WorkerProblem(problem, "cuda")
        together = threading.Barrier(threads)

        def score(_, worker=worker, together=together):
            together.wait()
            return worker.score(*shard).work.tolist()

        with ThreadPoolExecutor(threads) as pool:
            assert (
                list(pool.map(score, range(threads)))
                == [runs_of(problem, genome(1, 1), 40).work.tolist()] * threads
            )
        peaks.append(device.peak_bytes)
    assert peaks[0] == peaks[1]


def test_the_command_gives_3000_colonies_one_digest_on_the_cpu_and_on_cuda(cli, cuda):
    flags = "--colonies", 3000, "--ants", 5, "--generations", 2, "--final-trials", 20, "--json"
    on_cpu, on_cuda = (json.loads(cli("evolve", *flags, "--backend", it).stdout) for it in ("cpu", "cuda"))
    assert on_cuda["backend"] == "cuda" and on_cuda["digest"] == on_cpu["digest"]


def test_a_cache_path_need_not_be_ascii(stand_in, monkeypatch, tmp_path):
    stand_in()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "Zoë 数据"))
    assert open_backend("auto").name == "cuda"
    assert list(tmp_path.glob("Zoë 数据/antgpu/*/kernel.cubin"))


def test_cuda_without_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(antgpu.InputError, match=r'needs CuPy.*pip install ".\[cuda13\]"'):
        quick(backend="cuda")
    assert open_backend("auto").name == "cpu"


def test_cuda_without_a_device_says_so(stand_in):
    stand_in(driver=0)
    with pytest.raises(antgpu.InputError, match=r"no CUDA device.*nvidia-smi"):
        quick(backend="cuda")


def copy_items(thread, source, target):
    target[thread] = source[thread]


def test_the_stand_in_poisons_new_memory_and_checks_addresses(stand_in):
    stand_in()
    backend, kernel = open_backend("cuda"), Kernel(copy_items, cache=False)
    source, target = backend.empty((8,), np.uint32), backend.zeros((9,), np.uint32)
    backend.compile(kernel, source, target)
    backend.launch(kernel, 8, source, target)
    assert backend.read(target).tolist() == [0xA5A5A5A5] * 8 + [0]
    with pytest.raises(DeviceError, match="illegal address"):
        backend.launch(kernel, 9, source, target)
    with pytest.raises(AssertionError):
        backend.launch(kernel, 8, source, target, 1.5)


def refuse_the_third(thread, values):
    if thread == 2:
        raise ValueError("the third")
    values[thread] = 1


def test_an_exception_that_nothing_catches_fails_the_launch(stand_in):
    stand_in()
    backend, kernel = open_backend("cuda"), Kernel(refuse_the_third, cache=False)
    values = backend.zeros((3,), np.int64)
    backend.compile(kernel, values)
    backend.launch(kernel, 2, values)
    with pytest.raises(DeviceError, match="trap"):
        backend.launch(kernel, 3, values)


def copy_from_neighbour(thread, values):
    values[thread] = values[thread + 1]


def add_to_first(thread, values):
    values[0] += 1


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("function", [copy_from_neighbour, add_to_first])
def test_the_stand_in_detects_races(stand_in, function, reverse):
    stand_in(reverse=reverse)
    backend, kernel = open_backend("cuda"), Kernel(function, cache=False)
    values = backend.zeros((9,), np.int64)
    backend.compile(kernel, values)
    backend.launch(kernel, 1, values)
    with pytest.raises(DeviceError, match="data race"):
        backend.launch(kernel, 2, values)


def test_the_stand_in_refuses_what_it_cannot_run_exactly():
    with pytest.raises(NotImplementedError, match="ex2"):
        to_c(".entry k() { ex2.approx.f32 %f1, %f2; }")


def test_a_street_network_has_one_digest_on_every_backend(cuda, data):
    problem = antgpu.Foraging(antgpu.read_graph(data / "graphs/piedmont.graphml"))
    digests = {
        quick(problem, backend=backend, final_trials=2).digest for backend in ("serial", "cpu", "cuda")
    }
    assert len(digests) == 1


def test_the_self_test_kernel_matches_serial(cuda):
    assert_matches_serial(NEGATE, 5, np.array([1.5, -3, 0, 1e-42, np.inf], np.float32))


def test_the_routing_kernel_matches_serial(cuda):
    nodes, arcs_per_node, stops = 50, 3, 7
    arcs = nodes * arcs_per_node
    rng = np.random.default_rng(0)
    roads = Roads(
        first_arc=np.arange(0, arcs + 1, arcs_per_node, dtype=np.int32),
        head=rng.integers(nodes - 1, size=arcs, dtype=np.int32),  # no way leads to the last node
        length=rng.random(arcs),
        stops=np.arange(nodes - stops, nodes, dtype=np.int32),
    )
    frontier = Frontier(
        reached=np.zeros((stops, nodes)),
        heap_lengths=np.zeros((stops, arcs + 1)),
        heap_nodes=np.zeros((stops, arcs + 1), np.int32),
    )
    assert_matches_serial(MEASURE_ROW, stops, np.int64(0), roads, frontier, np.zeros((stops, stops)))
