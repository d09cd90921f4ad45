"""Users' own environments: their arguments, observations and action masks."""

import json
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from toy_envs import Counts, Doors

from antgpu import InputError, InputWarning, agents
from antgpu.agents.command import Train
from antgpu.agents.model import Normalizer, unread_pixels
from antgpu.io import archive

LEARN = {
    "episode_steps": 5,
    "target_score": 5,
    "eval_interval": 100,
    "steps": 3000,
    "discount": 0,
    "hidden": [16],
    "envs": 2,
}
EAGER = {
    "dqn": {"learning_starts": 20, "train_interval": 2},
    "a2c": {"return_steps": 2, "learning_rate": 0.01},
}


def learn(algorithm="dqn", **options):
    return agents.train(algorithm, **LEARN | EAGER[algorithm] | options)


def test_small_counts_in_bytes_learn_exactly_as_floats_do():
    as_bytes, as_floats = (
        learn(env="Counts-v0", env_kwargs={"dtype": kind}) for kind in ("uint8", "float32")
    )
    assert (as_bytes.digest, as_bytes.score) == (as_floats.digest, 5)


def test_an_agent_of_format_1_still_divides_its_bytes_by_255(tmp_path):
    trained = learn(env="Counts-v0", observation_scale=1 / 255, action_mask=False, steps=40, out=tmp_path)
    added = "observation_scale", "action_mask", "normalize", "env_kwargs"
    for name in "agent.npz", "checkpoint.npz":
        state = archive.read_archive(tmp_path / name)
        header = {key: value for key, value in state.values.items() if key not in ("spaces", "identity")}
        header["settings"] = {key: value for key, value in header["settings"].items() if key not in added}
        if name == "agent.npz":  # the fixtures have checkpoints of that format
            header["format"] = 1
        archive.write_archive(tmp_path / name, archive.State(header, state.arrays))
    (tmp_path / "scenario.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in header["settings"].items())
    )
    assert torch.equal(agents.load_model(tmp_path)([[1, 0, 0]]), trained.model([[1, 0, 0]]))
    assert agents.resume(tmp_path, steps=60).settings.observation_scale == 1 / 255


def test_normalizing_finds_a_signal_on_a_high_level(tmp_path):
    options = {"env": "Counts-v0", "env_kwargs": {"dtype": "float32", "level": 10_000}, "steps": 600}
    assert learn(**options, normalize=True, out=tmp_path).score == agents.play(tmp_path).score == 5
    assert learn(**options).score < 3


def test_the_normalizer_holds_the_mean_and_variance_of_all_it_saw():
    values, normalizer = np.random.default_rng(0).normal(5, 3, (40, 2)), Normalizer((2,))
    for batch in np.split(values, [1, 7, 30]):
        normalizer.observe(batch)
    assert normalizer.mean.numpy() == pytest.approx(values.mean(axis=0))
    assert normalizer.variance.numpy() == pytest.approx(values.var(axis=0))


@pytest.mark.parametrize(
    ("algorithm", "told_in"), [("dqn", "info"), ("dqn", "method"), ("a2c", "observation")]
)
def test_a_masked_action_is_never_taken(algorithm, told_in, tmp_path):
    assert learn(algorithm, env="Doors-v0", env_kwargs={"told_in": told_in}, out=tmp_path).score == 5
    assert agents.resume(tmp_path, steps=3100, time=0.5).steps > 0
    assert agents.play(tmp_path, episodes=5).episodes == 5


@pytest.mark.parametrize("algorithm", ["dqn", "a2c"])
def test_a_mask_that_only_some_steps_give_is_obeyed(algorithm, tmp_path):
    options = {"env": "LateDoors-v0", "envs": 3, "early_stop": False, "eval_interval": 600}
    unbroken = learn(algorithm, **options, steps=1800)
    learn(algorithm, **options, steps=1200, out=tmp_path)
    assert agents.resume(tmp_path, steps=1800).history["loss"][-1] == unbroken.history["loss"][-1]
    assert unbroken.score == agents.play(tmp_path).score == 5


def test_one_episode_has_no_interval(tmp_path):
    learn(env="Doors-v0", out=tmp_path)
    assert "interval" in agents.play(tmp_path, episodes=2).in_words()
    assert "interval" not in agents.play(tmp_path, episodes=1).in_words()


def test_the_mask_can_be_ignored():
    with pytest.raises(PermissionError):
        learn(env="Doors-v0", action_mask=False)


@pytest.mark.parametrize("env", [Doors(), Doors, partial(Doors, "info"), lambda: gym.make("Doors-v0")])
@pytest.mark.slow
def test_an_object_or_a_factory_trains_as_its_id_does(env, tmp_path):
    learn(env=env, steps=100, early_stop=False, out=tmp_path)
    with pytest.raises(InputError, match="give the environment again"):
        agents.resume(tmp_path)
    resumed = agents.resume(tmp_path, steps=200, env=env)
    assert resumed.digest == learn(env="Doors-v0", steps=200, early_stop=False).digest
    assert agents.play(tmp_path, env=env).score == resumed.score
    assert agents.load_model(tmp_path).actions == 4


def test_an_object_keeps_its_time_limit_and_can_be_filmed(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make("CartPole-v1")
    settings = agents.train("a2c", env=env, steps=8, out=tmp_path).settings
    assert (settings.episode_steps, settings.target_score) == (500, 475)
    agents.play(tmp_path, env=env, episodes=1, out=tmp_path / "film.gif")
    assert (tmp_path / "film.gif").exists() and env.render_mode is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": lambda: 3}, "gave int, not a Gymnasium environment"),
        ({"env": Counts(), "env_kwargs": {"level": 1}}, "needs an id or a function"),
        ({"env": "Counts-v0", "env_kwargs": {"colour": 1}}, "unexpected keyword argument 'colour'"),
    ],
)
def test_an_environment_that_cannot_be_made_is_named(options, message):
    with pytest.raises(InputError, match=message):
        learn(**options)


def test_keyword_arguments_from_the_command_line(cli):
    arguments = "--env-kwargs is_slippery=false --env-kwargs map_name=8x8 --steps 8 --out a"
    assert cli("train", "a2c", "--env", "FrozenLake-v1", *arguments.split()).returncode == 0
    assert agents.load_model("a").shape == (64,)
    assert "is_slippery = false" in Path("a/scenario.toml").read_text()


def test_pixels_that_no_convolution_reads_are_named():
    assert unread_pixels(84, [(32, 5, 5), (64, 5, 5)]) == list(range(75, 84))
    assert unread_pixels(8, [(1, 1, 2)]) == [1, 3, 5, 7]
    assert unread_pixels(84, Train().options_named(["breakout-hour"], None)["convolutions"]) == []
    with pytest.warns(InputWarning, match="never read rows 36 to 39 of the 40 by 48 picture"):
        learn(env="Colours-v0", convolutions=[[2, 6, 6]], steps=2)
