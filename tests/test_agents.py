"""Model, Algorithm and Agent, each against a known answer."""

from abc import ABC
from contextlib import ExitStack

import numpy as np
import pytest
import torch
import toy_envs  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

from antgpu import agents
from antgpu.agents.agent import AGENT_CLASSES
from antgpu.agents.algorithm import ALGORITHM_CLASSES
from antgpu.agents.command import SCENARIOS, Train, settle
from antgpu.agents.environments import Environment
from antgpu.agents.evaluation import PolicyEvaluator, lower_bound
from antgpu.agents.model import Model, new_model
from antgpu.agents.progress import TrainingProgress
from antgpu.agents.replay_buffer import ReplayBuffer, Transitions
from antgpu.agents.trainer import Trainer
from antgpu.agents.vector_env import Observations, VectorEnv

EAGER = {
    "dqn": {"learning_starts": 20, "train_interval": 1, "target_interval": 20, "epsilon_steps": 200},
    "a2c": {"envs": 2, "return_steps": 1},
}
EAGER["ddqn"] = EAGER["dqn"]


def examine(env, episode_steps=None):
    return settle({"algorithm": "dqn", "env": env, "episode_steps": episode_steps})[1]


def methods(*classes):
    own = {kind for each in classes for kind in each.__mro__} - {*torch.nn.Module.__mro__, ABC}
    return {name for kind in own for name in vars(kind) if callable(getattr(kind, name)) and name[0] != "_"}


def test_no_method_is_in_two_of_model_algorithm_and_agent():
    parts = methods(Model), methods(*ALGORITHM_CLASSES.values()), methods(*AGENT_CLASSES.values())
    assert all(parts) and len(set.union(*parts)) == sum(map(len, parts))


def filled(endings, frames, size, return_steps):
    """A replay of two copies whose frames count up, and what each step should read back as."""
    environment = Environment(
        "", None, (4, 1, 1) if frames > 1 else (1,), np.dtype(np.float32), 9, frames > 1
    )
    memory, numbers, expected = (
        ReplayBuffer(environment, 2, size, 0.5, return_steps),
        iter(range(1, 10**6)),
        {},
    )
    stacks, open_steps, order = [[next(numbers)] * frames for _ in range(2)], [[], []], [[], []]

    def seen(copies=(0, 1)):
        return Observations(
            np.array([stacks[copy] for copy in copies], np.float32).reshape(-1, *environment.shape)
        )

    memory.begin(np.arange(2), seen())
    for pair in endings:
        rewards = [stack[-1] for stack in stacks]
        for copy, ending in enumerate(pair):
            before, stacks[copy] = stacks[copy], [*stacks[copy][1:], next(numbers)]
            expected[before[-1]] = {"stack": before, "rewards": 0, "discount": 1}
            order[copy].append(before[-1])
            open_steps[copy] = [*open_steps[copy], expected[before[-1]]][-return_steps:]
            for step in open_steps[copy]:
                step["rewards"] += step["discount"] * rewards[copy]
                step["discount"] *= 0 if ending in ("terminated", "life") else 0.5
                step["later"] = stacks[copy]
        memory.record(np.array(rewards) % 9, rewards, np.isin(pair, ("terminated", "life")), seen())
        for copy in np.flatnonzero(np.isin(pair, ("terminated", "truncated"))):
            stacks[copy], open_steps[copy] = [next(numbers)] * frames, []
            memory.begin(np.array([copy]), seen([copy]))
    return memory, expected, order


def check(batch, expected):
    columns = batch._replace(seen=batch.seen.observations, later=batch.later.observations)
    for stack, action, rewards, discount, later in zip(*columns, strict=True):
        step = expected[stack.ravel()[-1]]
        assert (stack.ravel().tolist(), later.ravel().tolist()) == (step["stack"], step["later"])
        assert (action, rewards, discount) == (step["stack"][-1] % 9, step["rewards"], step["discount"])


ENDING = st.sampled_from(["", "", "", "terminated", "truncated", "life"])


