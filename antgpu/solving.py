"""The Python interface to travelling-salesman problems."""

import warnings
from collections.abc import Hashable
from contextlib import closing, nullcontext, suppress
from itertools import pairwise, permutations
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from antgpu.backends import open_backend
from antgpu.engine.settings import BackendName, Count, Hardware, Seed
from antgpu.engine.validation import Options
from antgpu.errors import InputError, InputWarning, blaming
from antgpu.formats.delimited import Decimal
from antgpu.formats.files import read_toml
from antgpu.formats.places_csv import Columns
from antgpu.formats.run_folder import claimed
from antgpu.formats.tour_inputs import read_places
from antgpu.problems.attributes import network_from_networkx
from antgpu.problems.network import Network, find_nodes
from antgpu.problems.tours import classic, colonies
from antgpu.problems.tours.encoding import FEWEST_CITIES, encode
from antgpu.problems.tours.places import (
    GLOBE,
    PLANE,
    Ends,
    Places,
    places_at,
    places_in_matrix,
    places_on_network,
)
from antgpu.problems.tours.search import MOST_COLONIES, OutOfTime, Progress, Search, run_colonies
from antgpu.reporting.tour import Tour, make_tour
from antgpu.reporting.tour_outputs import TOUR_FILES, write_tour_outputs
from antgpu.reporting.watcher import Watcher

DEFAULT_SECONDS = 5.0


class Request(Options):
    time: Annotated[float, Field(gt=0)] | None = None
    generations: Count | None = None
    seed: Seed = 0
    optimum: Annotated[float, Field(gt=0)] | None = None
    figure_format: Literal["png", "pdf", "svg"] = "png"


def settle_ends(
    places: Places, is_open: bool, start: Hashable | None, end: Hashable | None, any_start: bool
) -> Ends:
    if any_start and start is not None:
        raise InputError("give --start or --any-start, not both")
    first = None if start is None else find_nodes(places.ids, [start], "start")[0]
    last = None if end is None else find_nodes(places.ids, [end], "end")[0]
    ends = Ends(is_open or any_start or end is not None, None if any_start else first or 0, last)
    if ends.end is not None and ends.start == ends.end and len(places.ids) > 1:
        raise InputError(
            f"the path would start and end at {places.ids[ends.end]!r}: "
            "for a round trip leave out --end, or else give --start or --any-start"
        )
    return ends


def read_parameters(path: Path) -> classic.Parameters:
    with blaming(path):
        return classic.Parameters.parse(
            {key.replace("-", "_"): value for key, value in read_toml(path).items()}
        )


def _best_of_all_orders(places: Places, ends: Ends) -> list[int]:
    lengths = {}
    for order in permutations(range(len(places.ids))):
        stops = order if ends.is_open else order + order[:1]
        legs = {*pairwise(stops), *(() if places.is_directed else pairwise(stops[::-1]))}
        if ends.start in (None, order[0]) and ends.end in (None, order[-1]) and legs >= {*places.fixed_edges}:
            lengths[order] = float(places.lengths(stops[:-1], stops[1:]).sum())
    if not lengths:
        raise InputError("no tour can hold all the fixed edges")
    return list(min(lengths, key=lengths.__getitem__))


def _check_ways_back(places: Places) -> None:
    if places.network and (cut := np.argwhere(np.isinf(places.values))).size:
        tail, head = (places.ids[place] for place in cut[0])
        raise InputError(f"there is no round trip: one-way arcs leave no way from {tail!r} to {head!r}")


def find_tour(
    places: Places,
    ends: Ends,
    request: Request,
    hardware: Hardware,
    parameters: classic.Parameters | None = None,
    watcher: Watcher | None = None,
    parts: colonies.Parts | None = None,
) -> Tour:
    if request.time and request.generations:
        raise InputError("give --time or --generations, not both")
    if not ends.is_open:
        _check_ways_back(places)
    watcher, started = watcher or Watcher(), perf_counter()
    with closing(open_backend(hardware.backend, hardware.threads, jobs=MOST_COLONIES)) as backend:
        backend.on_compile, opening = watcher.compiling, perf_counter() - started
        watcher.using(backend.name, backend.describe(), backend.reason)
        if len(places.ids) < FEWEST_CITIES:
            return make_tour(
                places, ends, _best_of_all_orders(places, ends), request.optimum, backend, None, "exhaustion"
            )
        encoding = encode(
            places, ends, classic.CANDIDATES if parameters else colonies.CANDIDATES, spread=not parameters
        )

        def watch(fraction: float, progress: Progress) -> None:
            watcher.progress("Solving", fraction, f"length {encoding.true_length(progress.best):,.10g}")

        time = None if request.generations else request.time or DEFAULT_SECONDS
        search = Search(encoding, backend, request.seed, time, request.generations, started + opening, watch)
        stopped_by = None
        try:
            with suppress(OutOfTime):
                classic.run_parameters(search, parameters) if parameters else run_colonies(
                    search, parts or colonies.Parts()
                )
        except KeyboardInterrupt:
            if search.order is None:
                raise
            stopped_by = "interrupt"
        assert search.order is not None
        stopped_by = stopped_by or ("time" if time else "generations")
        return make_tour(
            places, ends, encoding.decode(search.order), request.optimum, backend, search, stopped_by
        )


