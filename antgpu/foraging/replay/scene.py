"""A replay in pixels, thinned to a size that a page and a GIF can hold.

Time is counted in ants: at 2.5 the third ant of each colony is half way along its walk.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from antgpu.foraging.replay.walking import ColonyRun, Replay
from antgpu.foraging.walks import AntWalk, Walks
from antgpu.io.network import Network
from antgpu.plotting.layout import lay_out
from antgpu.plotting.longitudes import unwrapped

SIDE = 900  # pixels, of the longer side
MARGIN = 20
LEAST_SIDE = 300
WALL = "#cfd3d8"
STREET = "#b9bec5"
MOST_ANTS = 500
MOST_FOODS = 3000
WALK_POINTS = 100_000  # for each colony, as is the next
TRAIL_POINTS = 40_000
PORTIONS = 10  # in which a food is seen to run out

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Ant:
    number: int  # from 1
    walk: list[int]  # x, y, x, y...
    trail: list[int]
    walked_before: float  # by the whole colony
    walked: float
    delivered_before: int


@dataclass(frozen=True)
class Colony:
    name: str
    about: str
    fitness: float
    ants: list[Ant]
    total_ants: int
    walked: float
    delivered: int
    trail_opacity: float
    trail_kept: float  # from one shown ant to the next
    bites: list[list[float]]  # for each food, the times at which a portion was taken


@dataclass(frozen=True)
class Scene:
    size: tuple[int, int]
    nest: list[int]
    foods: list[list[int]]
    portions: int  # of a food; 0 if it never runs out
    colonies: list[Colony]


class Projection:
    """From a graph's coordinates to pixels."""

    def __init__(self, network: Network) -> None:
        self.xy = lay_out(network) if network.xy is None else network.xy.copy()
        self._is_geographic = network.geographic
        self._stretch = np.array([1.0, -1.0 if network.grid is None else 1.0])  # a page's y runs down
        if network.geographic:
            self.xy[:, 0] = unwrapped(self.xy[:, 0])
            self._stretch[0] = math.cos(math.radians(self.xy[:, 1].mean()))
        corners = self.xy if network.grid is None else np.array([(0, 0), network.grid.shape[::-1]]) - 0.5
        flat = corners * self._stretch
        extent = np.ptp(flat, axis=0)
        self._centre = flat.min(axis=0) + extent / 2
        self._scale = (SIDE - 2 * MARGIN) / (extent.max() or 1)
        width, height = np.maximum(np.rint(extent * self._scale) + 2 * MARGIN, LEAST_SIDE)
        self.size = int(width), int(height)

    def __call__(self, points: Points) -> list[int]:
        """As x, y, x, y..."""
        offsets = points * self._stretch - self._centre
        if self._is_geographic:  # a street's bends may be given in another turn of the globe
            offsets[:, 0] -= 360 * self._stretch[0] * np.rint(offsets[:, 0] / (360 * self._stretch[0]))
        pixels: list[int] = (
            np.rint(offsets * self._scale + np.divide(self.size, 2)).astype(int).ravel().tolist()
        )
        return pixels


def backdrop(network: Network, project: Projection) -> Image.Image:
    if network.grid is not None:
        image = Image.new("RGB", project.size, WALL)
        left, top, right, bottom = project(np.array([(0, 0), network.grid.shape[::-1]]) - 0.5)
        floor = Image.fromarray(network.grid).resize((max(1, right - left), max(1, bottom - top)))
        image.paste("white", (left, top), floor)
        return image
    image = Image.new("RGB", project.size, "white")
    pen = ImageDraw.Draw(image)
    streets = network.streets_among(np.ones(len(network.nodes), bool))
    for line in network.polylines(streets, project.xy):
        pen.line(project(line), STREET, 2 if len(streets) < 10_000 else 1)
    return image


def _thinned(items: NDArray[Any], most: int) -> NDArray[Any]:
    """Evenly, keeping the first and the last."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).round().astype(int)]


def _line(walks: Walks, walk: AntWalk, xy: Points, most: int) -> Points:
    """With the bends of its streets, if it is short enough for them to show."""
    network = walks.level.network
    nodes = walks.nodes_of(walk)
    if not network.geometries or len(nodes) > most:
        return xy[_thinned(nodes, most)]
    pieces = [xy[nodes[:1]]]
    for arc, is_back, node in zip(walk.arcs, walk.is_back, nodes[1:], strict=True):
        street = network.line_along([network.tail[arc], network.head[arc]], xy)
        pieces += [(street[::-1] if is_back else street)[1:-1], xy[node][None]]
    return _thinned(np.concatenate(pieces), most)


def _bites(walks: Walks, portions: int, time_of: Callable[[NDArray[Any]], NDArray[Any]]) -> list[list[float]]:
    network, sites = walks.level
    eaters: dict[int, list[int]] = {food: [] for food in sites.foods}
    for number, walk in enumerate(walks.ants):
        if len(walk.trail):
            eaters[int(network.head[walk.trail[-1]])].append(number)
    chosen = (_thinned(np.array(own), portions) if portions else np.array(own[:1]) for own in eaters.values())
    return [time_of(own).tolist() for own, _ in zip(chosen, range(MOST_FOODS), strict=False)]


def _colony(run: ColonyRun, project: Projection, portions: int) -> Colony:
    walks = run.walks
    shown = _thinned(np.arange(len(walks.ants)), MOST_ANTS)
    distances = walks.distances()
    walked = np.cumsum([0, *distances])
    delivered = np.cumsum([0, *(len(walk.trail) > 0 for walk in walks.ants)])
    ants = []
    for number in shown.tolist():
        walk = walks.ants[number]
        trail = AntWalk(walk.trail, np.zeros(len(walk.trail), bool), walk.trail)
        ant = Ant(
            number=number + 1,
            walk=project(_line(walks, walk, project.xy, WALK_POINTS // len(shown))),
            trail=project(_line(walks, trail, project.xy, TRAIL_POINTS // len(shown))),
            walked_before=float(walked[number]),
            walked=float(distances[number]),
            delivered_before=int(delivered[number]),
        )
        ants.append(ant)
    return Colony(
        name=run.name,
        about=run.about,
        fitness=run.fitness,
        ants=ants,
        total_ants=len(walks.ants),
        walked=float(walked[-1]),
        delivered=int(delivered[-1]),
        trail_opacity=0.6 * run.genes["deposit"] ** 0.25,
        trail_kept=(1 - run.genes.get("evaporation", 0)) ** (len(walks.ants) / len(shown)),
        bites=_bites(walks, portions, lambda numbers: np.searchsorted(shown, numbers) + 1),
    )


def scene_of(replay: Replay) -> tuple[Scene, Image.Image]:
    network = replay.problem.network
    nest, foods = replay.problem.places
    rules = replay.problem.rules
    project = Projection(network)
    portions = min(PORTIONS, rules.food_units) if rules.objective == "harvest" else 0
    scene = Scene(
        size=project.size,
        nest=project(project.xy[[nest]]),
        foods=[project(project.xy[[food]]) for food in foods[:MOST_FOODS]],
        portions=portions,
        colonies=[_colony(it, project, portions) for it in replay.runs],
    )
    return scene, backdrop(network, project)
