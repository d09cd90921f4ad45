"""Scoring a saved agent, and filming it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from antgpu import progress
from antgpu.agents.agent import epsilon_greedy
from antgpu.agents.environments import Environment, OwnEnv, examine
from antgpu.agents.evaluation import Player, PolicyEvaluator, observations_of
from antgpu.agents.model import Model, new_model, set_weights
from antgpu.agents.results import AGENT, Score
from antgpu.agents.settings import PlayOptions
from antgpu.agents.storage import StoredAgent, read_agent
from antgpu.agents.torch_job import use_threads
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, warn
from antgpu.io.files import replacing
from antgpu.options import Hardware
from antgpu.text import command_line

MOST_FRAMES = 1000
SHORTEST_FRAME_MS = 20  # browsers slow down a GIF that asks for less
ATARI_FRAME_MS = 4 * 1000 / 60


def _read_saved(folder: Path) -> StoredAgent:
    if not (folder / AGENT).exists():
        if not folder.is_dir():
            raise InputError(f"{folder} is not a run folder")
        raise InputError(
            f"{folder} holds no agent: give a folder from `train`, "
            f"and if it has saved none yet, run `{command_line('resume', folder)}`"
        )
    return read_agent(folder)


def _model_of(agent: StoredAgent, shape: Sequence[int], actions: int) -> Model:
    model = new_model(shape, actions, agent.settings)
    try:
        set_weights(model, agent.weights)
    except RuntimeError as error:
        raise InputError(f"the agent does not fit {agent.settings.env}'s observations and actions") from error
    return model


def load_saved_model(folder: Path) -> Model:
    agent = _read_saved(folder)
    return _model_of(agent, *agent.spaces)


def _frame(env: gym.Env) -> Image.Image:
    return Image.fromarray(np.asarray(env.render())).quantize(method=Image.Quantize.FASTOCTREE)


def film(model: Model, environment: Environment, epsilon: float, key: int, path: Path) -> None:
    rng = np.random.default_rng(key)
    with environment.make(render=True) as env:
        player = Player(env, int(rng.integers(2**63)))
        frames = [_frame(env)]
        score = None
        while score is None and len(frames) < MOST_FRAMES:
            action = epsilon_greedy(model, observations_of([player], environment.masked), epsilon, rng)
            score = player.take(action.item())
            frames.append(_frame(env))
        duration = ATARI_FRAME_MS if environment.atari else 1000 / (env.metadata.get("render_fps") or 30)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, "wb") as file:
        timing = {"duration": max(SHORTEST_FRAME_MS, duration), "loop": 0}
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], **timing)


def play_saved(
    folder: Path, options: PlayOptions, gif: Path | None, own: OwnEnv | None = None
) -> tuple[Score, Path | None]:
    """The agent's score, and the GIF if one could be written."""
    agent = _read_saved(folder)
    settings = agent.settings
    environment = examine(settings, own)
    model = _model_of(agent, environment.shape, environment.actions)
    key = int(stream(settings.seed if options.seed is None else options.seed, Purpose.FINAL))
    with ExitStack() as stack:
        use_threads(stack, settings, Hardware())
        tick = partial(progress.advance, "Scoring")
        scores = PolicyEvaluator(environment, stack).scores(
            model, options.episodes, settings.eval_epsilon, key, tick
        )
        if gif and not environment.drawable:
            warn(f"{environment.name} cannot render to rgb_array, so there is no GIF")
            gif = None
        if gif:
            progress.advance("Filming", 0)
            film(model, environment, settings.eval_epsilon, key, gif)
            progress.advance("Filming", 1)
    return Score.of(scores), gif
