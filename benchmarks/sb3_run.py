"""One training by Stable-Baselines3, as JSON: `python -m benchmarks.sb3_run SCENARIO SEED NORMALISE`."""

import json
import sys
import tomllib
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, sync_envs_normalization

TARGET = 475
EVAL_EPISODES = 10
FINAL_EPISODES = 100


class TimedDQN(DQN):
    update_seconds = 0.0

    def train(self, *arguments: Any, **options: Any) -> None:
        started = perf_counter()
        super().train(*arguments, **options)
        self.update_seconds += perf_counter() - started


def train(options: dict[str, Any], seed: int, normalise: bool) -> dict[str, Any]:
    def environment(copies: int, offset: int) -> VecEnv:
        env = make_vec_env(options["env"], copies, seed=seed * 1000 + offset)
        return VecNormalize(env, training=not offset, norm_reward=False) if normalise else env

    # Evaluation plays its episodes side by side, as ours does.
    env = environment(1, 0)
    eval_env = environment(EVAL_EPISODES, 100)
    final_env = environment(20, 200)
    model = TimedDQN(
        "MlpPolicy",
        env,
        learning_rate=options["learning_rate"],
        buffer_size=options["replay_size"],
        learning_starts=options["learning_starts"],
        batch_size=options["batch_size"],
        gamma=options["discount"],
        train_freq=options["train_interval"],
        gradient_steps=options["gradient_steps"],
        target_update_interval=options["target_interval"],
        exploration_fraction=options["epsilon_steps"] / options["steps"],
        exploration_initial_eps=options["epsilon_start"],
        exploration_final_eps=options["epsilon_end"],
        policy_kwargs={"net_arch": options["hidden"]},
        seed=seed,
        device="cpu",
    )
    stop = StopTrainingOnRewardThreshold(TARGET)
    callback = EvalCallback(eval_env, stop, None, EVAL_EPISODES, options["eval_interval"], verbose=0)
    started = perf_counter()
    model.learn(options["steps"], callback)
    seconds = {"total": perf_counter() - started, "updates": model.update_seconds}
    if normalise:
        sync_envs_normalization(env, final_env)
    score, _ = evaluate_policy(model, final_env, FINAL_EPISODES)
    return {"score": score, "steps": model.num_timesteps, "updates": model._n_updates, "seconds": seconds}  # noqa: SLF001


if __name__ == "__main__":
    torch.set_num_threads(1)
    scenario, seed, normalise = sys.argv[1:]
    print(json.dumps(train(tomllib.loads(Path(scenario).read_text()), int(seed), normalise == "True")))
