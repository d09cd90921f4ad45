"""Small environments with known answers."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Treadmill(gym.Env):
    """One state that pays 1 a step. Each episode is one step, which terminates or is truncated."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, terminates=False, reward=1.0):
        self.terminates, self.reward = terminates, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), self.reward, self.terminates, not self.terminates, {}


class Signs(gym.Env):
    """Pays for naming the sign that it shows, from -1 to 1. It never ends, and it prints."""

    observation_space, action_space = (
        spaces.Dict(sign=spaces.Discrete(3, start=-1)),
        spaces.Discrete(3, start=-1),
    )

    def __init__(self):
        print("Welcome")

    def show(self):
        self.sign = int(self.np_random.integers(-1, 2))
        return {"sign": self.sign}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(), {}

    def step(self, action):
        reward = float(action == self.sign)
        return self.show(), reward, False, False, {}


class Colours(Signs):
    """The same, as a red, green or blue picture."""

    observation_space = spaces.Box(0, 255, (40, 48, 3), np.uint8)

    def show(self):
        return np.tile(255 * np.eye(3, dtype=np.uint8)[super().show()["sign"] + 1], (40, 48, 1))


class Unseeded(Treadmill):
    def step(self, action):
        return np.random.default_rng().random(1, np.float32), 1.0, False, False, {}


class Words(Treadmill):
    observation_space = spaces.Sequence(spaces.Discrete(2))


gym.register("Truncating-v0", Treadmill)
gym.register("Terminating-v0", Treadmill, kwargs={"terminates": True})
gym.register("Broken-v0", Treadmill, kwargs={"reward": np.nan}, disable_env_checker=True)
for kind in Signs, Colours, Unseeded, Words:
    gym.register(f"{kind.__name__}-v0", kind, disable_env_checker=True)
