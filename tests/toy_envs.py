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


class Counts(Signs):
    """The sign as small counts, in any type and around any level."""

    def __init__(self, dtype="uint8", level=0):
        self.observation_space = spaces.Box(level, level + 1, (3,), np.dtype(dtype))
        self.level = level

    def show(self):
        one_hot = np.eye(3)[super().show()["sign"] + 1]
        return (one_hot + self.level).astype(self.observation_space.dtype)


class Doors(gym.Env):
    """A higher door pays more, but two of the four are locked, and trying one is an error."""

    action_space = spaces.Discrete(4)

    def __init__(self, told_in="info"):
        self.told_in = told_in
        name = "action_mask" if told_in == "observation" else "nothing"
        self.observation_space = spaces.Dict({name: spaces.MultiBinary(4)})
        if told_in == "method":
            self.action_masks = self.unlocked

    def unlocked(self):
        return self.mask

    def show(self):
        self.mask = self.np_random.permutation(np.array([0, 0, 1, 1], np.int8))
        if self.told_in == "observation":
            return {"action_mask": self.mask}, {}
        return {"nothing": 0 * self.mask}, {"action_mask": self.mask} if self.told_in == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show()

    def step(self, action):
        if not self.mask[action]:
            raise PermissionError("locked")
        reward = float(action == self.mask.nonzero()[0][-1])
        observation, info = self.show()
        return observation, reward, False, False, info


class LateDoors(Doors):
    """No door is locked, and nothing is said of them, until an episode's third step."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def show(self):
        self.steps += 1
        if self.steps > 2:
            return super().show()
        self.mask = np.ones(4, np.int8)
        return {"nothing": self.mask}, {}


for kind in Counts, Doors, LateDoors:
    gym.register(f"{kind.__name__}-v0", kind, disable_env_checker=True)
