"""One suite for each contract, which every implementation passes: the guide's two examples too."""

import inspect
import json
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Hikers, examples_in, quick, scorer_for, start_run, timeless
from matplotlib.figure import Figure

import antgpu
from antgpu import InputError, api, commands
from antgpu.backends import open_backend
from antgpu.engine.problem import gene_ranges
from antgpu.io.archive import read_archive, write_archive
from antgpu.optimizers import OPTIMIZERS, offered_names
from antgpu.options import declarations
from antgpu.problems import registry
from antgpu.runs import driver, journal
from antgpu.runs.command import SAMPLE_SIZE, KernelSample
from antgpu.runs.evolvable import evolvable
from antgpu.runs.folder import json_text
from antgpu.runs.result import RunResult
from antgpu.runs.scenario import BUNDLED

EXAMPLES = examples_in("guides/extending.md")
SAMPLES = list(commands.all_samples())
SEARCHES = {sample.name: sample for sample in SAMPLES if isinstance(sample, KernelSample)}
PROBLEMS = {it.kernel().name: it for it in [*SAMPLES, Hikers()] if not isinstance(it, KernelSample)}
BOWL = antgpu.Custom(lambda genes: abs(genes.x - 1) + abs(genes.y), {"x": (-4, 4), "y": (-1, 9)})


@pytest.fixture
def examples(monkeypatch):
    """The guide's files, imported, and in the registries until the test ends."""
    monkeypatch.setitem(registry.PROBLEMS, "throwing", None)
    monkeypatch.setitem(OPTIMIZERS, "cloud", None)
    scope = {"__name__": "example"}
    for code in EXAMPLES.values():
        exec(code, scope)
    return scope


# Problems


@pytest.fixture(params=[*PROBLEMS, "throwing"])
def problem(request, examples):
    return PROBLEMS.get(request.param) or examples["Throwing"]()


def test_a_problem_scores_alike_on_any_threads_and_continues_from_its_state(problem):
    alone, threaded, restored = (
        start_run(problem, name, colonies=SAMPLE_SIZE) for name in ("serial", "cpu", "cpu")
    )
    for _ in range(2):
        alone.advance()
        threaded.advance()
    restored.restore(alone.state())
    for run in alone, threaded, restored:
        run.advance()
    assert alone.snapshot().digest == threaded.snapshot().digest == restored.snapshot().digest
    assert len(set(alone.snapshot().fitness)) > 1
    assert (alone.latest.work() > 0).all()


def test_a_score_depends_only_on_the_genes_the_id_and_the_stream(problem):
    if problem.state():
        pytest.skip("it also depends on what the parents pass on")
    low, high = gene_ranges(problem.genes).T
    genes = np.random.default_rng(0).uniform(low, high, (8, len(low))).astype(np.float32)
    ids = np.arange(8)
    scorer = scorer_for(problem)
    together = scorer.evaluate(genes, ids, np.uint64(1)).fitness.tolist()
    assert scorer.evaluate(genes[:4:-1], ids[:4:-1], np.uint64(1)).fitness.tolist() == together[:4:-1]
    assert scorer.evaluate(genes, ids, np.uint64(2)).fitness.tolist() != together


def test_a_problem_is_the_same_after_a_stay_in_a_folder(problem, tmp_path):
    assert all(
        genome.keys() == {gene.name for gene in problem.genes} for genome in problem.baselines().values()
    )
    problem = evolvable(problem)
    problem.write_inputs(tmp_path)
    if problem.option_groups:
        assert type(problem).from_folder(tmp_path, problem.options()).identity() == problem.identity()
    else:
        with pytest.raises(InputError, match="code is never stored"):
            type(problem).from_folder(tmp_path, problem.options())


@pytest.mark.parametrize("name", SEARCHES)
def test_searches_differ_from_each_other_and_are_alike_on_any_threads(name):
    alone, threaded = (SEARCHES[name].run(it) for it in (open_backend("serial"), open_backend("cpu", 3)))
    for own, other in zip(alone, threaded, strict=True):
        assert np.array_equal(own, other)
    assert len(np.unique(alone[0][:SAMPLE_SIZE], axis=0)) > 1


