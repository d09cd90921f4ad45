"""What a training on PyTorch and a compiled one have in common, as jobs for the driver."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from antgpu.agents.environments import Environment
from antgpu.agents.evaluation import PolicyEvaluator
from antgpu.agents.model import Weights, new_model, set_weights
from antgpu.agents.progress import TrainingProgress
from antgpu.agents.results import Score, Trained
from antgpu.agents.settings import Training
from antgpu.agents.storage import write_agent
from antgpu.engine.problem import hash_arrays
from antgpu.engine.race import interval_columns
from antgpu.engine.streams import Purpose, stream
from antgpu.io.csv_writer import write_table
from antgpu.progress import advance
from antgpu.runs.folder import RESULTS
from antgpu.runs.job import Counters, Job, Recorder
from antgpu.text import rounded

FINAL_EPISODES = 100
BASELINE_EPISODES = 30


class _AgentFile(Recorder):
    """Saved with each checkpoint, so that an unfinished run can be played."""

    def __init__(self, folder: Path, job: "TrainingJob") -> None:
        self._folder = folder
        self._job = job

    def before_checkpoint(self) -> None:
        if weights := self._job.kept_weights():
            write_agent(self._folder, self._job.settings, self._job.environment, weights)


class TrainingJob(Job):
    stage = "Training"
    backend: str
    hardware: str

    def __init__(self, environment: Environment, settings: Training, stack: ExitStack) -> None:
        self.environment = environment
        self.settings = settings
        self.progress = TrainingProgress()
        self.history = self.progress.history
        self._stack = stack

    @abstractmethod
    def kept_weights(self) -> Weights:
        """Those of the best evaluation so far."""

    @abstractmethod
    def seconds(self) -> dict[str, float]: ...

    def options(self) -> dict[str, Any]:
        return self.settings.in_full()

    def counters(self) -> Counters:
        return self.progress.counters()

    def status(self) -> str:
        score = f", score {rounded(self.history.rows['score'][-1])}" if self.history else ""
        return f"step {self.progress.steps:,}{score}"

    def recorders(self, folder: Path) -> Sequence[Recorder]:
        return [_AgentFile(folder, self)]

    def finish(self, stopped_by: str, folder: Path | None) -> Trained:
        weights = self.kept_weights()
        model = new_model(self.environment.shape, self.environment.actions, self.settings)
        set_weights(model, weights)
        evaluator = PolicyEvaluator(self.environment, self._stack)
        key = int(stream(self.settings.seed, Purpose.FINAL))

        def score(stage: str, episodes: int, epsilon: float) -> Score:
            return Score.of(evaluator.scores(model, episodes, epsilon, key, partial(advance, stage)))

        return Trained(
            agent=score("Scoring", FINAL_EPISODES, self.settings.eval_epsilon),
            random=score("Baseline", BASELINE_EPISODES, epsilon=1),
            steps=self.progress.steps,
            updates=self.progress.updates,
            best_step=self.progress.best_step,
            stopped_by=stopped_by,
            seconds=self.seconds(),
            digest=hash_arrays(*weights.values()),
            backend=self.backend,
            hardware=self.hardware,
            folder=folder,
            model=model,
            history=self.history.rows.copy(),
            settings=self.settings,
        )

    def write_results(self, folder: Path, result: Trained) -> None:
        super().write_results(folder, result)
        rows = [
            {"name": name, "score": it.score, **interval_columns(it.interval), "episodes": it.episodes}
            for name, it in (("agent", result.agent), ("random", result.random))
        ]
        write_table(folder / RESULTS, rows)
