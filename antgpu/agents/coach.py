"""Takes a training from its options to its result, for the Python interface and the commands alike."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from antgpu.agents.compiled_learner import CompiledLearner, compiled_defaults
from antgpu.agents.environments import ATARI_EVAL_EPSILON, Environment, OwnEnv, examine
from antgpu.agents.evaluation import Evaluator
from antgpu.agents.learner import Learner
from antgpu.agents.model import new_model, set_weights
from antgpu.agents.outputs import write_outputs
from antgpu.agents.results import Score, Trained, history_array
from antgpu.agents.scenarios import read_training
from antgpu.agents.settings import Training
from antgpu.agents.storage import AGENT, stored_training
from antgpu.agents.torch_learner import TorchLearner, use_threads
from antgpu.engine.problem import hash_arrays
from antgpu.engine.settings import Hardware
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.formats import run_folder
from antgpu.formats.files import replacing
from antgpu.formats.scenario import scenario_text
from antgpu.reporting.watcher import Watcher

FINAL_EPISODES, BASELINE_EPISODES = 100, 30
NO_STEP_LIMIT = 10**9
NO_LIMIT = {"early_stop": False, "steps": NO_STEP_LIMIT, "time": None}
OUR_FILES = (*run_folder.OUR_FILES, AGENT)


def settle(options: Mapping[str, Any], own: OwnEnv | None = None) -> tuple[Training, Environment]:
    """Every option, with the defaults that suit the algorithm and the environment."""
    given = Training.parse(options)
    environment = examine(given, own)
    defaults = given.defaults(pixels=environment.has_pictures) | {
        "episode_steps": environment.episode_steps,
        "target_score": environment.target_score,
        "eval_epsilon": ATARI_EVAL_EPSILON * environment.atari,
    }
    if given.time:
        defaults["steps"] = NO_STEP_LIMIT
    if given.compiled:
        defaults |= compiled_defaults(given)
    return Training.parse(defaults | given.given()), environment


def _lifted(folder: Path, limits: Mapping[str, Any]) -> dict[str, Any]:
    """A new limit lifts the one that ended a finished run."""
    if not (limits and (folder / run_folder.SUMMARY).exists()):
        return {}
    rule = run_folder.read_summary(folder).get("stopped_by")
    return {name: value for name, value in NO_LIMIT.items() if name == rule}


@dataclass
class Coach:
    hardware: Hardware
    watcher: Watcher = field(default_factory=Watcher)
    own_env: OwnEnv | None = None

    def start(self, options: Mapping[str, Any], folder: Path | None) -> Trained:
        if folder:
            run_folder.check_unused(folder, OUR_FILES)
        settings, environment = settle(options, self.own_env)
        with ExitStack() as stack:
            learner = self._prepare(stack, environment, settings)
            if folder:
                stack.enter_context(run_folder.claimed(folder, OUR_FILES))
            return self._finish(stack, environment, settings, learner, folder)

    def resume(self, folder: Path, limits: Mapping[str, Any]) -> Trained:
        if not run_folder.holds_training(folder):
            raise InputError(f"{folder} is a run of `evolve`: continue it with antgpu.resume")
        limits = {name: value for name, value in limits.items() if value is not None}
        with ExitStack() as stack:
            stack.enter_context(run_folder.locked(folder))
            stored = stored_training(read_training(folder / run_folder.SCENARIO)).given()
            settings, environment = settle(stored | _lifted(folder, limits) | limits, self.own_env)
            learner = self._prepare(stack, environment, settings)
            if (done := learner.restore(folder)) >= settings.steps + settings.envs:
                raise InputError(f"{folder} has taken {done:,} steps already; --steps is the new total")
            (folder / run_folder.SUMMARY).unlink(missing_ok=True)  # it marks a run as finished
            return self._finish(stack, environment, settings, learner, folder)

    def _prepare(self, stack: ExitStack, environment: Environment, settings: Training) -> Learner:
        use_threads(stack, settings, self.hardware)
        kind = CompiledLearner if settings.compiled else TorchLearner
        return kind(environment, settings, self.hardware, self.watcher, stack)

    def _finish(
        self,
        stack: ExitStack,
        environment: Environment,
        settings: Training,
        learner: Learner,
        folder: Path | None,
    ) -> Trained:
        if folder:
            with replacing(folder / run_folder.SCENARIO) as scenario:
                scenario.write(scenario_text(settings.in_full()))
        outcome = learner.learn(folder)
        model, evaluator = (
            new_model(environment.shape, environment.actions, settings),
            Evaluator(environment, stack),
        )
        set_weights(model, outcome.weights)
        key = int(stream(settings.seed, Purpose.FINAL))
        agent, random = (
            Score.of(evaluator.scores(model, episodes, epsilon, key, partial(self.watcher.advance, stage)))
            for stage, episodes, epsilon in (
                ("Scoring", FINAL_EPISODES, settings.eval_epsilon),
                ("Baseline", BASELINE_EPISODES, 1),
            )
        )
        trained = Trained(
            agent=agent,
            random=random,
            steps=outcome.progress.steps,
            updates=outcome.progress.updates,
            best_step=outcome.progress.best_step,
            stopped_by=str(outcome.progress.stopped_by(settings)),
            seconds=outcome.seconds,
            digest=hash_arrays(*outcome.weights.values()),
            backend=outcome.backend,
            hardware=outcome.hardware,
            folder=folder,
            model=model,
            history=history_array(outcome.progress.history),
            settings=settings,
        )
        if folder:
            write_outputs(folder, trained)
        return trained
