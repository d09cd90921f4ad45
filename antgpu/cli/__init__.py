"""The `antgpu` command. Each part imports what it needs only when it runs."""

import atexit
import gc
import sys

from antgpu import interrupts


def main() -> None:
    """Signals are taken over before the slow imports, so that an early Ctrl-C is as quiet as a late one."""
    try:
        with interrupts.all_as_ctrl_c():
            from antgpu.cli.program import run

            status = run()
    except KeyboardInterrupt:
        status = interrupts.EXIT_STATUS
    atexit.register(gc.freeze)  # or Python spends a fifth of a second on collecting before it exits
    sys.exit(status)