@given(
    st.lists(st.tuples(ENDING, ENDING), min_size=5, max_size=60), st.sampled_from([1, 4]), st.integers(1, 5)
)
def test_the_replay_reads_back_stacks_and_returns(endings, frames, steps):
    memory, expected, order = filled(endings, frames, 2 * (2 * steps + frames), steps)
    latest = memory.latest(steps)
    check(latest, expected)
    assert sorted(stack.ravel()[-1] for stack in latest.seen.observations) == sorted(
        order[0][-steps:] + order[1][-steps:]
    )
    memory, expected, _ = filled(endings, frames, 32, steps)
    check(memory.sample(100, np.random.default_rng(0)), expected)


def test_the_replay_offers_every_step_and_stores_a_frame_once():
    memory, expected, _ = filled([("", "truncated"), ("", ""), ("terminated", "")] * 3, 4, 100, 2)
    assert set(memory.sample(500, np.random.default_rng(0)).seen.observations[:, -1].ravel()) == set(expected)
    assert 84 * 84 < ReplayBuffer(examine("ALE/Breakout-v5"), 1, 16, 1, 1).rows.itemsize < 84 * 84 + 16


@pytest.mark.parametrize("algorithm", EAGER)
@pytest.mark.parametrize(("env", "value"), [("Truncating-v0", 2), ("Terminating-v0", 1)])
@pytest.mark.slow
def test_the_future_counts_after_a_truncation_but_not_a_termination(algorithm, env, value):
    trained = agents.train(
        algorithm, env=env, steps=400, discount=0.5, hidden=[16], learning_rate=0.01, **EAGER[algorithm]
    )
    assert trained.model(np.ones((1, 1)))[0, -1].item() == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("algorithm", EAGER)
@pytest.mark.parametrize("env", ["Signs-v0", "Colours-v0"])
def test_each_algorithm_learns_from_numbers_and_pictures(algorithm, env):
    network = {"hidden": [32], "convolutions": [[8, 8, 8]] * (env == "Colours-v0"), "learning_rate": 0.003}
    goal = {"episode_steps": 5, "target_score": 5, "eval_interval": 100, "steps": 4000, "discount": 0}
    trained = agents.train(algorithm, env=env, threads=1, **network, **goal, **EAGER[algorithm] | {"envs": 4})
    assert (trained.score, trained.stopped_by) == (5, "early_stop")
    assert trained.random.score < 2.5


def algorithm_giving(name, outputs, **options):
    """An algorithm whose model gives the same outputs for any observation."""
    settings, environment = settle({"algorithm": name, "env": "Truncating-v0", **options})
    model = new_model(environment.shape, environment.actions, settings)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
        model.layers[-1].bias[:] = torch.tensor(outputs)
    return ALGORITHM_CLASSES[name](model, settings)


def one_step(reward):
    return Transitions(
        Observations(np.ones((1, 1))),
        np.zeros(1, np.int64),
        np.float32([reward]),
        np.float32([1]),
        Observations(np.ones((1, 1))),
    )


@pytest.mark.parametrize(("name", "loss"), [("dqn", 0.5 * 0.5**2), ("ddqn", 4.5 - 0.5)])
def test_double_dqn_lets_the_model_choose_and_the_target_judge(name, loss):
    algorithm = algorithm_giving(name, [1.0, 5.0])
    algorithm.model.layers[-1].bias.data[:] = torch.tensor([5.5, 0])
    assert algorithm.update(one_step(0)) == pytest.approx(loss)
    assert algorithm.target.layers[-1].bias.tolist() == [1, 5]
    algorithm.refresh_target()
    assert algorithm.target.layers[-1].bias[0] > 5.4


def test_gradients_are_clipped():
    algorithm = algorithm_giving("dqn", [0.0, 0.0], max_gradient_norm=0.25)
    algorithm.update(one_step(100))
    assert algorithm.model.layers[-1].bias.grad.tolist() == pytest.approx([-0.25, 0], abs=1e-5)


