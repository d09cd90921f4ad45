"""An agent's memory, which holds each frame once."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.environments import Environment
from antgpu.agents.vector_env import Observations


class Transitions(NamedTuple):
    """Each action is worth `rewards + discounts * value(later)`."""

    seen: Observations
    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]  # discounted and summed, over up to `return_steps` steps
    discounts: NDArray[np.float32]  # 0 after a termination, but not after a truncation
    later: Observations


def row_dtype(environment: Environment, has_masks: bool = False) -> np.dtype[Any]:
    """A frame and what was done on seeing it. No action follows an episode's last frame, or the newest."""
    fields: list[Any] = [
        ("frame", environment.dtype, environment.shape[1:] if environment.frames > 1 else environment.shape),
        ("earlier", np.uint8),  # how many frames of its stack lie in the same episode
        ("acted", np.bool_),
        ("terminal", np.bool_),
        ("action", np.int32),
        ("reward", np.float32),
    ]
    if has_masks:
        fields.append(("mask", np.bool_, (environment.actions,)))
    return np.dtype(fields, align=True)


class ReplayBuffer:
    """A ring of rows for each copy of the environment. Stacks and returns are put together when read."""

    def __init__(
        self, environment: Environment, copies: int, size: int, discount: float, return_steps: int
    ) -> None:
        self._frames = environment.frames
        self._environment = environment
        self._discount = discount
        self._ahead = np.arange(return_steps)
        self._capacity = math.ceil(size / copies)
        self._copies = np.arange(copies)
        # Time comes first, so that the rows in use are the first ones and the rest cost no memory.
        self.rows = np.zeros((self._capacity, copies), row_dtype(environment))
        self.counts = np.zeros(copies, np.int64)  # rows ever written

    @property
    def _masked(self) -> bool:
        return "mask" in (self.rows.dtype.names or ())

    def _keep_masks(self) -> None:
        """From the first that the environment gives, which may be long after its first `reset`."""
        used = self.rows[: self.counts.max()]
        self.rows = np.zeros(self.rows.shape, row_dtype(self._environment, has_masks=True))
        self.rows[list(used.dtype.names or ())][: len(used)] = used
        self.rows["mask"][: len(used)] = True

    def restore(self, rows: NDArray[Any], counts: NDArray[np.int64]) -> None:
        """`rows` are those in use."""
        self.rows = np.zeros(
            self.rows.shape, row_dtype(self._environment, "mask" in (rows.dtype.names or ()))
        )
        self.rows[: len(rows)] = rows
        self.counts = counts

    def _index(self, times: NDArray[Any], copies: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return times % self._capacity, copies

    def _append(self, copies: NDArray[Any], seen: Observations, earlier: Any) -> None:
        if seen.masks is not None and not self._masked:
            self._keep_masks()
        at = self._index(self.counts[copies], copies)
        self.rows["frame"][at] = seen.observations[:, -1] if self._frames > 1 else seen.observations
        self.rows["earlier"][at] = earlier
        self.rows["acted"][at] = False
        if self._masked:
            self.rows["mask"][at] = True if seen.masks is None else seen.masks
        self.counts[copies] += 1

    def begin(self, copies: NDArray[Any], seen: Observations) -> None:
        """Note the first observation of these copies' new episodes."""
        self._append(copies, seen, 0)

    def record(
        self, actions: NDArray[Any], rewards: NDArray[Any], terminal: NDArray[Any], seen: Observations
    ) -> None:
        """Note every copy's action, and what it led to."""
        at = self._index(self.counts - 1, self._copies)
        self.rows["action"][at] = actions
        self.rows["reward"][at] = rewards
        self.rows["terminal"][at] = terminal
        self.rows["acted"][at] = True
        self._append(self._copies, seen, np.minimum(self.rows["earlier"][at] + 1, self._frames - 1))

    def _seen(self, times: NDArray[Any], copies: NDArray[Any]) -> Observations:
        at = self._index(times, copies)
        masks = self.rows["mask"][at] if self._masked else None
        if self._frames == 1:
            return Observations(self.rows["frame"][at], masks)
        # An episode's first frame fills the stack, as in Gymnasium's FrameStackObservation.
        back = np.minimum(np.arange(self._frames)[::-1], self.rows["earlier"][at][:, None])
        return Observations(self.rows["frame"][self._index(times[:, None] - back, copies[:, None])], masks)

    def _batch(self, times: NDArray[Any], copies: NDArray[Any]) -> Transitions:
        at = self._index(times[:, None] + self._ahead, copies[:, None])
        taken = np.logical_and.accumulate(self.rows["acted"][at], axis=1)
        after = np.cumprod(np.where(taken, self._discount * ~self.rows["terminal"][at], 1), axis=1)
        rewards = self.rows["reward"][at] * taken
        return Transitions(
            seen=self._seen(times, copies),
            actions=self.rows["action"][self._index(times, copies)].astype(np.int64),
            rewards=(rewards[:, 0] + (rewards[:, 1:] * after[:, :-1]).sum(axis=1)).astype(np.float32),
            discounts=after[:, -1].astype(np.float32),
            later=self._seen(times + taken.sum(axis=1), copies),
        )

    def sample(self, size: int, rng: np.random.Generator) -> Transitions:
        """Steps drawn evenly from those whose whole stack is still held."""
        oldest = np.where(self.counts > self._capacity, self.counts - self._capacity + self._frames - 1, 0)
        copies = rng.integers(len(self.counts), size=size)
        times = np.empty(size, np.int64)
        redraw = np.arange(size)
        while redraw.size:
            times[redraw] = rng.integers(oldest[copies[redraw]], self.counts[copies[redraw]])
            redraw = redraw[~self.rows["acted"][self._index(times[redraw], copies[redraw])]]
        return self._batch(times, copies)

    def latest(self, steps: int) -> Transitions:
        """Each copy's last steps. Those lie in its last `2 * steps + 1` rows, however short the episodes."""
        times = self.counts[:, None] - 1 - np.arange(2 * steps + 1)
        acted = self.rows["acted"][self._index(times, self._copies[:, None])] & (times >= 0)
        chosen = acted & (acted.cumsum(axis=1) <= steps)
        return self._batch(times[chosen], chosen.nonzero()[0])
