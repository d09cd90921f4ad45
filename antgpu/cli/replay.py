"""`antgpu replay`."""

from pathlib import Path
from typing import Any

from antgpu.cli import terminal
from antgpu.cli.flags import argument, make_command, out_flag
from antgpu.foraging.replay.walking import OPTION_GROUPS, walk_again
from antgpu.runs.folder import json_text
from antgpu.text import rounded


def _replay(flags: dict[str, Any], words: str, out: str | None, json: bool) -> None:
    from antgpu.foraging.replay.files import GIF, PAGE, WALKS, write_replay

    folder = Path(out or words)
    with terminal.Display():
        replay = write_replay(folder, walk_again(Path(words), flags))
    summary = replay.summary()
    if json:
        print(json_text(summary))
        return
    for name, run in (summary["name"], summary), *summary["baselines"].items():
        distance = f"{run['distance']:,.0f}" if run["distance"] >= 1000 else rounded(run["distance"])
        walked = f"walked {distance} in {run['steps']:,} steps"
        result = f"delivered {run['deliveries']:,}: a fitness of {rounded(run['fitness'])}"
        terminal.out.print(f"The {name} ants {walked}, and {result}")
    terminal.out.print(f"Wrote {folder / PAGE}, with {GIF} and {WALKS} beside it")


_OUT = out_flag("The folder to write. Default: the run's own.")
COMMAND = make_command(_replay, OPTION_GROUPS, [argument("DIR", "A run of foraging ants."), _OUT])
