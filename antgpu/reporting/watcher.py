"""How long work tells a person what it is doing."""

from antgpu.engine.problem import Problem
from antgpu.progress import Listener


class Watcher(Listener):
    """Is told how a run is going. This one keeps quiet."""

    def starting(self, problem: Problem) -> None: ...

    def using(self, backend: str, hardware: str, reason: str) -> None: ...
