"""How far a training has come."""

import math
from statistics import fmean

from antgpu.io.archive import State
from antgpu.runs.history import History
from antgpu.runs.job import Counters

HISTORY_COLUMNS = [
    ("step", "i8"),
    ("updates", "i8"),
    ("episodes", "i8"),
    ("train_score", "f8"),  # the mean of the training episodes that ended since the last row, or NaN
    ("loss", "f8"),  # the mean since the last row, or NaN
    ("score", "f8"),
    ("seconds", "f8"),
]
_SAVED = (
    "steps",
    "updates",
    "update_seconds",
    "confirmed_score",
    "best_step",
    "recent_returns",
    "recent_loss",
)


class TrainingProgress:
    """Its history has a row for each evaluation."""

    def __init__(self) -> None:
        self.history = History(HISTORY_COLUMNS)
        self.steps = 0
        self.updates = 0
        self.update_seconds = 0.0
        self.confirmed_score = math.nan  # that the last evaluation showed beyond doubt, if it was tested
        self.best_step = 0
        self.recent_returns: list[float] = []
        self.recent_loss = 0.0

    def at_last_evaluation(self, count: str) -> int:
        return int(self.history.rows[count][-1]) if self.history else 0

    def evaluation_is_due(self, interval: int) -> bool:
        return self.steps // interval > self.at_last_evaluation("step") // interval

    def add_evaluation(self, score: float) -> None:
        episodes = self.at_last_evaluation("episodes") + len(self.recent_returns)
        updates = self.updates - self.at_last_evaluation("updates")
        train_score = fmean(self.recent_returns or [math.nan])
        loss = self.recent_loss / updates if updates else math.nan
        self.history.append(
            self.steps, self.updates, episodes, train_score, loss, score, self.history.clock.seconds
        )
        self.recent_returns = []
        self.recent_loss = 0.0

    def counters(self) -> Counters:
        return {"target_score": self.confirmed_score, "steps": self.steps, "time": self.history.clock.seconds}

    def state(self) -> State:
        return State({name: getattr(self, name) for name in _SAVED}) | self.history.state()

    def restore(self, state: State) -> None:
        for name in _SAVED:
            setattr(self, name, state.values[name])
        self.history.restore(state)