# Optimizers


@pytest.fixture(params=[*(name for name in offered_names()[1:] if not OPTIMIZERS[name].needs_cells), "cloud"])
def optimizer(request, examples):
    return request.param


def test_an_optimizer_stays_in_the_space_and_makes_progress(optimizer):
    run = start_run(BOWL, optimizer=optimizer, colonies=300)
    for _ in range(300 if optimizer == "nes" else 20):  # which is for many genes, and narrows slowly
        run.advance()
        genes = run.latest.genes()
        assert ((genes >= (-4, -1)) & (genes <= (4, 9))).all()
    assert run.history.rows["median"][-1] < 0.05 * run.history.rows["median"][0]


def test_asking_again_gives_the_same_and_a_seed_settles_it_on_every_backend(optimizer, cuda):
    proposals = []
    for backend, seed in ("serial", 1), ("cuda", 1), ("serial", 2):
        run = start_run(BOWL, backend, optimizer=optimizer, colonies=20, seed=seed)
        run.advance()
        proposals += [run.propose().genes().tolist() for _ in range(2)]
    assert proposals[0] == proposals[1] == proposals[2] == proposals[3] != proposals[4]


def test_an_optimizer_continues_from_its_archived_state(optimizer, tmp_path):
    whole, resumed = (start_run(BOWL, optimizer=optimizer, colonies=20) for _ in range(2))
    for _ in range(3):
        whole.advance()
    write_archive(tmp_path / "state.npz", whole.state())
    resumed.restore(read_archive(tmp_path / "state.npz"))
    for _ in range(3):
        whole.advance()
        resumed.advance()
    assert timeless(resumed.history.rows) == timeless(whole.history.rows)


@pytest.mark.parametrize("scored", [BOWL, Hikers()], ids=["plain", "with-state"])
def test_an_evolution_that_is_cut_short_scores_the_same_generation_when_resumed(optimizer, scored, tmp_path):
    whole, resumed = (start_run(scored, optimizer=optimizer, colonies=20) for _ in range(2))
    whole.advance()
    whole.propose()
    write_archive(tmp_path / "state.npz", whole.state())
    resumed.restore(read_archive(tmp_path / "state.npz"))
    for _ in range(3):
        whole.advance()
        resumed.advance()
    assert timeless(resumed.history.rows) == timeless(whole.history.rows)


def distance(x):
    return abs(x[0] - 1) + abs(x[1])


def test_an_optimizer_serves_minimize_and_ask_and_tell_alike(optimizer, tmp_path, no_pictures):
    settings = {"algorithm": optimizer, "population": 100, "evaluations": 1500}
    space = [(-4, 4), antgpu.Integer(-1, 9)]
    whole = antgpu.minimize(distance, space, **settings)
    assert whole.fun < 0.1 and whole.fun == distance(whole.x)
    antgpu.minimize(distance, space, out=tmp_path, callback=lambda row: row["generation"] == 3, **settings)
    assert timeless(antgpu.resume(tmp_path, distance).history) == timeless(whole.history)
    search = antgpu.Optimizer(space, **settings)
    while points := search.ask():
        search.save(tmp_path / "search.npz")
        search = antgpu.Optimizer.load(tmp_path / "search.npz")
        search.tell(points, map(distance, points))
    assert search.result.fun == whole.fun


def test_an_optimizers_own_options_serve_every_command(examples):
    wide, narrow = (
        antgpu.minimize(distance, [(-4, 4)] * 2, algorithm="cloud", shrink=it, evaluations=500)
        for it in (1, 0.7)
    )
    assert narrow.fun < wide.fun / 10
    with pytest.raises(InputError, match="shrink is not an option of the de algorithm"):
        antgpu.minimize(distance, [(-4, 4)] * 2, algorithm="de", shrink=0.7)
    with pytest.raises(InputError, match="shrink"):
        antgpu.Optimizer([(-4, 4)], algorithm="cloud", shrink=2)


