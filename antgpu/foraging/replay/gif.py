"""A replay as a GIF. `page.html` draws the same picture in a browser."""

import math
from typing import IO

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from antgpu.foraging.replay.scene import Colony, Scene
from antgpu.plotting.style import BLUE, GREEN, INK, ORANGE, RED

FRAMES_PER_ANT = 3
FEWEST_FRAMES = 40
MOST_FRAMES = 150
FRAME_MILLISECONDS = 110
LAST_FRAME_MILLISECONDS = 2000
SHRINKING = 2  # it is drawn large and then halved, which smooths its lines
CAPTION_HEIGHT = 76
FONT = ImageFont.load_default(28)
FAINTEST_TRAIL = 0.02
COLOURS = 64


def _disc(pen: ImageDraw.ImageDraw, x: float, y: float, radius: float, fill: str, outline: str) -> None:
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill, outline, 3)


def _draw_trails(pen: ImageDraw.ImageDraw, colony: Colony, home: int) -> None:
    for index, ant in enumerate(colony.ants[:home]):
        opacity = colony.trail_opacity * colony.trail_kept ** (home - 1 - index)
        if opacity > FAINTEST_TRAIL and len(ant.trail) > 2:
            pen.line(ant.trail, (*ImageColor.getrgb(ORANGE), round(255 * opacity)), 9)


def _draw_places(pen: ImageDraw.ImageDraw, scene: Scene, colony: Colony, time: float) -> None:
    radius = 15 if len(scene.foods) <= 40 else 7
    for (x, y), bites in zip(scene.foods, colony.bites, strict=True):
        taken = sum(bite <= time for bite in bites)
        filled = 1 - taken / scene.portions if scene.portions else taken
        _disc(pen, x, y, radius, "white", GREEN)
        if filled:
            _disc(pen, x, y, radius * math.sqrt(filled), GREEN, GREEN)
    x, y = scene.nest
    pen.rectangle((x - 12, y - 12, x + 12, y + 12), RED, "white", 2)


def _panel(scene: Scene, backdrop: Image.Image, colony: Colony, time: float) -> Image.Image:
    home = int(time)
    ant = colony.ants[min(home, len(colony.ants) - 1)]
    along = time - home if home < len(colony.ants) else 1
    walked = ant.walk[: 2 + 2 * round(along * (len(ant.walk) // 2 - 1))]
    picture = backdrop.copy()
    pen = ImageDraw.Draw(picture, "RGBA")
    _draw_trails(pen, colony, home)
    pen.line(walked, BLUE, 3)
    _draw_places(pen, scene, colony, time)
    _disc(pen, walked[-2], walked[-1], 9, INK, "white")
    panel = Image.new("RGB", (picture.width, picture.height + CAPTION_HEIGHT), "white")
    panel.paste(picture, (0, CAPTION_HEIGHT))
    distance = ant.walked_before + along * ant.walked
    shown = f"{distance:,.0f}" if colony.walked >= 1000 else f"{distance:.3g}"
    caption = f"{colony.name.capitalize()}: ant {ant.number:,} of {colony.total_ants:,}, walked {shown}"
    ImageDraw.Draw(panel).text((20, CAPTION_HEIGHT / 2), caption, INK, FONT, "lm")
    return panel.reduce(SHRINKING)


def _frame(scene: Scene, backdrop: Image.Image, time: float) -> Image.Image:
    panels = [np.asarray(_panel(scene, backdrop, colony, time)) for colony in scene.colonies]
    gutter = np.full((len(panels[0]), 8, 3), 255, np.uint8)
    return Image.fromarray(np.hstack([panels[0], gutter, panels[1]]))


def write_gif(file: IO[bytes], scene: Scene, backdrop: Image.Image) -> None:
    ants = len(scene.colonies[0].ants)
    count = min(MOST_FRAMES, max(FEWEST_FRAMES, FRAMES_PER_ANT * ants))
    times = [*((np.arange(count) + 0.9) * ants / count).tolist(), ants]
    frames = [_frame(scene, backdrop, time) for time in times]
    # One palette for all lets a frame store only what has changed.
    palette = Image.fromarray(np.vstack(list(map(np.asarray, frames[:: count // 6])))).quantize(
        COLOURS, Image.Quantize.FASTOCTREE
    )
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [FRAME_MILLISECONDS] * count + [LAST_FRAME_MILLISECONDS]
    first.save(file, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
