"""Scoring a saved agent, and filming it."""

import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from antgpu.agents.agent import epsilon_greedy
from antgpu.agents.environments import Task, examine
from antgpu.agents.evaluation import Evaluator
from antgpu.agents.model import Model, new_model, set_weights
from antgpu.agents.results import Score
from antgpu.agents.settings import Training
from antgpu.agents.storage import AGENT, read_agent
from antgpu.agents.torch_learner import use_threads
from antgpu.engine.settings import Episodes, Hardware, Seed
from antgpu.engine.streams import Purpose, stream
from antgpu.engine.validation import Options
from antgpu.errors import InputError, InputWarning
from antgpu.formats.files import replacing
from antgpu.formats.run_folder import holds_training
from antgpu.reporting.watcher import Watcher

MOST_FRAMES = 1000
SHORTEST_FRAME_MS = 20  # browsers slow down a GIF that asks for less
ATARI_FRAME_MS = 4 * 1000 / 60


class Request(Options):
    episodes: Episodes = 100
    seed: Seed | None = None


def load_agent(folder: Path) -> tuple[Model, Task, Training]:
    if not (folder / AGENT).exists():
        if holds_training(folder):
            raise InputError(f"{folder} has saved no agent yet: run `antgpu resume {folder}`")
        raise InputError(f"{folder} is a run of `evolve`, which holds no agent: give a folder from `train`")
    settings, weights = read_agent(folder)
    task = examine(settings.env, settings.episode_steps)
    model = new_model(task, settings)
    try:
        set_weights(model, weights)
    except RuntimeError as error:
        raise InputError(f"{folder / AGENT} does not fit {task.env}'s observations and actions") from error
    return model, task, settings


def film(model: Model, task: Task, epsilon: float, key: int, path: Path) -> None:
    rng, frames = np.random.default_rng(key), []
    with task.make("rgb_array") as env:
        observation, _ = env.reset(seed=int(rng.integers(2**63)))
        over = False
        while True:
            frames.append(
                Image.fromarray(np.asarray(env.render())).quantize(method=Image.Quantize.FASTOCTREE)
            )
            if over or len(frames) == MOST_FRAMES:
                break
            action = epsilon_greedy(model, np.array([observation]), epsilon, rng).item()
            observation, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
        duration = ATARI_FRAME_MS if task.atari else 1000 / (env.metadata.get("render_fps") or 30)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, "wb") as file:
        timing = {"duration": max(SHORTEST_FRAME_MS, duration), "loop": 0}
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], **timing)


def play_saved(
    folder: Path, request: Request, gif: Path | None, watcher: Watcher
) -> tuple[Score, Path | None]:
    """The agent's score, and the GIF if one could be written."""
    model, task, settings = load_agent(folder)
    key = int(stream(settings.seed if request.seed is None else request.seed, Purpose.FINAL))
    with ExitStack() as stack:
        use_threads(stack, settings, Hardware())
        tick = partial(watcher.progress, "Scoring")
        scores = Evaluator(task, stack).scores(model, request.episodes, settings.eval_epsilon, key, tick)
        if gif and not task.drawable:
            warnings.warn(
                f"{task.env} cannot render to rgb_array, so there is no GIF", InputWarning, stacklevel=3
            )
            gif = None
        if gif:
            watcher.progress("Filming", 0)
            film(model, task, settings.eval_epsilon, key, gif)
            watcher.progress("Filming", 1)
    return Score.of(scores), gif
