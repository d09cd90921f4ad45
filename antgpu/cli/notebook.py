"""A progress bar for a caller in Python: in a notebook, or else on standard error."""

import html
import sys
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any

from antgpu.progress import REPORT_SECONDS, Listener, listening


class NotebookBar(Listener):
    """Plain HTML, which needs no widgets."""

    def __init__(self, display: Any) -> None:
        self._display = display
        self._handles: dict[str, Any] = {}
        self._due = 0.0

    def note(self, line: str) -> None:
        print(line, file=sys.stderr)

    def advance(self, stage: str, fraction: float, detail: str = "") -> None:
        if stage in self._handles and fraction < 1 and monotonic() < self._due:
            return
        self._due = monotonic() + REPORT_SECONDS
        bar = {
            "text/html": f'{stage} <progress value="{fraction:.3f}"></progress> {html.escape(detail)}',
            "text/plain": f"{stage} {fraction:.0%} {detail}",
        }
        if self._handles.get(stage):
            self._handles[stage].update(bar, raw=True)
        else:
            self._handles[stage] = self._display(bar, raw=True, display_id=True)


def progress_bar() -> AbstractContextManager[Any]:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return listening(NotebookBar(ipython.display.display))
    from antgpu.cli.terminal import Display

    return Display()
