"""Programs and folders that were made for a release keep working. `release/record.py` made the pins."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import missing
from release import cases

import antgpu

RELEASE = Path(__file__).parent / "fixtures/release-27099db"
PINS = json.loads((RELEASE / "pins.json").read_text())
TRAININGS = ("dqn", "a2c", "compiled")


@pytest.fixture
def with_agents():
    if not find_spec("gymnasium"):
        missing("needs the agents extra")


@pytest.fixture
def run(cli, request):
    """Runs a command in a copy of the stored folders, and returns its JSON."""
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)

    def run_for_json(line):
        if any(name in line for name in TRAININGS):
            request.getfixturevalue("with_agents")
        done = cli(*line.split(), "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run_for_json


def stored_summary(name):
    return json.loads((RELEASE / name / "summary.json").read_text())


def with_rounded_intervals(value):
    """They use scipy's Student's t, whose last digits differ between its versions."""

    def rounded(item):
        return item | {"interval": [f"{end:.7g}" for end in item["interval"]]} if "interval" in item else item

    return json.loads(json.dumps(value), object_hook=rounded)


def assert_seeded(name, summary):
    for key, expected in PINS["seeded"][name].items():
        found = cases.pruned_like(with_rounded_intervals(summary[key]), expected)
        assert found == with_rounded_intervals(expected), key


def assert_files(name, folder):
    layout = cases.file_layout(Path(folder))
    for file, header in PINS["files"][name].items():
        assert layout[file].startswith(header), file


def test_every_flag_is_still_taken():
    flags = cases.flags()
    for command, pinned in PINS["flags"].items():
        # A flag that has come to repeat still takes one value.
        taken_once = {flag.replace(" repeats", " value") for flag in flags[command]}
        assert set(pinned) <= {*flags[command], *taken_once}, command


def test_every_public_name_is_still_there(with_agents):
    members = cases.members()
    for owner, pinned in PINS["members"].items():
        assert set(pinned) <= set(members[owner]), owner


def test_every_call_still_binds_with_the_same_defaults(with_agents):
    signatures = cases.signatures()
    for function, pinned in PINS["signatures"].items():
        current = signatures[function]
        positional = [parameter for parameter in pinned if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert current[: len(positional)] == positional, function
        named = {name: default for name, kind, default in current if kind != "VAR_KEYWORD"}
        pinned_names = {name: default for name, kind, default in pinned if kind != "VAR_KEYWORD"}
        assert pinned_names.items() <= named.items(), function
        assert all(named[name] is not None for name in named.keys() - pinned_names.keys()), function


@pytest.mark.parametrize("name", cases.COMMANDS)
def test_a_command_gives_the_same_keys_files_and_seeded_result(name, run):
    summary = run(f"{cases.COMMANDS[name]} --out new")
    assert set(PINS["json"][name]) <= cases.key_paths(summary)
    assert_files(name, "new")
    if name in cases.SEEDED:
        assert_seeded(name, summary)


@pytest.mark.parametrize("name", cases.READERS)
def test_the_other_commands_give_the_same_keys_and_files(name, run, cuda_compiler):
    line = cases.READERS[name]
    assert set(PINS["json"][name]) <= cases.key_paths(run(line))
    if folder := line.partition("--out ")[2]:
        assert_files(folder, folder)


def test_a_custom_problem_gives_the_same_result_and_resumes(run):
    assert_seeded("custom", antgpu.evolve(cases.custom_problem(), **cases.CUSTOM_RUN).summary())
    run("report custom")
    for folder in "custom", "custom-interrupted":
        assert_seeded("custom", antgpu.resume(folder, cases.custom_problem()).summary())


@pytest.mark.parametrize("name", PINS["unbroken"])
def test_a_stored_evolution_reports_and_resumes_to_the_same_digest(name, run):
    run(f"report {name}")
    assert_seeded(name, run(f"resume {name}"))
    unbroken = PINS["unbroken"][name]
    resumed = run(f"resume {name}-interrupted --generations {unbroken['generations']}")
    assert resumed["digest"] == unbroken["digest"]


@pytest.mark.parametrize("name", ["points", "path", "classic", "tune"])
def test_a_stored_tour_or_tuning_reports_and_says_why_it_cannot_resume(name, run, cli):
    assert "<table" in Path(run(f"report {name}")["page"]).read_text()
    assert "kept no checkpoints" in cli("resume", name).stderr


@pytest.mark.parametrize("name", TRAININGS)
def test_a_stored_training_reports_plays_and_resumes(name, run):
    from antgpu import agents

    stored = stored_summary(name)
    run(f"report {name}")
    assert agents.play(name).score == pytest.approx(stored["score"], rel=0.02)
    assert run(f"resume {name}")["digest"] == stored["digest"]
    resumed = run(f"resume {name}-interrupted --steps 800")
    assert (resumed["steps"], resumed["stopped_by"]) == (800, "steps")
