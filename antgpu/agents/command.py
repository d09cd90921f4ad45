"""`train`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antgpu.agents.extra import require_extra
from antgpu.agents.progress import TrainingProgress
from antgpu.agents.results import AGENT, Trained
from antgpu.agents.settings import ALGORITHMS, Training
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.options import MOST_COUNT, Hardware, Options, TextEncoding
from antgpu.runs.command import Argument, Command, Paragraph, Target
from antgpu.runs.job import Counters, Job
from antgpu.runs.scenario import BUNDLED, find_scenario, read_scenario
from antgpu.text import command_line, rounded

if TYPE_CHECKING:
    from antgpu.agents.environments import Environment, OwnEnv

SCENARIOS = BUNDLED / "agents"


def settle(options: Mapping[str, Any], own: "OwnEnv | None" = None) -> tuple[Training, "Environment"]:
    """Every option, with the defaults that suit the algorithm and the environment."""
    from antgpu.agents.compiled_job import check_compilable
    from antgpu.agents.environments import ATARI_EVAL_EPSILON, examine

    given = Training.picked_from(options)
    environment = examine(given, own)
    defaults = given.defaults(pixels=environment.has_pictures) | {
        "episode_steps": environment.episode_steps,
        "target_score": environment.target_score,
        "eval_epsilon": ATARI_EVAL_EPSILON if environment.atari else 0.0,
    }
    if given.time:
        defaults["steps"] = MOST_COUNT
    if given.compiled:
        check_compilable(given)
        defaults |= read_scenario(SCENARIOS / "evolved.toml", Train())
    return Training.parse(defaults | given.given()), environment


class Train(Command):
    """PyTorch is imported only for a job, so that a report does not need it."""

    name = "train"
    report = "antgpu.agents.page:TRAININGS"
    argument = Argument(
        "ALGORITHM",
        "dqn, ddqn or a2c; or a scenario that names one. Flags override it. "
        "Defaults suit the algorithm and the environment.",
    )
    limits = ("steps", "time")
    count = "steps"
    target = Target("target_score", is_higher_better=lambda _: True, switch="early_stop")
    own_files = (AGENT,)

    def option_groups(self) -> Sequence[type[Options]]:
        return Training, Hardware, TextEncoding

    def check(self, options: Mapping[str, Any]) -> None:
        if "algorithm" not in options:
            raise InputError('it names no algorithm: add a line such as algorithm = "dqn"')
        super().check(options)

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        (name,) = words
        if name.lower() in ALGORITHMS:
            return {"algorithm": name.lower()}
        return read_scenario(find_scenario(name, SCENARIOS, ALGORITHMS), self, encoding)

    def new_job(self, options: Mapping[str, Any], given: "OwnEnv | None", stack: ExitStack) -> Job:
        require_extra()
        from antgpu.agents.compiled_job import CompiledTrainingJob
        from antgpu.agents.torch_job import TorchJob, use_threads

        settings, environment = settle(options, given)
        hardware = Hardware.picked_from(options)
        use_threads(stack, settings, hardware)
        return (CompiledTrainingJob if settings.compiled else TorchJob)(
            environment, settings, hardware, stack
        )

    def stored_state(self, folder: Path, options: Mapping[str, Any]) -> State | None:
        if not options.get("compiled"):
            return super().stored_state(folder, options)
        require_extra()
        from antgpu.agents.compiled_job import stand_in_for_checkpoint

        return stand_in_for_checkpoint(folder)

    def counters_in(self, state: State) -> Counters:
        progress = TrainingProgress()
        progress.restore(state.part("progress"))
        return progress.counters()

    def folder_stem(self, words: Sequence[str], options: Mapping[str, Any], flags: Mapping[str, Any]) -> str:
        return str(options["algorithm"])

    def step_size(self, options: Mapping[str, Any]) -> int:
        return Training.picked_from(options).envs

    def closing_text(self, result: Trained) -> Iterator[Paragraph]:
        settings = result.settings
        target = settings.target_score
        yield f"{settings.algorithm} on {settings.env}: {result.agent.in_words()}"
        random = rounded(result.random.score)
        yield f"The mean of {result.agent.episodes} fresh episodes; random actions get {random}."
        ending = f", stopped on reaching {target:g}" if result.stopped_by == "early_stop" else ""
        work = f"{result.steps:,} steps and {result.updates:,} updates"
        yield f"{work} in {result.seconds['total']:.2f} s{ending}"
        if result.best_step != result.steps:
            yield f"The agent is that of the best evaluation, at step {result.best_step:,}."
        if target is not None and result.score < target:
            more = command_line("resume", result.folder)
            yield f"It is below the target of {target:g}. Train on with: {more} ", Option("steps", "N")
        yield f"Watch it with: {command_line('play', result.folder)}"
