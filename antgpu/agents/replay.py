"""An agent's memory, which holds each frame once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.environments import Task


class Batch(NamedTuple):
    """Each action is worth `rewards + discounts * value(later)`."""

    observations: NDArray[Any]
    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]  # discounted and summed, over up to `return_steps` steps
    discounts: NDArray[np.float32]  # 0 after a termination, but not after a truncation
    later: NDArray[Any]


def row_dtype(task: Task) -> np.dtype[Any]:
    """A frame and what was done on seeing it. No action follows an episode's last frame, or the newest."""
    return np.dtype(
        [
            ("frame", task.dtype, task.shape[1:] if task.frames > 1 else task.shape),
            ("earlier", np.uint8),  # how many frames of its stack lie in the same episode
            ("acted", np.bool_),
            ("terminal", np.bool_),
            ("action", np.int32),
            ("reward", np.float32),
        ],
        align=True,
    )


class Replay:
    """A ring of rows for each copy of the environment. Stacks and returns are put together when read."""

    def __init__(self, task: Task, copies: int, size: int, discount: float, return_steps: int) -> None:
        self._frames, self._discount, self._ahead = task.frames, discount, np.arange(return_steps)
        self._capacity = math.ceil(size / copies)
        self._copies = np.arange(copies)
        # Time comes first, so that the rows in use are the first ones and the rest cost no memory.
        self.rows = np.zeros((self._capacity, copies), row_dtype(task))
        self.counts = np.zeros(copies, np.int64)  # rows ever written

    def _append(self, copies: NDArray[Any], observations: NDArray[Any], earlier: Any) -> None:
        at = self.counts[copies] % self._capacity, copies
        self.rows["frame"][at] = observations[:, -1] if self._frames > 1 else observations
        self.rows["earlier"][at], self.rows["acted"][at] = earlier, False
        self.counts[copies] += 1

    def begin(self, copies: NDArray[Any], observations: NDArray[Any]) -> None:
        """Note the first observation of these copies' new episodes."""
        self._append(copies, observations, 0)

    def record(
        self, actions: NDArray[Any], rewards: NDArray[Any], terminal: NDArray[Any], observations: NDArray[Any]
    ) -> None:
        """Note every copy's action, and what it led to."""
        rows, at = self.rows, ((self.counts - 1) % self._capacity, self._copies)
        rows["action"][at], rows["reward"][at] = actions, rewards
        rows["terminal"][at], rows["acted"][at] = terminal, True
        self._append(self._copies, observations, np.minimum(rows["earlier"][at] + 1, self._frames - 1))

    def _observations(self, times: NDArray[Any], copies: NDArray[Any]) -> NDArray[Any]:
        frames = self.rows["frame"]
        if self._frames == 1:
            return frames[times % self._capacity, copies]
        # An episode's first frame fills the stack, as in Gymnasium's FrameStackObservation.
        earlier = self.rows["earlier"][times % self._capacity, copies]
        back = np.minimum(np.arange(self._frames)[::-1], earlier[:, None])
        return frames[(times[:, None] - back) % self._capacity, copies[:, None]]

    def _batch(self, times: NDArray[Any], copies: NDArray[Any]) -> Batch:
        at = (times[:, None] + self._ahead) % self._capacity, copies[:, None]
        taken = np.logical_and.accumulate(self.rows["acted"][at], axis=1)
        after = np.cumprod(np.where(taken, self._discount * ~self.rows["terminal"][at], 1), axis=1)
        rewards = self.rows["reward"][at] * taken
        return Batch(
            observations=self._observations(times, copies),
            actions=self.rows["action"][times % self._capacity, copies].astype(np.int64),
            rewards=(rewards[:, 0] + (rewards[:, 1:] * after[:, :-1]).sum(axis=1)).astype(np.float32),
            discounts=after[:, -1].astype(np.float32),
            later=self._observations(times + taken.sum(axis=1), copies),
        )

    def sample(self, size: int, rng: np.random.Generator) -> Batch:
        """Steps drawn evenly from those whose whole stack is still held."""
        oldest = np.where(self.counts > self._capacity, self.counts - self._capacity + self._frames - 1, 0)
        copies, times = rng.integers(len(self.counts), size=size), np.empty(size, np.int64)
        redraw = np.arange(size)
        while redraw.size:
            times[redraw] = rng.integers(oldest[copies[redraw]], self.counts[copies[redraw]])
            redraw = redraw[~self.rows["acted"][times[redraw] % self._capacity, copies[redraw]]]
        return self._batch(times, copies)

    def latest(self, steps: int) -> Batch:
        """Each copy's last steps. Those lie in its last `2 * steps + 1` rows, however short the episodes."""
        times = self.counts[:, None] - 1 - np.arange(2 * steps + 1)
        acted = self.rows["acted"][times % self._capacity, self._copies[:, None]] & (times >= 0)
        chosen = acted & (acted.cumsum(axis=1) <= steps)
        return self._batch(times[chosen], chosen.nonzero()[0])
