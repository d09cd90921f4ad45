"""Trainings as users meet them: folders, `resume`, `play` and `report`."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import toy_envs  # noqa: F401
from helpers import QUICK_FLAGS
from PIL import Image

import antgpu
from antgpu import agents
from antgpu.agents import job, vector_env
from antgpu.agents.evaluation import PolicyEvaluator
from antgpu.agents.trainer import Trainer
from antgpu.io import archive
from antgpu.runs import journal

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent / "fixtures"
Q_LEARNING = {"learning_starts": 100, "train_interval": 12, "target_interval": 70, "replay_size": 200}
BRIEF = {"dqn": Q_LEARNING, "ddqn": Q_LEARNING, "a2c": {"return_steps": 7}}


@pytest.fixture(autouse=True)
def few_episodes(monkeypatch):
    monkeypatch.setattr(job, "FINAL_EPISODES", 4)
    monkeypatch.setattr(job, "BASELINE_EPISODES", 2)
    monkeypatch.setattr(vector_env, "RESEED_STEPS", 40)


def brief(algorithm="dqn", **options):
    defaults = {"steps": 600, "envs": 3, "eval_interval": 150, "eval_episodes": 2}
    return agents.train(algorithm, **defaults | BRIEF[algorithm] | options)


def outcome(folder):
    summary = json.loads((folder / "summary.json").read_text())
    with np.load(folder / "checkpoint.npz") as saved:
        state = {name: saved[name].tobytes() for name in saved if name.startswith(("model", "adam", "obs"))}
    history = pd.read_csv(folder / "history.csv").drop(columns="seconds").to_csv()
    return summary["digest"], summary["score"], history, state


def failing_at(patch, owner, method, call, failure):
    original, calls = getattr(owner, method), iter(range(1, 10**6))

    def fragile(*arguments):
        if next(calls) == call:
            failure()
        return original(*arguments)

    patch.setattr(owner, method, fragile)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("algorithm", BRIEF)
@pytest.mark.parametrize("moment", [(Trainer, "advance", 117), (PolicyEvaluator, "scores", 2)])
def test_after_ctrl_c_a_run_resumes_to_the_unbroken_result(algorithm, moment, tmp_path, monkeypatch):
    brief(algorithm, out=tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        failing_at(patch, *moment, ctrl_c)
        brief(algorithm, out=tmp_path / "broken")
    assert agents.play(tmp_path / "broken", episodes=2).episodes == 2
    with monkeypatch.context() as patch:
        failing_at(patch, Trainer, "advance", 101, lambda: pytest.fail("it began again"))
        agents.resume(tmp_path / "broken")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("checkpoints", [False, True])
def test_after_a_crash_a_run_resumes_to_the_unbroken_result(checkpoints, tmp_path, monkeypatch):
    brief(out=tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(journal, "CHECKPOINT_SECONDS", 0 if checkpoints else 1e9)
        patch.setattr(journal, "CHECKPOINT_SHARE", 0.5)
        failing_at(patch, Trainer, "advance", 160, lambda: 1 / 0)
        brief(out=tmp_path / "broken")
    assert (tmp_path / "broken/checkpoint.npz").exists() == checkpoints
    agents.resume(tmp_path / "broken")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_a_new_limit_lifts_the_early_stop(tmp_path):
    assert brief(target_score=1, out=tmp_path).steps == 150
    assert agents.resume(tmp_path).steps == 150
    extended = agents.resume(tmp_path, steps=450)
    assert (extended.steps, extended.stopped_by) == (450, "steps")
    with pytest.raises(antgpu.InputError, match="has run 450 steps already"):
        agents.resume(tmp_path, steps=300)


def test_a_new_target_takes_the_place_of_one_that_was_reached_or_lifted(tmp_path):
    assert brief(target_score=1, steps=450, out=tmp_path).stopped_by == "early_stop"
    missed = agents.resume(tmp_path, target_score=1000)
    assert (missed.steps, missed.stopped_by) == (450, "steps")
    assert agents.resume(tmp_path, target_score=1, steps=900).steps == 600
    assert agents.resume(tmp_path, steps=750).steps == 750
    assert agents.resume(tmp_path, target_score=1, steps=1500).steps == 900


def test_a_time_limit_alone_leaves_the_steps_open():
    trained = agents.train("a2c", time=1e-6)
    assert (trained.stopped_by, trained.settings.steps, len(trained.history)) == ("time", 10**9, 1)


def test_an_environment_that_ignores_its_seed_resumes_with_a_break_in_the_replay(tmp_path):
    brief(env="Unseeded-v0", episode_steps=90, envs=1, steps=50, out=tmp_path)
    agents.resume(tmp_path, steps=60)
    with np.load(tmp_path / "checkpoint.npz") as saved:
        assert np.flatnonzero(~saved["replay"]["acted"]).tolist() == [50, 61]


@pytest.mark.parametrize("algorithm", ["ddqn", "a2c"])
def test_breakout_trains_resumes_and_plays(algorithm, tmp_path, monkeypatch):
    monkeypatch.setattr("antgpu.agents.evaluation.MOST_COPIES", 1)
    options = {"env": "ALE/Breakout-v5", "envs": 1, "episode_steps": 35, "eval_interval": 60, "threads": 1}
    options |= {} if algorithm == "a2c" else {"learning_starts": 20, "batch_size": 4}
    brief(algorithm, steps=120, out=tmp_path / "whole", **options)
    brief(algorithm, steps=60, out=tmp_path / "halves", **options)
    assert agents.resume(tmp_path / "halves", steps=120, threads=1).updates > 5
    assert outcome(tmp_path / "halves") == outcome(tmp_path / "whole")
    agents.play(tmp_path / "halves", episodes=1, out=tmp_path / "game.gif")
    assert Image.open(tmp_path / "game.gif").size == (160, 210)


def test_train_play_and_report_from_the_command_line(cli):
    summary = json.loads(
        cli("train", "a2c", "--steps", 256, "--hidden", "8,4", "--out", "a", "--json").stdout
    )
    assert summary == json.loads(Path("a/summary.json").read_text())
    assert summary["steps"] == 256 and summary["seconds"]["total"] > 0
    assert pd.read_csv("a/results.csv")["score"].tolist() == [summary["score"], summary["random"]["score"]]
    assert json.loads(cli("train", "a/scenario.toml", "--json").stdout)["digest"] == summary["digest"]
    for path in Path("a").glob("*.npz"):
        with np.load(path, allow_pickle=False) as saved:
            assert all(not saved[name].dtype.hasobject for name in saved)

    assert json.loads(cli("play", "a", "--episodes", 4, "--json").stdout)["score"] == summary["score"]
    assert Image.open("a/play.gif").n_frames > 5
    assert agents.load_model("a").layers[1].weight.shape == (8, 4)
    assert "512 steps" in cli("resume", "a", "--steps", 512).stdout
    assert cli("report", "a").returncode == 0 and "a2c on CartPole-v1" in Path("a/report.html").read_text()


def test_a_report_compares_groups_of_trainings(cli):
    for steps in 6, 9:
        for seed in range(4):
            brief(steps=steps, seed=seed, out=f"<b>{steps}-{seed}")
    assert cli("report", *sorted(Path().glob("<b>*")), "--out", "both").returncode == 0
    page, table = Path("both/report.html").read_text(), pd.read_csv("both/runs.csv")
    assert table.groupby("group")["steps"].agg(set).to_dict() == {"A": {6}, "B": {9}}
    assert "steps 6 is lower" in page and "<b>" not in page


def test_an_environment_that_prints_and_cannot_render(cli):
    done = cli(
        "train", "a2c", "--env", "Signs-v0", "--steps", 8, "--episode-steps", 3, "--out", "a", "--json"
    )
    assert json.loads(done.stdout)["env"] == "Signs-v0"
    with pytest.warns(antgpu.InputWarning, match="no GIF"):
        assert agents.play("a", out="a.gif").episodes == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train dqn --env Pendulum-v1", "Pendulum-v1 has Box actions, and only Discrete"),
        ("train dqn --env CartPol-v1", "Did you mean: `CartPole`?"),
        ("train dqn --env CartPole-v9", "version `v9`"),
        ("train dqn --env ALE/Nothing-v5", "'ALE/Nothing-v5' cannot be made"),
        ("train dqn --env nowhere:Thing-v0", "No module named 'nowhere'"),
        ("train dqn --env a:b:c", "'a:b:c' cannot be made"),
        ("train dqn --env Words-v0", "no fixed size"),
        ("train ppo", "neither a file nor one of dqn, ddqn, a2c"),
        ("train dqn --steps 0", "steps must be"),
        ("train dqn --hidden 64,x", "hidden must be an integer, not 'x'"),
        ("train a2c --batch-size 8", "batch_size is not an option of a2c"),
        ("train a2c --compiled", "dqn or ddqn"),
        ("train dqn --compiled --env Acrobot-v1", "only CartPole-v1"),
        ("train dqn --compiled --envs 2", "cannot change envs"),
        ("train dqn --compiled --hidden 20", "multiples of 16, not 20"),
        ("train breakout-hour --env CartPole-v1", "convolutions need pictures"),
        ("train breakout-hour --replay-size 1000000000", "MB of memory"),
        ("evolve cartpole --ants 5", "ants is not an option of the cartpole problem"),
        ("evolve --steps 5", "steps is not an option of the foraging problem"),
        ("play nowhere", "not a run folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, arguments, message):
    done = cli(*arguments.split())
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "") and message in line
    assert not list(Path().glob("runs/*"))


def test_an_explicit_cuda_never_falls_back(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(antgpu.InputError, match="finds no CUDA device"):
        brief(backend="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("algorithm", BRIEF)
def test_a_training_moves_between_a_gpu_and_the_cpu(algorithm, tmp_path):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA device")
    assert brief(algorithm, out=tmp_path).backend == "cuda"
    assert agents.resume(tmp_path, steps=750, backend="cpu").steps == 750
    assert agents.resume(tmp_path, steps=900, backend="cuda").steps == 900


def test_a_loss_that_is_not_finite_is_named():
    with pytest.raises(antgpu.InputError, match="loss is not finite"):
        brief("a2c", env="Broken-v0")


def test_folders_of_the_other_command_are_named(cli):
    cli("evolve", *QUICK_FLAGS, "--out", "ants")
    brief(steps=3, out="agent")
    for arguments, message in [
        ("play ants", "holds no agent"),
        ("report ants agent", "report them apart"),
        ("resume ants --steps 9", "--generations and --time extend"),
        ("resume agent --generations 9", "--steps and --time extend"),
        ("train dqn --out agent", "never overwritten"),
    ]:
        assert message in cli(*arguments.split()).stderr


def test_damaged_edited_and_newer_files_are_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        brief(steps=3, out=tmp_path / "newer")
    with pytest.raises(antgpu.InputError, match="newer format"):
        agents.play(tmp_path / "newer")
    folder = tmp_path / "run"
    brief(steps=3, out=folder)
    (folder / "agent.npz").write_bytes(b"PK")
    with pytest.raises(antgpu.InputError, match=r"agent\.npz is damaged"):
        agents.play(folder)
    agents.resume(folder)
    assert agents.play(folder, episodes=1).score > 0
    scenario = (folder / "scenario.toml").read_text()
    (folder / "scenario.toml").write_text(scenario.replace("seed = 0", "seed = 1"))
    with pytest.raises(antgpu.InputError, match="seed was 0 when the run began"):
        agents.resume(folder)
    (folder / "checkpoint.npz").write_bytes((folder / "checkpoint.npz").read_bytes()[:-100])
    with pytest.raises(antgpu.InputError, match=r"checkpoint\.npz is damaged"):
        agents.resume(folder)


@pytest.mark.parametrize("version", [1, 2])
def test_a_training_of_every_released_format_opens(version, cli):
    shutil.copytree(FIXTURES / f"training-format-{version}", "old")
    stored = json.loads(Path("old/summary.json").read_text())
    assert cli("report", "old").returncode == 0
    assert agents.play("old").score == pytest.approx(stored["score"], rel=0.02)
    assert agents.resume("old").digest == stored["digest"]
    assert agents.resume("old", steps=2 * stored["steps"]).updates > stored["updates"]


def test_the_main_job_and_reports_import_no_pytorch():
    code = "import sys, antgpu.api, antgpu.agents.page; print({'torch', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_without_the_extra_train_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = cli("train", "dqn")
    assert (
        done.returncode == 2
        and 'need torch: in a clone of antgpu, run pip install ".[agents]"' in done.stderr
    )
