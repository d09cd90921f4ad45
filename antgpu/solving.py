"""The Python interface to travelling-salesman problems."""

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
from antgpu.errors import InputError, Option, blaming
from antgpu.formats.files import read_toml
from antgpu.formats.places_table import Columns
from antgpu.formats.run_folder import all_or_none, claimed
from antgpu.formats.tabular.numbers import Decimal
from antgpu.formats.tour_objects import places_from
from antgpu.problems.network import find_nodes
from antgpu.problems.tours import classic, colonies
from antgpu.problems.tours.encoding import FEWEST_CITIES, encode
from antgpu.problems.tours.places import Ends, Places
from antgpu.problems.tours.search import MOST_COLONIES, OutOfTime, Progress, Search, run_colonies
from antgpu.problems.tours.streets import OFFER_TO_SKIP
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
        raise InputError("give ", Option("start"), " or ", Option("any_start", True), ", not both")
    if lost := [place for place in places.skipped if str(place) in (str(start), str(end))]:
        raise InputError(
            f"{lost[0]!r} cannot be both reached and left, so the tour cannot start or end there"
        )
    first = None if start is None else find_nodes(places.ids, [start], "start")[0]
    last = None if end is None else find_nodes(places.ids, [end], "end")[0]
    ends = Ends(is_open or any_start or end is not None, None if any_start else first or 0, last)
    if ends.end is not None and ends.start == ends.end and len(places.ids) > 1:
        raise InputError(
            f"the path would start and end at {places.ids[ends.end]!r}: for a round trip leave out ",
            *(Option("end"), ", or else give ", Option("start"), " or ", Option("any_start", True)),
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
    if places.network and (is_cut := np.isinf(places.values)).any():
        tail, head = (places.ids[place] for place in divmod(int(is_cut.argmax()), len(places.ids)))
        raise InputError(
            f"there is no round trip: one-way arcs leave no way from {tail!r} to {head!r}", *OFFER_TO_SKIP
        )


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
        raise InputError("give ", Option("time"), " or ", Option("generations"), ", not both")
    if not ends.is_open:
        _check_ways_back(places)
    watcher, started = watcher or Watcher(), perf_counter()
    with closing(open_backend(hardware.backend, hardware.threads, jobs=MOST_COLONIES)) as backend:
        opening = perf_counter() - started
        watcher.using(backend.name, backend.describe(), backend.reason)
        if len(places.ids) < FEWEST_CITIES:
            return make_tour(
                places, ends, _best_of_all_orders(places, ends), request.optimum, backend, None, "exhaustion"
            )
        encoding = encode(
            places, ends, classic.CANDIDATES if parameters else colonies.CANDIDATES, spread=not parameters
        )

        def watch(fraction: float, progress: Progress) -> None:
            watcher.advance("Solving", fraction, f"length {encoding.true_length(progress.best):,.10g}")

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


def solve(
    points: Any = None,
    *,
    latlon: ArrayLike | None = None,
    matrix: ArrayLike | None = None,
    streets: Any = None,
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
    source: str | None = None,
    target: str | None = None,
    labels: bool | None = None,
    sheet: str | None = None,
    skip_unreachable: bool = False,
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
            by shortest paths; a DataFrame; GeoJSON; or the path of a file. An array's places are known
            by row, from 0. With `streets`, also a list of its nodes.
        latlon: In place of `points`: degrees, of shape (places, 2). Lengths are great-circle km.
        matrix: In place of `points`: `matrix[a][b]` is the way from a to b, and `inf` forbids it.
        streets: A graph, or the path of one. The places are then stops on it, joined by shortest paths.
        time: Seconds to search for, not counting compilation. Default: 5.
        generations: In place of `time`, for a result that is the same on every backend.
        start: The first place. Default: the first in the input.
        end: The last place. Implies `open`.
        open: Do not return to the start.
        any_start: Let an open path start anywhere. Implies `open`.
        optimum: A known best length, to report the gap to.
        params: A file from `antgpu tune`: run that classic algorithm instead.
        weight: The attribute or column that holds the lengths of a graph, or of a list of pairs.
        id: The column of a CSV file that names the places.
        lat: Its column of latitudes.
        lon: Its column of longitudes.
        source: The column where a pair of places, or a street, starts.
        target: The column where it ends.
        labels: Whether a matrix's first row and column name the places, where numbers leave that open.
        sheet: Of a workbook. Default: the first.
        skip_unreachable: Leave out the places of a graph that cannot be both reached and left.
        encoding: Of a file.
        decimal: `point` or `comma`, for a CSV file in which `1,234` could be read both ways.
        seed: Of the search.
        backend: `auto` takes the CPU, since a few hundred colonies cannot keep a GPU busy.
        threads: For the `cpu` backend. Default: all cores.
        out: A folder for the tour's files and pictures. Without it nothing is written.
        figure_format: A format for the pictures in `out`, beside PNG.

    Raises:
        InputError: The input cannot be used, or every tour that was found has a forbidden arc.
        OSError: `out` cannot be written. If the search has run, its result is the error's `tour`.
    """
    given = dict(locals())
    request = Request.picked_from(given)
    hardware = Hardware.picked_from(given)
    columns = Columns.picked_from(given)
    places = places_from(points, latlon, matrix, streets, columns)
    ends = settle_ends(places, open, start, end, any_start)
    parameters = read_parameters(Path(params)) if params else None
    with nullcontext() if out is None else claimed(Path(out), TOUR_FILES):
        tour = find_tour(places, ends, request, hardware, parameters)
        if out is not None:
            try:
                with all_or_none(Path(out)):
                    write_tour_outputs(Path(out), tour, request.figure_format)
            except OSError as error:
                error.tour = tour  # type: ignore[attr-defined]
                raise
    return tour
