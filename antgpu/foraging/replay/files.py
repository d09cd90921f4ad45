"""The files that `replay` writes."""

import base64
import io
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from antgpu import progress
from antgpu.foraging.replay.gif import write_gif
from antgpu.foraging.replay.scene import scene_of
from antgpu.foraging.replay.walking import Replay
from antgpu.io.csv_writer import Verbatim, write_rows
from antgpu.io.files import replacing
from antgpu.io.tabular.numbers import is_number
from antgpu.plotting import style
from antgpu.runs.folder import check_is_folder

WALKS = "walks.csv"
GIF = "replay.gif"
PAGE = "replay.html"
TITLE = "antgpu: a replay"
MEANINGS = {
    "steps": "Fitness grows with the steps for each delivery, from near 0, to 1 if no food is found.",
    "coverage": "Fitness is the number of foods that no ant found, plus up to 1 for the steps per delivery.",
    "harvest": "Fitness is the distance walked over the least that brings all the food home: 1 is perfect.",
}


def replay_files(folder: Path) -> list[Path]:
    """Those of a replay in this folder. Its page's title tells them from a user's own."""
    page = folder / PAGE
    if not (page.is_file() and f"<title>{TITLE}</title>".encode() in page.read_bytes()):
        return []
    return [path for path in (folder / WALKS, folder / GIF, page) if path.is_file()]


def _walk_rows(replay: Replay) -> Iterator[tuple[Any, Any]]:
    walks = replay.runs[0].walks
    names = [Verbatim(name) if is_number(name) else name for name in map(str, replay.problem.network.nodes)]
    yield "ant", "node"
    for number, walk in enumerate(walks.ants):
        yield from ((number, names[node]) for node in walks.nodes_of(walk).tolist())


def write_replay(folder: Path, replay: Replay) -> Replay:
    check_is_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    progress.advance("Drawing", 0)
    with replacing(folder / WALKS) as file:
        write_rows(file, _walk_rows(replay))
    scene, backdrop = scene_of(replay)
    backdrop.quantize(4).save(png := io.BytesIO(), "PNG")
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        title=TITLE,
        scene=asdict(scene),
        backdrop=base64.b64encode(png.getvalue()).decode(),
        place=replay.problem.title,
        objective=replay.problem.rules.objective,
        meaning=MEANINGS[replay.problem.rules.objective],
        style=style,
    )
    with replacing(folder / PAGE) as file:
        file.write(page)
    with replacing(folder / GIF, "wb") as file:
        write_gif(file, scene, backdrop)
    progress.advance("Drawing", 1)
    return replace(replay, folder=folder)
