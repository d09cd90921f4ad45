"""Programs and folders that were made for a release keep working. `release/record.py` made the fixtures.

A search may find other answers than its release did, so only evolutions and compiled trainings are held
to a seeded result.
"""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from conftest import missing
from matplotlib.figure import Figure
from release import commands, extensions, interface, minimizations, routes
from release.paths import PLACEHOLDER, relocate
from release.routes import read_rows

import antgpu
from antgpu.runs.evolvable import evolvable_type

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = FIXTURES / "release-27099db"
FORMAT_2 = FIXTURES / "release-191c2fa"
RELEASES = (FORMAT_1, FORMAT_2)
NEWEST = RELEASES[-1]
INPUTS = FORMAT_2 / "inputs"
# The keys of a summary that a seed fixes on every machine.
EVOLVED = ("digest", "champion", "baselines", "steps", "generations", "problem")
TRAINED = ("digest", "steps", "updates", "best_step")


def read_json(path):
    return json.loads(path.read_text())


def summary_of(release, name):
    return read_json(release / name / "summary.json")


def stored(names):
    """Runs a test on each of these folders, in each release that has it."""
    cases = [(release, name) for release in RELEASES for name in names if (release / name).is_dir()]
    ids = [f"{release.name}-{name}" for release, name in cases]
    return pytest.mark.parametrize(("release", "name"), cases, ids=ids)


def with_interrupted(names):
    return [*names, *(f"{name}-interrupted" for name in names)]


def run_name(folder):
    return folder.removesuffix("-interrupted")


INTERFACE = read_json(NEWEST / "interface.json")


@pytest.fixture(autouse=True)
def blank_pictures(monkeypatch):
    """Figures are built, but saved blank: rendering them would take most of these tests' time."""
    save = Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda _, *args, **kwargs: save(Figure((1, 1)), *args, **kwargs))


@pytest.fixture
def with_agents():
    if not find_spec("gymnasium"):
        missing("needs the agents extra")


