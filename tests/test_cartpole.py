"""The compiled DQN, against Gymnasium, PyTorch and itself on every backend."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import scorer_for, start_run

from antgpu import agents
from antgpu.agents.algorithm import ALGORITHM_CLASSES
from antgpu.agents.cartpole.problem import TEXTBOOK, CartPole
from antgpu.agents.command import settle
from antgpu.agents.model import new_model, set_weights
from antgpu.agents.replay_buffer import Transitions
from antgpu.agents.vector_env import Observations
from antgpu.engine.race import genome_of
from antgpu.kernels.cartpole import physics
from antgpu.kernels.cartpole.learning import FALLEN, OPEN

GENES = TEXTBOOK | {"learning_rate": 0.01, "discount": 0.9, "return_steps": 5, "learning_starts": 150}
TINY = {"hidden": (16, 16), "batch_size": 6, "eval_interval": 100, "episode_steps": 30, "target_score": 25}


def test_the_physics_are_those_of_gymnasium():
    env, rng, ends = gym.make("CartPole-v1").unwrapped, np.random.default_rng(0), []
    for state in rng.uniform(-1, 1, (2000, 4)) * (2.5, 3, 0.22, 3):
        env.reset()
        env.state, action = state, int(rng.integers(2))
        observation, reward, terminated, *_ = env.step(action)
        cart = physics.pushed(physics.Cart(*np.float32(state)), action)
        assert cart == pytest.approx(observation, abs=1e-6)
        assert (physics.has_fallen(cart), reward) == (terminated, 1)
        ends.append(terminated)
    assert 100 < sum(ends) < 1000


def test_episodes_start_as_in_gymnasium():
    with np.errstate(over="ignore"):
        starts = np.array([physics.new_cart(np.uint64(key)) for key in range(500)])
    assert starts.min(axis=0) == pytest.approx(-0.05, abs=0.002)
    assert starts.max(axis=0) == pytest.approx(0.05, abs=0.002)


def trained_scratch(problem):
    """The network and the memory, as one training leaves them."""
    scorer = scorer_for(problem, probe_rows=1)
    scorer.evaluate(genome_of(problem, GENES)[None], np.zeros(1, np.int64), np.uint64(3))
    return (type(tables)(*(table[0] for table in tables)) for tables in scorer._scratch[:2])


def test_the_replay_holds_gymnasium_episodes():
    _, memory = trained_scratch(CartPole(steps=300, episode_steps=18))
    env, carts, marks = (
        gym.make("CartPole-v1", max_episode_steps=18),
        memory.carts.reshape(-1, 4),
        memory.marks,
    )
    ends = np.flatnonzero(marks >= OPEN)[:-1]
    assert set(marks[ends]) == {OPEN, FALLEN}
    for first, last in zip([0, *ends + 1], ends, strict=False):
        env.reset()
        env.unwrapped.state = carts[first].astype(float)
        for row in range(first, last):
            observation, _, terminated, truncated, _ = env.step(int(marks[row]))
            assert carts[row + 1] == pytest.approx(observation, abs=1e-4)
            assert (terminated or truncated) == (row + 1 == last)
        assert terminated == (marks[last] == FALLEN)


def last_batch(memory):
    carts, marks, rows = memory.carts.reshape(-1, 4), memory.marks, []
    for row in memory.drawn:
        steps = next(n for n in range(1, 6) if n == 5 or marks[(row + n) % len(marks)] >= OPEN)
        later = (row + steps) % len(marks)
        discount = 0.9**steps * (marks[later] != FALLEN)
        rows.append((carts[row], marks[row], (1 - 0.9**steps) / 0.1, discount, carts[later]))
    kinds = np.float32, np.int64, np.float32, np.float32, np.float32
    now, actions, rewards, discounts, later = map(np.array, zip(*rows, strict=True), kinds)
    return Transitions(Observations(now), actions, rewards, discounts, Observations(later))


@pytest.mark.parametrize("name", ["dqn", "ddqn"])
@pytest.mark.parametrize(("hidden", "longest"), [((64, 64), 10), ((16,), 0.05), ((32, 16, 48), 10)])
@pytest.mark.slow
def test_gradients_and_adam_are_those_of_pytorch(name, hidden, longest):
    options = {"algorithm": name, "hidden": hidden, "max_gradient_norm": longest, "batch_size": 37}
    settings, environment = settle(options | {"learning_rate": GENES["learning_rate"]})
    model, algorithm = new_model(environment.shape, environment.actions, settings), None
    for updates in range(1, 9):
        problem = CartPole(steps=150 + updates, episode_steps=18, replay_size=100, **options)
        network, memory = trained_scratch(problem)
        if not algorithm:
            set_weights(model, dict(zip(model.state_dict(), problem.matrices(network.target), strict=True)))
            algorithm = ALGORITHM_CLASSES[name](model, settings)
        algorithm.update(last_batch(memory))
        clip = min(1, longest / np.linalg.norm(network.gradient))
        gradients, weights = problem.matrices(clip * network.gradient), problem.matrices(network.weights)
        for parameter, gradient, weight in zip(model.parameters(), gradients, weights, strict=True):
            torch.testing.assert_close(parameter.grad, torch.from_numpy(gradient), rtol=1e-3, atol=1e-5)
            torch.testing.assert_close(parameter.data, torch.from_numpy(weight), rtol=0, atol=2e-4)


@pytest.mark.parametrize("algorithm", ["dqn", "ddqn"])
@pytest.mark.slow
def test_a_compiled_agent_solves_gymnasium_cartpole_and_plays(cli, algorithm):
    summary = json.loads(cli("train", algorithm, "--compiled", "--out", "a", "--json").stdout)
    assert summary["score"] >= 475 and (summary["episodes"], summary["stopped_by"]) == (100, "early_stop")
    assert agents.play("a", episodes=5, seed=1).score > 400


def test_a_compiled_training_extends_to_the_unbroken_result(tmp_path):
    options = {"compiled": True, "early_stop": False, "eval_interval": 100}
    agents.train("dqn", steps=300, out=tmp_path, **options)
    (tmp_path / "summary.json").write_text("{")
    assert agents.resume(tmp_path).steps == 300
    extended, whole = agents.resume(tmp_path, steps=650), agents.train("dqn", steps=650, **options)
    assert (extended.digest, extended.history.tobytes()) == (whole.digest, whole.history.tobytes())
    assert whole.history["step"].tolist() == [100, 200, 300, 400, 500, 600, 650]
    assert whole.history["score"][whole.history["step"] == whole.best_step] == whole.history["score"].max()


def test_a_compiled_training_matches_serial(cuda):
    on_cuda, on_serial = (
        agents.train("ddqn", compiled=True, steps=500, backend=backend, **TINY | GENES)
        for backend in ("cuda", "serial")
    )
    assert (on_cuda.backend, on_cuda.digest) == ("cuda", on_serial.digest)
    assert on_cuda.history.tobytes() == on_serial.history.tobytes() and on_cuda.updates > 0


@pytest.mark.slow
def test_results_do_not_depend_on_threads_slots_or_budgets(stand_in, monkeypatch):
    problem = CartPole(steps=200, confirm_episodes=5, **TINY)
    expected, on_cpu = (
        start_run(problem, colonies=70, trials=2),
        start_run(problem, "cpu", colonies=70, trials=2),
    )
    expected.advance()
    monkeypatch.setattr("antgpu.engine.scorer.adapted_budget", lambda budget, *_: budget)
    monkeypatch.setattr(problem, "first_budget", 50)
    device = stand_in(memory=1_500_000, reverse=True)
    for run in on_cpu, start_run(problem, "cuda", colonies=70, trials=2):
        run.advance()
        assert run.snapshot().digest == expected.snapshot().digest
    assert device.launches[1] == (32, 32)  # 32 slots, each with a warp to itself
    assert device.counts["launches"] > 50


def test_fitness_is_the_steps_to_a_good_policy_and_more_for_a_failure():
    problem = CartPole(steps=1000, confirm_episodes=5, **TINY)
    genes = np.array([genome_of(problem, GENES | {"learning_rate": rate}) for rate in [0.01, 0] * 6])
    scores = scorer_for(problem).evaluate(genes, np.arange(12), np.uint64(0))
    outcomes = scores.outputs.outcome
    solved = outcomes["solved"] == 1
    assert solved.any() and not solved.all()
    assert (scores.fitness[solved] == outcomes["steps"][solved]).all()
    assert scores.fitness[~solved] == pytest.approx(
        1000 * np.maximum(1, 2 - outcomes["best_score"][~solved] / 25)
    )


@pytest.mark.slow
def test_evolve_cartpole_resumes_reports_and_gives_a_scenario_to_train(cli):
    small = ["cartpole", "--colonies", 6, "--trials", 1, "--final-trials", 3, "--steps", 600, "--hidden", 16]
    cli("evolve", *small, "--generations", 1, "--out", "a")
    resumed = json.loads(cli("resume", "a", "--generations", 2, "--json").stdout)
    assert (
        resumed["digest"] == json.loads(cli("evolve", *small, "--generations", 2, "--json").stdout)["digest"]
    )
    assert cli("report", "a").returncode == 0 and "environment steps per" in Path("a/report.html").read_text()
    settings, genes = agents.train("a/champion.toml", steps=100).settings, resumed["champion"]["genes"]
    assert (settings.compiled, settings.hidden, settings.discount) == (True, (16,), genes["discount"])
    assert settings.return_steps == round(genes["return_steps"])
