"""Where the nest and the foods are: as given, else as the file marks them, else at random."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, warn
from antgpu.foraging.options import DEFAULT_FOOD_COUNT, Point
from antgpu.foraging.random_sites import draw_nest, draw_sites, reachable
from antgpu.io.network import Network
from antgpu.text import listed

FAR_OFF = 10  # diagonals of the map: a nearer point may be meant to pick a corner


class Sites(NamedTuple):
    nest: int
    foods: tuple[int, ...]


def _nearest_on_plane(xy: NDArray[np.float64], point: Point) -> int:
    distances = np.hypot(*(xy - point).T)
    if distances.min() > FAR_OFF * np.hypot(*np.ptp(xy, axis=0)) > 0:
        (west, south) = xy.min(axis=0)
        (east, north) = xy.max(axis=0)
        raise InputError(
            f"the point {point[0]},{point[1]} is far outside the map, whose units are not degrees: "
            f"give X,Y with x from {west:.10g} to {east:.10g} and y from {south:.10g} to {north:.10g}"
        )
    return int(distances.argmin())


def _nearest_cell(grid: NDArray[np.bool_], xy: NDArray[np.float64], point: Point) -> int:
    height, width = grid.shape
    x, y = map(round, point)
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(
            f"the cell {x},{y} is off the map, whose X,Y go from 0,0 to {width - 1},{height - 1}"
        )
    node = int(np.hypot(*(xy - point).T).argmin())
    if not grid[y, x]:
        warn(
            "the cell {},{} is blocked, so the nearest open one is taken: {:.0f},{:.0f}".format(
                x, y, *xy[node]
            )
        )
    return node


def nearest_node(network: Network, point: Point) -> int:
    """The node nearest to (x, y), or on a map to (latitude, longitude) in the order that lies on it."""
    if network.xy is None:
        raise InputError(
            "the graph has no coordinates, so name nodes instead of points, with ",
            Option("nest"),
            " and ",
            Option("food"),
        )
    if network.grid is not None:
        return _nearest_cell(network.grid, network.xy, point)
    if not network.geographic:
        return _nearest_on_plane(network.xy, point)
    for longitude, latitude in point[::-1], point:
        offsets = (network.xy - (longitude, latitude) + 180) % 360 - 180
        distances = np.hypot(offsets[:, 0] * np.cos(np.radians(latitude)), offsets[:, 1])
        if abs(latitude) <= 90 and distances.min() <= np.hypot(*np.ptp(network.xy, axis=0)):
            return int(distances.argmin())
    longitude, latitude = network.xy.mean(axis=0)
    raise InputError(
        f"the point {point[0]},{point[1]} is far off the map, which is around {latitude:.4f},{longitude:.4f}"
    )


def _marked(network: Network, role: str) -> list[int]:
    return [node for node, marked in network.roles.items() if marked == role]


def _check_reach(network: Network, sites: Sites, foods_block: bool) -> None:
    reached = reachable(network, sites.nest, sites.foods if foods_block else ())
    if lost := [repr(network.nodes[food]) for food in sites.foods if not reached[food]]:
        nest = network.nodes[sites.nest]
        if len(lost) == len(sites.foods):
            raise InputError(f"no food can be reached from the nest {nest!r}")
        warn(
            f"no ant from {nest!r} can reach the food {listed(lost)}"
            + " without crossing another" * foods_block
        )


def settle_sites(
    network: Network,
    nests: list[int],
    foods: list[int],
    food_count: int | None,
    graph_seed: int,
    foods_block: bool = True,
) -> Sites:
    """Complete and check what was given, which may be nothing. An emptied food blocks no way."""
    nests = nests or _marked(network, "nest")
    foods = list(dict.fromkeys(foods or _marked(network, "food")))
    if len(nests) > 1:
        raise InputError(
            f"there can be one nest, not {listed([network.nodes[n] for n in nests])}: choose with ",
            Option("nest"),
        )
    nest = nests[0] if nests else None
    if nest is not None and nest in foods:
        raise InputError(f"{network.nodes[nest]!r} cannot be both the nest and a food")
    if nest is not None and network.first_arc[nest] == network.first_arc[nest + 1]:
        raise InputError(f"the nest {network.nodes[nest]!r} is isolated: no edge leads out of it")
    if foods and food_count not in (None, len(foods)):
        raise InputError(
            f"food_count is {food_count}, but {len(foods)} foods are already named or marked in the graph"
        )
    if not foods:
        nest, foods = draw_sites(network, nest, food_count or DEFAULT_FOOD_COUNT, graph_seed, foods_block)
    sites = Sites(draw_nest(network, foods, graph_seed) if nest is None else nest, tuple(foods))
    _check_reach(network, sites, foods_block)
    return sites


class Level(NamedTuple):
    """A graph with one placement of the nest and the foods."""

    network: Network
    sites: Sites