def test_the_a2c_loss():
    algorithm = algorithm_giving("a2c", [0.0, 0.0], entropy_weight=0.1, value_weight=2)
    assert algorithm.update(one_step(3)) == pytest.approx(3 * np.log(2) + 2 * 2.5 - 0.1 * np.log(2))


def test_exploration_follows_its_schedule():
    schedule = {"learning_starts": 100, "epsilon_start": 0.8, "epsilon_end": 0.2, "epsilon_steps": 1000}
    settings, environment = settle({"algorithm": "dqn", "env": "Truncating-v0", **schedule})
    agent = AGENT_CLASSES["dqn"](algorithm_giving("dqn", [1.0, 0.0]).model, environment, settings, 0)
    for agent.steps, epsilon in (0, 1), (500, 0.5), (5000, 0.2):
        assert agent.act(Observations(np.ones((20_000, 1)))).mean() == pytest.approx(epsilon / 2, abs=0.015)


@pytest.mark.parametrize("envs", [1, 3, 40])
def test_intervals_count_steps_whatever_the_number_of_copies(envs):
    options = {"learning_starts": 0, "train_interval": 8, "gradient_steps": 2, "eval_interval": 120}
    trained = agents.train("dqn", env="Truncating-v0", steps=240, envs=envs, **options)
    assert trained.history[["step", "updates", "episodes"]].tolist() == [(120, 30, 120), (240, 60, 240)]


def test_a_policy_on_the_edge_of_the_target_is_not_confirmed():
    assert lower_bound(np.full(100, 475)) == 475
    assert lower_bound(np.repeat([500, 300], [90, 10])) < 475


def test_a_lucky_evaluation_does_not_stop_the_training(monkeypatch):
    monkeypatch.setattr(
        PolicyEvaluator, "scores", lambda _, __, episodes, *rest: np.full(episodes, 500 - episodes)
    )
    for confirm_episodes in 0, 100:
        settings, environment = settle({"algorithm": "dqn", "confirm_episodes": confirm_episodes})
        trainer = Trainer(environment, settings, TrainingProgress(), torch.device("cpu"), ExitStack())
        trainer.evaluate()
        assert trainer.progress.history.rows["score"].tolist() == [490]
        assert trainer.progress.confirmed_score == (400 if confirm_episodes else 490)


def test_a_lost_life_ends_the_return_but_not_the_game():
    copies, rng = VectorEnv(examine("ALE/Breakout-v5"), 1, np.random.default_rng(0)), np.random.default_rng(0)
    steps = [copies.step(rng.integers(4, size=1))]
    while not steps[-1].ended:
        steps.append(copies.step(rng.integers(4, size=1)))
    assert sum(step.terminal[0] for step in steps) == 5


def test_an_atari_game_is_known_by_any_of_its_names():
    assert examine("ale_py:ALE/Breakout-v5").shape == (4, 84, 84)


def test_an_endless_environment_gets_a_time_limit():
    assert (examine("Signs-v0").episode_steps, examine("CartPole-v1").episode_steps) == (1000, 500)


def test_shorter_episodes_have_no_reward_threshold():
    assert [examine("Acrobot-v1", steps).target_score for steps in (None, 500, 60)] == [-100, -100, None]


def test_training_leaves_the_caller_alone(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (agents.train("a2c", steps=256, seed=seed).digest for seed in (1, 1, 2))
    assert first == again != other
    assert torch.get_rng_state().equal(state) and torch.get_num_threads() == threads
    assert capsys.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", sorted(path.stem for path in SCENARIOS.glob("*.toml")))
def test_every_bundled_scenario_builds_its_model(name):
    settings, environment = settle(Train().options_named([name], None))
    outputs = new_model(environment.shape, environment.actions, settings)(
        np.zeros((1, *environment.shape), environment.dtype)
    )
    assert outputs.shape == (1, environment.actions + (settings.algorithm == "a2c"))