def _places_from(source: Any, latlon: Any, matrix: Any, columns: Columns) -> Places:
    if sum(given is not None for given in (source, latlon, matrix)) != 1:
        raise InputError("give one of points, a graph or a path; latlon=; or matrix=")
    if source is None:
        return places_in_matrix(matrix) if latlon is None else places_at(latlon, GLOBE)
    if isinstance(source, str | PathLike):
        return read_places(Path(source), columns)
    if isinstance(source, Network):
        return places_on_network(source)
    if not hasattr(source, "is_directed"):
        places = places_at(source, PLANE)
        values = places.values
        if np.array_equal(values, values.T) and values.any() and not values.diagonal().any():
            warnings.warn(
                "the array is read as points; give distances as matrix=", InputWarning, stacklevel=3
            )
        return places
    if len(source) < 2:
        return places_in_matrix(np.zeros((len(source),) * 2), list(source))
    return places_on_network(network_from_networkx(source, columns.weight))


def solve(
    points: Any = None,
    *,
    latlon: ArrayLike | None = None,
    matrix: ArrayLike | None = None,
    time: float | None = None,
    generations: int | None = None,
    start: Hashable | None = None,
    end: Hashable | None = None,
    open: bool = False,
    any_start: bool = False,
    optimum: float | None = None,
    params: str | PathLike[str] | None = None,
    weight: str | None = None,
    id: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    seed: int = 0,
    backend: BackendName = "auto",
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    figure_format: Literal["png", "pdf", "svg"] = "png",
) -> Tour:
    """Find a short tour or path through all the places. Prints nothing; Ctrl-C returns the best so far.

    Args:
        points: An array of shape (places, 2) or (places, 3); a networkx graph, whose nodes are joined
            by shortest paths; or the path of a file. An array's places are known by row, from 0.
        latlon: In place of `points`: degrees, of shape (places, 2). Lengths are great-circle km.
        matrix: In place of `points`: `matrix[a][b]` is the way from a to b, and `inf` forbids it.
        time: Seconds to search for, not counting compilation. Default: 5.
        generations: In place of `time`, for a result that is the same on every backend.
        start: The first place. Default: the first in the input.
        end: The last place. Implies `open`.
        open: Do not return to the start.
        any_start: Let an open path start anywhere. Implies `open`.
        optimum: A known best length, to report the gap to.
        params: A file from `antgpu tune`: run that classic algorithm instead.
        weight: The edge attribute of a graph that holds lengths.
        id: The column of a CSV file that names the places.
        lat: Its column of latitudes.
        lon: Its column of longitudes.
        encoding: Of a file.
        decimal: `point` or `comma`, for a CSV file in which `1,234` could be read both ways.
        seed: Of the search.
        backend: `auto` takes the CPU, since a few hundred colonies cannot keep a GPU busy.
        threads: For the `cpu` backend. Default: all cores.
        out: A folder for the tour's files and pictures. Without it nothing is written.
        figure_format: A format for the pictures in `out`, beside PNG.

    Raises:
        InputError: The input cannot be used, or every tour that was found has a forbidden arc.
    """
    given = dict(locals())
    request = Request.picked_from(given)
    hardware = Hardware.picked_from(given)
    columns = Columns.picked_from(given)
    places = _places_from(points, latlon, matrix, columns)
    ends = settle_ends(places, open, start, end, any_start)
    parameters = read_parameters(Path(params)) if params else None
    with nullcontext() if out is None else claimed(Path(out), TOUR_FILES):
        tour = find_tour(places, ends, request, hardware, parameters)
        if out is not None:
            write_tour_outputs(Path(out), tour, request.figure_format)
    return tour