@pytest.mark.slow
def test_the_examples_work_together_from_the_command_line(examples, cli):
    Path("throw.toml").write_text('problem = "throwing"\noptimizer = "cloud"')
    flags = "throw.toml", "--distance", 35, "--shrink", 0.7, "--colonies", 50, "--final-trials", 20, "--json"
    assert cli("evolve", *flags, "--generations", 3, "--out", "a").returncode == 0
    resumed = json.loads(cli("resume", "a", "--generations", 9, "--json").stdout)
    assert resumed["digest"] == json.loads(cli("evolve", *flags, "--generations", 9).stdout)["digest"]
    assert resumed["champion"]["fitness"] < 2 and cli("report", "a").returncode == 0
    assert "not an option of the cloud optimizer" in cli("evolve", *flags, "--mutation", 0.1).stderr


# Jobs

POINTS = np.random.default_rng(0).random((70, 2))
TRAINING = {"algorithm": "a2c", "steps": 640, "eval_interval": 160, "eval_episodes": 2, "early_stop": False}
STUDY = {
    "function": "ripples.py:ripples",
    "space": [{"low": -2, "high": 3}] * 2,
    "population": 6,
    "evaluations": 48,
}
RIPPLES = "def ripples(x):\n    return abs(x[0] - 1) + abs(x[1]) + x[0] * x[1] % 0.3\n"
RIPPLES += "def placed(x):\n    return ripples(x), x[0]\n"
JOBS = {
    "minimize": ("minimize", STUDY | {"algorithm": "cmaes"}),
    "compiled-minimize": ("minimize", STUDY | {"algorithm": "de", "compiled": True}),
    "evolve": ("evolve", {"nodes": 40, "colonies": 30, "generations": 8, "final_trials": 9}),
    "illuminate": (
        "illuminate",
        STUDY | {"function": "ripples.py:placed", "measures": [[-2, 3]], "cells": 5},
    ),
    "map-elites": (
        "evolve",
        {"nodes": 40, "colonies": 70, "generations": 8, "final_trials": 9, "algorithm": "map-elites"},
    ),
    "solve": ("solve", {"points": POINTS, "generations": 40, "end": 5}),
    "streets": ("solve", {"file": BUNDLED / "riverside.graphml", "generations": 8}),
    "classic": ("solve", {"points": POINTS, "generations": 8, "params": "classic.toml"}),
    "dispatch": (
        "dispatch",
        {"stops": BUNDLED / "bakery/stops.csv", "capacity": [400, 5], "speed": 25, "generations": 8},
    ),
    "tune": (
        "tune",
        {"files": [POINTS[:20]], "test": [POINTS[:9]], "tours": 9, "colonies": 6, "generations": 8},
    ),
    "train": ("train", TRAINING),
    "compiled-train": ("train", TRAINING | {"algorithm": "dqn", "compiled": True}),
}
TIMINGS = ("seconds", "folder")


class Killed(BaseException):
    """Stands for kill -9: nothing is written after it."""


@pytest.fixture(params=JOBS)
def job(request, cli, monkeypatch):
    """A function that runs the job into a folder."""
    name, options = JOBS[request.param]
    if name == "train":
        pytest.importorskip("gymnasium")
    Path("classic.toml").write_text("tours = 20")
    Path("ripples.py").write_text(RIPPLES)
    monkeypatch.setattr(sys, "path", [*sys.path])  # a study adds its folder
    monkeypatch.setattr("antgpu.plotting.style.render", lambda *_: None)
    kind = commands.command_named(name)
    return lambda out, callback=None, **changes: driver.start(
        kind, options | changes, None, Path(out), callback
    )


def outcome(folder):
    summary = json.loads(Path(folder, "summary.json").read_text())
    history = pd.read_csv(Path(folder, "history.csv"), dtype=str).drop(columns="seconds")
    return {key: summary[key] for key in summary.keys() - {*TIMINGS}}, history.to_csv()


