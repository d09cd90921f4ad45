"""Users' own problems."""

import math
import re
import sys
import types
import warnings
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy.integrate
import scipy.special
from helpers import quick

import antgpu
from antgpu import Custom, InputError, portable
from antgpu.backends import Kernel, open_backend
from antgpu.io.archive import read_archive

RANGE = {"x": (-4, 4)}
TARGET = 1.0
WEIGHTS = {"a": 1.0}
toolbox = types.ModuleType("toolbox")
exec("def square(x):\n    return x * x", vars(toolbox))


def distance(x):
    return abs(x - TARGET)


def through_a_helper(genes):
    return distance(genes.x)


@numba.njit
def halved(x):
    return x / 2


def champion_of(fitness, **options):
    return quick(Custom(fitness, RANGE), **{"colonies": 400, **options}).champion.genes["x"]


def test_the_docs_example_runs_alike_on_every_backend(cuda, capsys):
    page = (Path(__file__).parents[1] / "docs" / "guides" / "custom-problems.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(example.splitlines()) < 25
    exec(example, scope := {"__name__": "example"})
    assert scope["result"].champion.genes == pytest.approx({"height": 2, "decay": 0.7}, abs=0.05)
    assert "height" in capsys.readouterr().out
    assert (
        len({quick(scope["problem"], backend=backend).digest for backend in ("serial", "cpu", "cuda")}) == 1
    )


def test_helpers_closures_modules_and_jitted_functions(cuda):
    offsets = np.array([0.5, 1.5], np.float32)

    def shifted(x):
        return x - offsets[1]

    def fitness(genes):
        return toolbox.square(halved(shifted(genes.x))) + 0 * distance(genes[0])

    assert champion_of(fitness) == pytest.approx(1.5, abs=0.05)
    assert champion_of(fitness, backend="cuda") == champion_of(fitness)


def test_an_edit_is_never_stale(monkeypatch):
    problem = Custom(through_a_helper, RANGE)
    assert quick(problem, colonies=400).champion.genes["x"] == pytest.approx(1, abs=0.05)
    monkeypatch.setattr(sys.modules[__name__], "TARGET", -2.0)
    assert quick(problem, colonies=400).champion.genes["x"] == pytest.approx(-2, abs=0.05)
    monkeypatch.setattr(sys.modules[__name__], "distance", lambda x: abs(x - 3))
    assert quick(problem, colonies=400).champion.genes["x"] == pytest.approx(3, abs=0.05)


def test_helpers_of_one_name_and_ufuncs_are_told_apart():
    def bowl_at(centre):
        return lambda x: abs(x - centre)

    def beside_both(chosen):
        return lambda genes: 0 * (left(0) + right(0)) + chosen(genes.x)

    left, right = bowl_at(1), bowl_at(3)
    for chosen, centre in (left, 1), (right, 3):
        assert champion_of(beside_both(chosen)) == pytest.approx(centre, abs=0.05)
        assert champion_of(beside_both(numba.vectorize(chosen))) == pytest.approx(centre, abs=0.05)


@numba.njit("int64(float64)")
def truncated(x):
    return x


def x(genes, power=2, data=None):
    return truncated(genes.x / 9) + data.base**power


def test_declared_types_defaults_and_a_function_named_like_a_gene(cuda):
    assert set(quick(Custom(x, RANGE, data={"base": 3})).history["best"]) == {9}
    problem = Custom(lambda genes, power=2, data=None: data.base * power, RANGE, data={"base": 3})
    assert quick(problem, backend="cuda").champion.fitness == 6


@pytest.mark.slow
def test_a_report_keeps_different_functions_apart(cli):
    quick(Custom(lambda genes: genes.x, RANGE), out="a")
    quick(Custom(lambda genes: genes.x + 100, RANGE), out="b", seed=1)
    cli("report", "a", "b", "--out", "both")
    assert "2 runs in 2 groups" in Path("both/report.html").read_text()


def test_scratch_is_zero_at_each_call_and_data_of_any_shape_arrives(cuda):
    def fitness(genes, scratch, data):
        scratch.counts[2] += data.table[1, 2] * data.scale
        return scratch.counts.sum() + scratch.counts.size

    problem = Custom(
        fitness,
        RANGE,
        data={"table": np.arange(6).reshape(3, 2).T, "scale": 2},
        scratch={"counts": (3, np.int64)},
    )
    assert set(quick(problem).history["q75"]) == {13}


def test_nan_never_wins(tmp_path):
    problem = Custom(lambda genes: math.nan if genes.x < 3 else genes.x, RANGE)
    result = quick(problem, colonies=400, out=tmp_path)
    assert 3 <= result.champion.fitness < 3.05
    assert result.history["median"][0] == np.inf and 3 < result.history["mean"][0] < 4
    with pytest.raises(InputError, match="every leader's fitness was NaN"):
        quick(Custom(lambda genes: math.nan, RANGE))


@pytest.mark.slow
def test_a_noisy_function_is_raced_recorded_resumed_and_reported(cli):
    def fitness(genes, rng):
        return abs(genes.x) + portable.normal(rng)

    problem = Custom(fitness, RANGE, baselines={"edge": {"x": 4}})
    quick(problem, out="run", record="all", final_trials=4000)
    assert "antgpu.resume(folder, problem)" in cli("resume", "run").stderr
    result = antgpu.resume("run", problem, generations=8)
    assert result.digest == quick(problem, generations=8).digest
    assert result.baselines["edge"].fitness == pytest.approx(4, abs=0.06)
    assert result.champion.fitness < 0.2 and result.history["best"][-1] < -0.5
    assert np.load("run/population.npy")["x"].shape == (480,)
    assert cli("report", "run").returncode == 0
    reworded = Custom(lambda genes, rng: portable.normal(rng) + abs(genes.x), RANGE)
    assert antgpu.resume("run", reworded).digest == result.digest
    other = Custom(lambda genes, rng: 7 + portable.uniform(rng), RANGE)
    with pytest.raises(InputError, match=r"another fitness function.*force=True"):
        antgpu.resume("run", other)
    assert antgpu.resume("run", other, force=True).champion.fitness > 7
    with pytest.raises(InputError, match="another problem"):
        antgpu.resume("run", Custom(fitness, {"x": (0, 1)}))


def test_the_gene_that_matters_is_found(tmp_path):
    quick(Custom(lambda genes: abs(genes.y), {"x": (0, 1), "y": (-1, 1)}), colonies=2000, out=tmp_path)
    assert read_archive(tmp_path / "checkpoint.npz").values["importance"] == pytest.approx((0, 1), abs=0.03)


def writes_to_data(genes, data):
    data.values[0] = genes.x
    return 0


def allocates(genes):
    return np.zeros(3)[0]


def misspells(genes):
    return genes.y


def opens_a_file(genes):
    return len(open("file").read())  # noqa: PTH123


def recurses(genes):
    return recurses(genes)


def catches(genes):
    try:
        return 1 / genes.x
    except ZeroDivisionError:
        return 0


def forgets_to_return(genes):
    genes.x + 1


@pytest.mark.parametrize(
    ("fitness", "message"),
    [
        (writes_to_data, "read-only"),
        (allocates, "cannot compile"),
        (misspells, r"test_custom.py, line \d+: cannot compile `return genes.y`.*'y'"),
        (opens_a_file, "'open'"),
        (lambda genes: genes["x"], "write genes.name"),
        (lambda genes, rng: rng.normal(), r"portable.normal\(rng\)"),
        (lambda genes: np.random.normal(), "ignore the seed"),
        (lambda genes, helper=distance: helper(genes.y), "cannot compile"),
        (recurses, "calls itself"),
        (forgets_to_return, "must return a number"),
        (lambda genes: (genes.x, 1.0), "must return a number"),
        (catches, "cannot catch exceptions"),
        (lambda genes: WEIGHTS["a"], "'WEIGHTS' is a dict.*`data`"),
        (lambda genes: scipy.special.erf(genes.x), r"numba cannot compile scipy\.special\.erf"),
        (lambda genes: scipy.integrate.quad(math.sin, 0, genes.x)[0], r"quad\(\) is from scipy"),
        (lambda genes, data: ((data.values - genes.x) ** 2).sum(), "arithmetic on whole arrays"),
        (lambda genes, data: data.values[genes.x], "an index must be an integer"),
        (lambda genes: np.sum(genes * genes), "named tuple, not an array"),
        (lambda genes: math.sin(genes.x, 2), r"the call sin\(float32, "),
    ],
)
def test_what_cannot_compile_gets_one_readable_line(fitness, message):
    with pytest.raises(InputError, match=message) as raised:
        quick(Custom(fitness, RANGE, data={"values": [1.0]}))
    assert "\n" not in str(raised.value) and len(str(raised.value)) < 400


def test_what_only_cuda_cannot_compile_is_named_too(stand_in):
    stand_in()
    with pytest.raises(InputError, match="for CUDA: it calls a NumPy function"):
        quick(
            Custom(lambda genes, data: np.dot(data.values, data.values), RANGE, data={"values": [1.0]}),
            backend="cuda",
        )


def test_a_function_may_print(capfd):
    quick(Custom(lambda genes: print("called") or 0.0, RANGE), colonies=2, generations=1)
    assert "called" in capfd.readouterr().out


def reads_past_the_end(genes, data):
    return data.values[int(genes.x + 4)]


def writes_past_the_end(genes, scratch):
    scratch.room[4 if genes.x > 3.5 else 0] = 1
    return 0


@pytest.mark.parametrize("fitness", [reads_past_the_end, writes_past_the_end])
def test_an_index_out_of_range_is_found(fitness):
    problem = Custom(fitness, RANGE, data={"values": np.ones(7)}, scratch={"room": 4})
    with pytest.raises(InputError, match=r"test_custom\.py, line \d+: .* raises IndexError .* at x=3\.\d"):
        quick(problem)


def raises_near_its_best(genes, rng):
    if portable.uniform(rng) < 0.5 and abs(genes.x - 1) < 0.003:
        raise ValueError("too near")
    return abs(genes.x - 1)


def test_an_exception_in_mid_run_names_the_same_point_on_every_backend(cuda):
    messages = set()
    for backend in "serial", "cpu", "cuda":
        with pytest.raises(InputError, match=r"line \d+: .* raises ValueError \(too near\) at x=") as raised:
            champion_of(raises_near_its_best, backend=backend, trials=3, generations=30)
        messages.add(str(raised.value))
    (message,) = messages
    assert float(message.rpartition("=")[2]) == pytest.approx(1, abs=0.003)


def test_scores_that_float32_cannot_tell_apart_get_a_warning():
    with pytest.warns(antgpu.InputWarning, match="cannot be told apart in float32"):
        champion_of(lambda genes: 1e9 + (genes.x - 3) ** 2)
    with warnings.catch_warnings(action="error"):
        assert champion_of(lambda genes: 10 + (genes.x - 3) ** 2, generations=30) == pytest.approx(
            3, abs=0.05
        )


def every_documented_operation(x, y, results):
    """Each is carried on in a way that shows its type as well as its value."""
    third = np.float32(1 / 3)
    whole = int(min(max(x * 1000, -1e6), 1e6))
    values = (
        *(
            np.float64(x + y),
            np.float64(x - y),
            np.float64(x * y),
            np.float64(x / y),
            np.float64(x * y + third),
        ),
        *(x * 0.1 + y, x / 7 - 1, np.float64((x < y) + (x >= 1) * third)),
        *(
            np.float64(abs(x) * third),
            np.float64(min(x, y) * third),
            np.float64(max(x, y) * third),
            max(x, 0) * 0.1,
        ),
        *(np.float64(math.sqrt(abs(x)) * third), math.sqrt(abs(x) * 0.1)),
        *(
            np.float64(math.floor(x * 9) * third),
            np.float64(math.ceil(y) * third),
            np.float64(math.trunc(x) * third),
        ),
        *(np.float64(whole // 7), np.float64(whole % 7), np.float64(whole * whole - 3), whole / 7),
        *(np.float64(portable.exp(x)), np.float64(portable.log(abs(x)))),
        *(np.float64(portable.sin(x)), np.float64(portable.cos(x))),
    )
    for index in range(len(values)):
        results[index] = values[index]


def apply_operations(thread, inputs, results):
    every_documented_operation(inputs[thread, 0], inputs[thread, 1], results[thread])


def test_every_documented_operation_has_the_same_bits_on_cuda(cuda):
    inputs = np.random.default_rng(0).uniform(-9, 9, (1000, 2)).astype(np.float32)
    kernel = Kernel(apply_operations, cache=False)
    outcomes = []
    for backend in map(open_backend, ("serial", "cuda")):
        arguments = backend.upload(inputs), backend.zeros((len(inputs), 25), np.float64)
        backend.compile(kernel, *arguments)
        backend.launch(kernel, len(inputs), *arguments)
        outcomes.append(backend.read(arguments[1]))
    assert outcomes[0].any(axis=0).all()
    assert np.flatnonzero((outcomes[0] != outcomes[1]).any(axis=0)).tolist() == []


def test_a_global_array_may_be_larger_than_constant_memory(cuda):
    table = np.random.default_rng(0).random(20_000, np.float32)
    problem = Custom(lambda genes: table[int((genes.x + 4) * 2499)], RANGE)
    assert quick(problem, backend="cuda").digest == quick(problem).digest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"genes": {}}, "1 to 256 genes"),
        ({"genes": {"x": (1, 1)}}, "low below high"),
        ({"genes": {"x": 3}}, r"needs a range \(low, high\)"),
        ({"genes": {"a b": (0, 1)}}, "must be a Python name"),
        ({"genes": {"fitness": (0, 1)}}, "taken by a column"),
        ({"data": {"names": ["a"]}}, "must hold booleans"),
        ({"scratch": {"room": (3, 4)}}, "needs a size"),
        ({"fitness": lambda genes, extra: 0}, "any of data, scratch and rng"),
        ({"data": np.ones(3)}, "data must be a dict"),
        ({"baselines": {"b": {"x": 9}}}, "outside its range"),
        ({"baselines": {"b": {"y": 1}}}, "exactly the genes x"),
    ],
)
def test_bad_definitions(arguments, message):
    with pytest.raises(InputError, match=message):
        Custom(**{"fitness": through_a_helper, "genes": RANGE, **arguments})


