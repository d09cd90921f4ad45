"""A training on PyTorch from its first step to its last, with checkpoints."""

from contextlib import ExitStack
from pathlib import Path
from time import perf_counter

import torch

from antgpu.agents.environments import Environment
from antgpu.agents.history import append_history, write_history
from antgpu.agents.learner import Learner, Outcome
from antgpu.agents.model import weights_of
from antgpu.agents.settings import Training
from antgpu.agents.storage import restore_checkpoint, write_agent, write_checkpoint
from antgpu.agents.trainer import Trainer
from antgpu.backends.host import available_cores, processor_name
from antgpu.engine.settings import Hardware
from antgpu.errors import InputError
from antgpu.formats.journal import next_checkpoint
from antgpu.formats.run_folder import CHECKPOINT
from antgpu.interrupts import interrupts_held
from antgpu.reporting.watcher import Watcher


def _choose_device(hardware: Hardware) -> tuple[str, torch.device, str]:
    """The backend's name, its device, and why `auto` chose it."""
    if hardware.backend in ("cpu", "serial"):
        return hardware.backend, torch.device("cpu"), ""
    if torch.cuda.is_available():
        return "cuda", torch.device("cuda"), "PyTorch found a CUDA device" * (hardware.backend == "auto")
    if hardware.backend == "cuda":
        fix = "check the driver with nvidia-smi" if torch.version.cuda else "install a CUDA build of it"
        raise InputError(f"PyTorch {torch.__version__} finds no CUDA device: {fix}")
    return "cpu", torch.device("cpu"), "PyTorch finds no CUDA device"


def use_threads(stack: ExitStack, settings: Training, hardware: Hardware) -> None:
    """Until `stack` closes. An MLP's work is too small to share."""
    stack.callback(torch.set_num_threads, torch.get_num_threads())
    useful = available_cores() if settings.convolutions else 1
    torch.set_num_threads(1 if hardware.backend == "serial" else hardware.threads or useful)


def _describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{processor_name()}, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"


class TorchLearner(Learner):
    def __init__(
        self,
        environment: Environment,
        settings: Training,
        hardware: Hardware,
        watcher: Watcher,
        stack: ExitStack,
    ) -> None:
        backend, device, reason = _choose_device(hardware)
        self._trainer, self._watcher = Trainer(environment, settings, device, stack), watcher
        self._place, self._due = (backend, _describe(device)), next_checkpoint()
        self._environment = environment
        watcher.using(*self._place, reason)

    def restore(self, folder: Path) -> int:
        if (folder / CHECKPOINT).exists():
            restore_checkpoint(folder / CHECKPOINT, self._trainer)
        return self._trainer.progress.steps

    def _save(self, folder: Path | None) -> None:
        trainer, started = self._trainer, perf_counter()
        if folder:
            write_checkpoint(folder / CHECKPOINT, trainer)
            weights = trainer.best if trainer.progress.history else weights_of(trainer.model)
            write_agent(folder, trainer.settings, self._environment, weights)
        self._due = next_checkpoint(perf_counter() - started)

    def learn(self, folder: Path | None) -> Outcome:
        trainer, settings, progress = self._trainer, self._trainer.settings, self._trainer.progress

        def between_steps(_: float = 0) -> None:
            if interrupted.is_set():
                self._save(folder)
                raise KeyboardInterrupt
            self._watcher.advance("Training", *progress.status(settings))

        if folder:
            write_history(folder, progress.history)
        with interrupts_held() as interrupted:
            while progress.evaluation_due(settings) or not progress.stopped_by(settings):
                if not progress.evaluation_due(settings):
                    trainer.advance()
                elif (row := trainer.evaluate(between_steps)) and folder:
                    append_history(folder, row)
                between_steps()
                if perf_counter() >= self._due:
                    self._save(folder)
            self._save(folder)
            between_steps()
        seconds = {"total": progress.seconds, "updates": progress.update_seconds}
        return Outcome(progress, trainer.best, seconds, *self._place)