def at_row(number, action):
    rows = []
    return lambda row: rows.append(row) or (len(rows) == number and action())


@pytest.mark.slow
def test_a_job_that_is_killed_or_interrupted_resumes_to_the_unbroken_result(job, monkeypatch):
    rows = len(job("whole").history)
    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(journal, "CHECKPOINT_SHARE", 1e9)
    for row in {1, 3, *range(5, rows, 6)}:
        with monkeypatch.context() as patch, pytest.raises(Killed):

            def kill():
                patch.setattr(journal.Journal, "save", lambda _: None)
                raise Killed

            job(f"killed{row}", at_row(row, kill))
        antgpu.resume(f"killed{row}")
        assert outcome(f"killed{row}") == outcome("whole"), row
    try:
        assert job("stopped", at_row(2, lambda: signal.raise_signal(signal.SIGINT))).stopped_by == "interrupt"
    except KeyboardInterrupt:
        assert not Path("stopped/summary.json").exists()
    antgpu.resume("stopped")
    assert outcome("stopped") == outcome("whole")


@pytest.mark.slow
def test_a_callback_stops_a_job_whose_folder_then_repeats_extends_and_reports(job, cli):
    seen = []
    stopped = job("a", lambda row: seen.append(row) or len(seen) == 2)
    assert stopped.stopped_by == "callback"
    assert [tuple(row) for row in seen] == [stopped.history.dtype.names] * 2
    kind = stopped.summary()["kind"]
    assert commands.command_of(Path("a")).name == kind
    assert cli("resume", "a").returncode == cli(kind, "a/scenario.toml", "--out", "b").returncode == 0
    assert outcome("a") == outcome("b")
    count = commands.command_named(kind).count
    key = "nfev" if count == "evaluations" else count
    total = 2 * outcome("a")[0][key]
    assert json.loads(cli("resume", "a", f"--{count}", total, "--json").stdout)[key] == total
    assert cli("report", "a").returncode == cli("report", "a", "b", "--out", "both").returncode == 0
    assert len(pd.read_csv("both/runs.csv")) == 2


def test_a_result_agrees_with_its_folder(job):
    result = job("a")
    assert isinstance(result, RunResult) and result.folder == Path("a") and result.usable
    assert result.stopped_by == commands.command_of(result.folder).count
    assert result.backend in ("cpu", "serial") and result.seconds["total"] > 0
    stored = json.loads(Path("a/summary.json").read_text())
    assert {"warnings": stored["warnings"]} | json.loads(json_text(result.summary())) == stored
    for name in "stopped_by", "usable", "backend", "seconds":
        assert stored[name] == getattr(result, name)
    table = pd.read_csv("a/history.csv")
    assert tuple(table.columns) == result.history.dtype.names
    for name in table.columns:
        np.testing.assert_allclose(table[name], result.history[name], rtol=1e-6)
    ax = Figure().subplots()
    assert result.plot_convergence(ax) is ax and ax.lines


@pytest.mark.parametrize("job", ["minimize", "compiled-minimize"], indirect=True)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_stops_a_search_until_it_is_replaced_or_lifted(job, sign):
    options = {"maximize": sign < 0, "evaluations": 120}
    whole = job("whole", **options)
    first, second = sign * np.unique(sign * whole.history["best"])[[-1, -2]]
    stopped = job("a", target=first, **options)
    assert (stopped.stopped_by, stopped.success, stopped.fun) == ("target", True, first)
    assert antgpu.resume("a").nfev == stopped.nfev
    further = antgpu.resume("a", target=second)
    assert further.stopped_by == "target" and sign * further.fun <= sign * second and further.nfev < 120
    lifted = antgpu.resume("a", evaluations=120)
    assert (lifted.stopped_by, lifted.success, lifted.fun) == ("evaluations", True, whole.fun)
    missed = antgpu.resume("a", target=-100 * sign)
    assert (missed.stopped_by, missed.success, missed.nfev) == ("evaluations", False, 120)