@pytest.mark.parametrize(
    ("name", "inputs", "tolerance"),
    [
        ("exp", [*np.linspace(-87, 88, 900), -200, 200, -np.inf, np.inf, np.nan], {"rtol": 3e-7}),
        (
            "log",
            [*np.geomspace(1e-44, 3e38, 900), *np.linspace(0.5, 2, 99), 0, -1, np.inf, np.nan],
            {"rtol": 3e-7},
        ),
        ("sin", np.linspace(-1e4, 1e4, 3001), {"atol": 2e-7}),
        ("cos", np.linspace(-1e4, 1e4, 3001), {"atol": 2e-7}),
    ],
)
def test_portable_functions_are_accurate(name, inputs, tolerance):
    values = np.array(inputs, np.float32)
    with np.errstate(all="ignore"):
        ours, exact = [getattr(portable, name)(x) for x in values], getattr(np, name)(values.astype(float))
        np.testing.assert_allclose(ours, exact.astype(np.float32), **{"rtol": 0, **tolerance})


def test_portable_random_numbers_have_their_distributions():
    from scipy import stats

    rng = np.array([1], np.uint64)
    with np.errstate(over="ignore"):
        assert stats.kstest([portable.uniform(rng) for _ in range(3000)], "uniform").pvalue > 0.01
        assert stats.kstest([portable.normal(rng) for _ in range(3000)], "norm").pvalue > 0.01
        assert {portable.integer(rng, 5) for _ in range(200)} == set(range(5))


def test_a_checkpoint_knows_the_maths_library_by_its_version_and_not_its_code(monkeypatch):
    problem = Custom(lambda genes: portable.sin(genes.x), RANGE)
    before = problem.code_hash()
    monkeypatch.setattr(portable.sin, "__code__", portable.cos.__code__)
    assert problem.code_hash() == before != Custom(lambda genes: portable.cos(genes.x), RANGE).code_hash()
    monkeypatch.setattr("antgpu.kernels.series.VERSION", 0)
    assert problem.code_hash() != before