@pytest.fixture
def run(cli, request):
    """Runs a command, and returns its JSON."""

    def run_for_json(line):
        if commands.TRAININGS.keys() & line.split():
            request.getfixturevalue("with_agents")
        done = cli(*line.split(), "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run_for_json


@pytest.fixture
def copy(cli, monkeypatch):
    """Copies stored folders to where the commands run. Only a study gets the files that it came from."""
    monkeypatch.setattr(sys, "path", [*sys.path])  # a study adds its folder

    def copy_from(release, *names):
        for name in names:
            shutil.copytree(release / name, name)
            if run_name(name) in commands.STUDIES:
                shutil.copytree(release / "inputs", "inputs")
                relocate(Path(name), PLACEHOLDER, Path.cwd())

    return copy_from


@pytest.fixture
def examples(monkeypatch):
    """The release's own examples of extending antgpu, in the registries until the test ends."""
    monkeypatch.setitem(resolve_name("antgpu.problems.registry:PROBLEMS"), "throwing", None)
    monkeypatch.setitem(resolve_name("antgpu.optimizers:OPTIMIZERS"), "cloud", None)
    return extensions.run_examples(NEWEST / "inputs")


def pruned_like(value, earlier):
    """The value without the keys that were added since `earlier` was stored."""
    if isinstance(value, dict) and isinstance(earlier, dict):
        return {key: pruned_like(member, earlier[key]) for key, member in value.items() if key in earlier}
    if isinstance(value, list) and isinstance(earlier, list) and len(value) == len(earlier):
        return list(map(pruned_like, value, earlier))
    return value


def with_rounded_intervals(value):
    """They use scipy's Student's t, whose last digits differ between its versions."""

    def rounded(item):
        return (
            item | {"interval": [f"{end:.7g}" for end in item["interval"]]} if item.get("interval") else item
        )

    return json.loads(json.dumps(value), object_hook=rounded)


def assert_same(keys, summary, earlier):
    found = with_rounded_intervals({key: summary[key] for key in keys})
    expected = with_rounded_intervals({key: earlier[key] for key in keys})
    assert pruned_like(found, expected) == expected


def assert_keeps_rows(release, name, table):
    """The copy's table still begins with the stored rows. It may have gained columns."""
    earlier = read_rows(release / name / table)
    rows = read_rows(Path(name, table))
    assert earlier
    assert pruned_like(rows[: len(earlier)], earlier) == earlier


def assert_reports(run, name):
    written = run(f"report {name}")
    assert "</html>" in Path(written["page"]).read_text("utf-8")
    assert len(read_rows(Path(written["table"]))) == 1


def assert_has(members, instance):
    assert [name for name in members.split() if not hasattr(instance, name)] == []


def assert_documented(class_name, instance):
    assert isinstance(instance, interface.public(class_name))
    assert_has(interface.MEMBERS[class_name], instance)


# The interface of the newest release


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_every_flag_is_still_taken(command):
    flags = interface.flags(command)
    # A flag that has come to repeat still takes one value.
    taken_once = {flag.replace(" repeats", " value") for flag in flags}
    assert set(INTERFACE["flags"][command]) <= {*flags, *taken_once}


def test_every_public_name_can_still_be_imported(with_agents):
    exported = interface.exported_names()
    for package, names in INTERFACE["names"].items():
        assert set(names) <= set(exported[package]), package
        assert_has(" ".join(names), resolve_name(package))


def test_the_names_for_extending_are_still_there():
    for module, name in (reference.split(":") for reference in INTERFACE["imports"]):
        assert_has(name, resolve_name(module))
    own_problem = type("Own", (resolve_name("antgpu.engine.problem:Problem"),), {})
    assert_has(interface.PROBLEM_METHODS, evolvable_type(own_problem))


def test_every_call_still_binds_with_the_same_defaults(with_agents):
    for name, pinned in INTERFACE["parameters"].items():
        current = interface.parameters(name)
        assert current["positional"][: len(pinned["positional"])] == pinned["positional"], name
        assert set(current["required"]) <= set(pinned["required"]), name
        assert set(pinned["required"]) <= {*current["required"], *current["defaults"]}, name
        assert pinned["defaults"].items() <= current["defaults"].items(), name


def test_genes_have_their_documented_members():
    assert_documented("Real", antgpu.Real(0, 1))
    assert_documented("Integer", antgpu.Integer(0, 1))
    assert_documented("Choice", antgpu.Choice(["a", "b"]))
    assert_documented("Permutation", antgpu.Permutation(3))


def test_errors_and_warnings_have_their_documented_members(tmp_path):
    edges = tmp_path / "edges.csv"
    edges.write_text("source,target,length\na,b,-1\n")
    with pytest.raises(ValueError) as error:
        antgpu.read_graph(edges)
    assert_documented("InputError", error.value)
    edges.write_text("source,target\na,b\n")
    with pytest.warns(antgpu.InputWarning) as warned:
        antgpu.read_graph(edges)
    assert_documented("InputWarning", warned[0].message)


def test_results_have_their_documented_members(copy):
    copy(NEWEST, "random", "points", "plan-table", "tune", "study-front")
    result = antgpu.resume("random")
    assert_documented("Result", result)
    assert_documented("Estimate", result.champion)
    assert_documented("Route", result.routes[0])
    assert_documented("Replay", antgpu.replay("random"))
    assert_documented("Tour", antgpu.resume("points"))
    plan = antgpu.resume("plan-table")
    assert_documented("Plan", plan)
    assert_has(interface.VEHICLE_ROUTE, plan.routes[0])
    tuning = antgpu.resume("tune")
    assert_documented("Tuning", tuning)
    assert_has(interface.TUNING_TEST, tuning.tests[0])
    assert_has(interface.TUNING_TEST, tuning.overall)
    minimum = antgpu.resume("study-front")
    assert_documented("Minimum", minimum)
    assert_documented("Front", minimum.front)
    assert_documented("Optimizer", antgpu.Optimizer([(0, 1)]))


def test_a_trained_agent_has_its_documented_members(copy, with_agents):
    from antgpu import agents

    copy(NEWEST, "a2c")
    trained = agents.resume("a2c")
    assert_documented("agents.Trained", trained)
    assert_documented("agents.Score", trained.agent)
    assert trained.model([[0, 0, 0.05, 0]])[0, : trained.model.actions].shape == (2,)


def assert_outputs(name, summary):
    pinned = INTERFACE["outputs"][name]
    assert set(pinned["json"]) <= interface.key_paths(summary)
    for file, header in pinned.get("files", {}).items():
        assert interface.file_layout(Path(name))[file].startswith(header), file


@pytest.mark.parametrize("name", commands.RUNS)
def test_a_new_run_gives_the_same_keys_and_files_and_an_evolution_the_same_digest(name, run, copy):
    copy(NEWEST, "inputs")
    if name == "classic":
        copy(NEWEST, "tune")
    summary = run(f"{commands.RUNS[name]} --out {name}")
    assert_outputs(name, summary)
    if name in commands.EVOLUTIONS:
        assert_same(EVOLVED, summary, summary_of(NEWEST, name))
    if name == "compiled":
        assert_same(TRAINED, summary, summary_of(NEWEST, name))


@pytest.mark.parametrize("name", commands.OTHERS)
def test_the_other_commands_give_the_same_keys_and_files(name, run, copy, cuda_compiler):
    line = commands.OTHERS[name]
    copy(NEWEST, *commands.RUNS.keys() & line.split())
    assert_outputs(name, run(line))


# Stored evolutions


@stored(commands.EVOLUTIONS)
@pytest.mark.slow
def test_a_finished_evolution_reports_and_gives_its_result_again(release, name, run, copy):
    copy(release, name)
    assert_reports(run, name)
    assert_same(EVOLVED, run(f"resume {name}"), summary_of(release, name))
    assert_same(EVOLVED, run(f"evolve {name}/scenario.toml"), summary_of(release, name))


@stored(commands.EVOLUTIONS)
def test_an_interrupted_evolution_resumes_to_the_digest_of_an_unbroken_one(release, name, run, copy):
    unbroken = read_json(release / "unbroken.json")[name]
    folder = f"{name}-interrupted"
    copy(release, folder)
    assert run(f"resume {folder} --generations {unbroken['generations']}")["digest"] == unbroken["digest"]
    assert_keeps_rows(release, folder, "history.csv")


@stored(commands.REPLAYED)
def test_a_stored_champion_walks_as_it_did(release, name, copy):
    copy(release, name)
    replay = antgpu.replay(name)
    walked = {"fitness": replay.fitness, "baseline_fitness": replay.baseline_fitness}
    assert walked == read_json(FORMAT_2 / "replays.json")[name]


@pytest.mark.slow
def test_a_custom_problem_gives_the_same_result_and_resumes(run, copy):
    problem = extensions.custom_problem()
    assert_same(EVOLVED, antgpu.evolve(problem, **extensions.OPTIONS).summary(), summary_of(NEWEST, "custom"))
    for release in RELEASES:
        copy(release, "custom", "custom-interrupted")
        assert_reports(run, "custom")
        for name in "custom", "custom-interrupted":
            assert_same(EVOLVED, antgpu.resume(name, problem).summary(), summary_of(release, "custom"))
            shutil.rmtree(name)


def test_the_examples_of_extending_give_the_same_result_and_resume(examples, run, copy):
    earlier = summary_of(FORMAT_2, "examples")
    assert_same(EVOLVED, extensions.evolve_examples(examples).summary(), earlier)
    copy(FORMAT_2, "examples", "examples-interrupted")
    assert_reports(run, "examples")
    for name in "examples", "examples-interrupted":
        assert_same(EVOLVED, antgpu.resume(name).summary(), earlier)


# Stored tours, tunings and plans


@pytest.mark.parametrize("name", ["points", "path", "matrix", "classic", "tune"])
def test_a_tour_or_tuning_in_format_1_reports_and_says_why_it_cannot_resume(name, run, copy, cli):
    copy(FORMAT_1, name)
    assert_reports(run, name)
    assert "kept no checkpoints" in cli("resume", name).stderr


def resume_for_longer(run, name):
    """Returns the JSON of the copy of a folder, after two more generations."""
    generations = summary_of(FORMAT_2, name)["generations"]
    summary = run(f"resume {name} --generations {generations + 2}")
    assert summary["generations"] > generations
    assert_keeps_rows(FORMAT_2, name, "history.csv")
    return summary


@pytest.mark.parametrize("name", with_interrupted(commands.TOURS))
@pytest.mark.slow
def test_a_stored_tour_reports_and_goes_on(name, run, copy):
    copy(FORMAT_2, name)
    earlier = summary_of(FORMAT_2, name)
    assert_reports(run, name)
    if name in commands.TOURS:
        assert_same(["tour", "length", "unit", "closed"], run(f"resume {name}"), earlier)
    tour = resume_for_longer(run, name)
    assert tour["length"] <= earlier["length"] + 1e-9
    routes.assert_right_tour(run_name(name), tour, INPUTS)


@pytest.mark.parametrize("name", with_interrupted(commands.PLANS))
@pytest.mark.slow
def test_a_stored_plan_reports_and_goes_on(name, run, copy):
    copy(FORMAT_2, name)
    earlier = summary_of(FORMAT_2, name)
    assert_reports(run, name)
    if name in commands.PLANS:
        for route in earlier["routes"]:  # it may now leave earlier, and `assert_right_plan` checks its times
            del route["departure"]
        assert_same(["routes", "cost", "length", "unit"], run(f"resume {name}"), earlier)
    plan = resume_for_longer(run, name)
    assert plan["cost"] <= earlier["cost"] + 1e-9
    routes.assert_right_plan(run_name(name), plan, INPUTS)


@pytest.mark.parametrize("name", with_interrupted(commands.TUNINGS))
def test_a_stored_tuning_reports_and_goes_on(name, run, copy):
    copy(FORMAT_2, name)
    assert_reports(run, name)
    tuning = resume_for_longer(run, name)
    assert tuning["parameters"].keys() >= summary_of(FORMAT_2, name)["parameters"].keys()
    assert [file["name"] for file in tuning["test"]["files"]] == ["globe"]


@pytest.mark.parametrize("name", commands.TOURS)
def test_the_scenario_of_a_stored_tour_runs_again(name, run, copy):
    copy(FORMAT_2, name)
    routes.assert_right_tour(name, run(f"solve {name}/scenario.toml"), INPUTS)


@pytest.mark.parametrize("name", commands.PLANS)
def test_the_scenario_of_a_stored_plan_runs_again(name, run, copy):
    copy(FORMAT_2, name)
    routes.assert_serves_every_stop(name, run(f"dispatch {name}/scenario.toml"), INPUTS)


@pytest.mark.parametrize("initial", ["plan-table", "plan-table/routes.csv", "plan-table/plan.sol"])
def test_a_stored_plan_starts_a_new_one(initial, run, copy):
    copy(FORMAT_2, "inputs", "plan-table")
    plan = run(f"{commands.PLANS['plan-table']} --initial {initial}")
    routes.assert_serves_every_stop("plan-table", plan, INPUTS)


# Stored minimizations


def assert_right_minimum(case, summary):
    """Its values and its claims hold, by the function and the constraints themselves."""
    front = summary["front"] or {"x": [summary["x"]], "fun": [summary["fun"]]}
    for x, fun in zip(front["x"], front["fun"], strict=True):
        assert fun == pytest.approx(case.value(x), abs=case.noise + 1e-12)
        assert summary["feasible"] == (case.violation(x) == 0)


def assert_no_worse(case, summary, earlier):
    if earlier["front"]:
        # A front of limited size may drop points, but not its ends.
        assert (np.min(summary["front"]["fun"], axis=0) <= np.min(earlier["front"]["fun"], axis=0)).all()
    elif earlier["feasible"]:
        assert summary["feasible"]
        assert case.cost(summary["x"]) <= case.cost(earlier["x"]) + 2 * case.noise
    else:
        assert case.violation(summary["x"]) <= case.violation(earlier["x"])


def assert_went_on(case, name, summary, evaluations):
    earlier = summary_of(FORMAT_2, name)
    assert earlier["nfev"] < summary["nfev"] <= evaluations
    assert summary["failed"] >= earlier["failed"]
    assert_right_minimum(case, summary)
    assert_no_worse(case, summary, earlier)
    assert_keeps_rows(FORMAT_2, name, "history.csv")
    assert_keeps_rows(FORMAT_2, name, "evaluations.csv")


def resume_minimization(case, name, **limits):
    return antgpu.resume(name, case.objective(seed=1), **case.given_again(), **limits).summary()


@pytest.mark.parametrize("name", minimizations.RUNS)
def test_an_interrupted_minimization_reports_and_goes_on(name, run, copy):
    case = minimizations.RUNS[name]
    folder = f"{name}-interrupted"
    copy(FORMAT_2, folder)
    assert_reports(run, folder)
    assert_went_on(case, folder, resume_minimization(case, folder), case.options["evaluations"])


@pytest.mark.parametrize("name", minimizations.RUNS)
def test_an_interrupted_minimization_still_has_its_best_point(name, copy):
    """Further evaluations could make up for a lost one, so it gets none."""
    folder = f"{name}-interrupted"
    copy(FORMAT_2, folder)
    earlier = summary_of(FORMAT_2, folder)
    summary = resume_minimization(minimizations.RUNS[name], folder, evaluations=earlier["nfev"])
    assert_same(["x", "fun", "front", "feasible", "nfev", "failed"], summary, earlier)


@pytest.mark.parametrize("name", minimizations.FINISHED)
def test_a_finished_minimization_reports_gives_its_result_again_and_can_be_extended(name, run, copy):
    case = minimizations.RUNS[name]
    copy(FORMAT_2, name)
    assert_reports(run, name)
    assert_same(["x", "fun", "interval"], resume_minimization(case, name), summary_of(FORMAT_2, name))
    evaluations = case.options["evaluations"] + 8
    assert_went_on(case, name, resume_minimization(case, name, evaluations=evaluations), evaluations)


@pytest.mark.parametrize("name", ["minimize-killed", "minimize-killed-early"])
def test_a_killed_minimization_keeps_the_evaluations_that_no_checkpoint_holds(name, copy):
    case = minimizations.KILLED
    copy(FORMAT_2, name)
    rows = read_rows(Path(name, "evaluations.csv"))
    logged = {(float(row["x0"]), float(row["x1"]), float(row["x2"])) for row in rows}
    called = []

    def function(x):
        called.append(tuple(x))
        return case.function(x)

    result = antgpu.resume(name, function)
    # One may be evaluated again, to tell whether the function has changed.
    assert len(logged.intersection(called)) <= 1
    assert len(rows) < result.nfev <= case.options["evaluations"]
    assert len(set(called) - logged) <= case.options["evaluations"] - len(rows)
    assert result.fun <= min(float(row["value"]) for row in rows)
    assert_right_minimum(case, result.summary())
    assert_keeps_rows(FORMAT_2, name, "evaluations.csv")


@pytest.mark.parametrize("name", with_interrupted(commands.STUDIES))
def test_a_stored_study_reports_and_goes_on(name, run, copy):
    case = minimizations.STUDIES[run_name(name)]
    copy(FORMAT_2, name)
    assert_reports(run, name)
    evaluations = case.options["evaluations"] + 2
    assert_went_on(case, name, run(f"resume {name} --evaluations {evaluations}"), evaluations)


@pytest.mark.parametrize("name", commands.STUDIES)
def test_the_scenario_of_a_stored_study_runs_again(name, run, copy):
    copy(FORMAT_2, name)
    assert_right_minimum(minimizations.STUDIES[name], run(f"minimize {name}/scenario.toml"))


@pytest.mark.parametrize("name", minimizations.OPTIMIZERS)
def test_a_saved_optimizer_takes_its_pending_points_and_goes_on(name):
    case = minimizations.OPTIMIZERS[name]
    earlier = read_json(FORMAT_2 / "optimizers.json")[name]
    optimizer = antgpu.Optimizer.load(FORMAT_2 / f"{name}.npz")
    assert_same(["x", "fun", "nfev", "front"], optimizer.result.summary(), earlier)
    assert [np.asarray(x).tolist() for x in optimizer.pending] == earlier["pending"]

    objective = case.objective(seed=1)
    case.tell(optimizer, earlier["pending"][::-1], objective)
    assert not optimizer.pending
    assert optimizer.result.nfev == earlier["nfev"] + len(earlier["pending"])

    while points := optimizer.ask():
        case.tell(optimizer, points, objective)
    summary = optimizer.result.summary()
    assert optimizer.done
    assert summary["nfev"] == case.options["evaluations"]
    assert_right_minimum(case, summary)
    assert_no_worse(case, summary, earlier | {"feasible": True})


# Stored trainings


@stored(commands.TRAININGS)
@pytest.mark.slow
def test_a_stored_training_reports_plays_and_resumes(release, name, run, copy, with_agents):
    from antgpu import agents

    copy(release, name, f"{name}-interrupted")
    earlier = summary_of(release, name)
    assert_reports(run, name)
    assert agents.play(name).score == pytest.approx(earlier["score"], rel=0.02)
    assert run(f"resume {name}")["digest"] == earlier["digest"]
    resumed = run(f"resume {name}-interrupted --steps {earlier['steps']}")
    assert (resumed["steps"], resumed["stopped_by"]) == (earlier["steps"], "steps")
    if name == "compiled":
        assert_same(TRAINED, resumed, earlier)
    else:
        assert_keeps_rows(release, f"{name}-interrupted", "history.csv")
