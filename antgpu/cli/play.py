"""`antgpu play`."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from antgpu.agents.extra import require_extra
from antgpu.agents.settings import PlayOptions
from antgpu.cli import terminal
from antgpu.cli.flags import argument, make_command, out_flag
from antgpu.runs.folder import check_is_folder, json_text
from antgpu.text import counted


def _play(flags: dict[str, Any], words: str, out: str | None, json: bool) -> None:
    require_extra()
    from antgpu.agents.playing import play_saved

    for driver in "SDL_VIDEODRIVER", "SDL_AUDIODRIVER":  # pygame draws the frames, and needs no screen
        os.environ.setdefault(driver, "dummy")
    target = Path(out or words)
    wanted = target if out and target.suffix.lower() == ".gif" else target / "play.gif"
    check_is_folder(wanted.parent)
    with redirect_stdout(sys.stderr), terminal.Display():
        score, gif = play_saved(Path(words), PlayOptions.parse(flags), wanted)
    if json:
        print(json_text(asdict(score) | {"gif": gif and str(gif)}))
        return
    terminal.out.print(f"Score over {counted(score.episodes, 'episode')}: {score.in_words()}")
    if gif:
        terminal.out.print(f"Wrote {gif}")


_OUT = out_flag("A folder or a .gif file. Default: the run's folder.")
COMMAND = make_command(_play, [PlayOptions], [argument("DIR", "A folder from train."), _OUT])