def test_a_tour_can_be_given_more_time(tmp_path):
    first = antgpu.solve(np.random.default_rng(0).random((500, 2)), generations=1, out=tmp_path)
    longer = antgpu.resume(tmp_path, time=first.seconds["total"] + 0.3)
    assert longer.stopped_by == "time" and longer.length < first.length and len(longer.history) > 1


def test_a_new_limit_replaces_the_other_and_a_time_already_spent_is_named(tmp_path):
    antgpu.solve(POINTS, time=600, callback=lambda _: True, out=tmp_path)
    assert len(antgpu.resume(tmp_path, generations=3).history) == 3
    assert len(antgpu.solve(tmp_path / "scenario.toml").history) == 3
    with pytest.warns(antgpu.InputWarning, match="is the new total"):
        antgpu.resume(tmp_path, time=1e-9)


@pytest.mark.slow
def test_a_report_keeps_apart_what_was_solved_or_tuned_differently(cli):
    for seed in range(2):
        points = POINTS[: 9 + seed]
        antgpu.tune(
            [points], test=[POINTS[:9]], tours=5, colonies=4, generations=1, seed=seed, out=f"t{seed}"
        )
        antgpu.solve(POINTS, params=f"t{seed}/params.toml", generations=1, seed=seed, out=f"s{seed}")
    for kind in "ts":
        cli("report", f"{kind}0", f"{kind}1", "--out", kind)
        assert "2 runs in 2 groups" in Path(kind, "report.html").read_text()


def test_an_edited_scenario_or_input_is_refused(tmp_path):
    antgpu.solve(POINTS, generations=2, out=tmp_path / "a")
    antgpu.solve(POINTS[::-1], generations=2, out=tmp_path / "b")
    scenario = tmp_path / "a/scenario.toml"
    scenario.write_text(scenario.read_text().replace("seed = 0", "seed = 1"))
    with pytest.raises(InputError, match="seed was 0 when the run began"):
        antgpu.resume(tmp_path / "a")
    scenario.write_text(scenario.read_text().replace("seed = 1", "seed = 0\nend = 7"))
    with pytest.raises(InputError, match="end was None when the run began"):
        antgpu.resume(tmp_path / "a")
    (tmp_path / "a/places.npz").replace(tmp_path / "b/places.npz")
    with pytest.raises(InputError, match="another problem"):
        antgpu.resume(tmp_path / "b")


# Options

NOT_OPTIONS = {"problem", "callback", "out", "progress", "others"}
WITHOUT_A_DEFAULT_OF_THEIR_OWN = {
    "ants",
    "objective",
    "dead_end",
    "food_units",
    "test",
    "args",
    "constraints",
    "like",
}


@pytest.mark.parametrize("name", ["evolve", "minimize", "solve", "dispatch", "tune"])
def test_a_public_signature_agrees_with_the_declarations(name):
    function = getattr(api, name)
    declared = declarations(commands.command_named(name).option_groups())
    parameters = inspect.signature(function).parameters
    for option in parameters.keys() - NOT_OPTIONS:
        assert f"{option}: " in function.__doc__
        if (
            option not in WITHOUT_A_DEFAULT_OF_THEIR_OWN
            and parameters[option].default is not inspect.Parameter.empty
        ):
            assert parameters[option].default == declared[option].default, option
    if name not in ("evolve", "minimize"):  # whose problem is made apart, or by a study
        assert declared.keys() - {"file"} <= parameters.keys()


def test_every_option_has_help_and_train_takes_them_all():
    for name in commands.COMMANDS:
        assert all(it.help.text for it in declarations(commands.command_named(name).option_groups()).values())
    agents = pytest.importorskip("gymnasium") and sys.modules["antgpu.agents"]
    declared = declarations(commands.command_named("train").option_groups())
    assert declared.keys() - {"encoding"} <= inspect.signature(agents.train).parameters.keys()


def test_an_option_of_a_problem_that_is_already_made_is_refused():
    with pytest.raises(InputError, match="nodes is not an option"):
        quick(nodes=5)
