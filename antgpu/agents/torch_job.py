"""A training on PyTorch, as a job for the driver."""

from contextlib import ExitStack

import torch

from antgpu.agents.environments import Environment
from antgpu.agents.job import TrainingJob
from antgpu.agents.model import Weights, weights_of
from antgpu.agents.settings import Training
from antgpu.agents.storage import restore_trainer, trainer_state
from antgpu.agents.trainer import Trainer
from antgpu.backends import announce
from antgpu.backends.host import available_cores, processor_name
from antgpu.errors import InputError
from antgpu.io.archive import State
from antgpu.options import Hardware
from antgpu.progress import Tick
from antgpu.text import counted


def _choose_device(hardware: Hardware) -> tuple[str, torch.device, str]:
    """The backend's name, its device, and why `auto` chose it."""
    if hardware.backend in ("cpu", "serial"):
        return hardware.backend, torch.device("cpu"), ""
    if torch.cuda.is_available():
        reason = "PyTorch found a CUDA device" if hardware.backend == "auto" else ""
        return "cuda", torch.device("cuda"), reason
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
    return f"{processor_name()}, {counted(torch.get_num_threads(), 'thread')}"


class TorchJob(TrainingJob):
    def __init__(
        self, environment: Environment, settings: Training, hardware: Hardware, stack: ExitStack
    ) -> None:
        super().__init__(environment, settings, stack)
        self.backend, device, reason = _choose_device(hardware)
        self.hardware = _describe(device)
        self._trainer = Trainer(environment, settings, self.progress, device, stack)
        announce(self.backend, self.hardware, reason)

    def step(self, tick: Tick) -> None:
        if self.progress.evaluation_is_due(self.settings.eval_interval):
            self._trainer.evaluate(tick)
        else:
            self._trainer.advance()

    def settle(self, tick: Tick) -> None:
        if self.progress.steps > self.progress.at_last_evaluation("step"):
            self._trainer.evaluate(tick)

    def state(self) -> State:
        return trainer_state(self._trainer)

    def restore(self, state: State) -> None:
        restore_trainer(self._trainer, state)

    def kept_weights(self) -> Weights:
        return self._trainer.best if self.history else weights_of(self._trainer.model)

    def seconds(self) -> dict[str, float]:
        return {"total": self.history.clock.seconds, "updates": self.progress.update_seconds}
