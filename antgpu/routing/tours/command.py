"""`solve`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.engine.problem import Problem
from antgpu.errors import InputError, Option
from antgpu.options import Hardware, Options
from antgpu.places.distances import GLOBE
from antgpu.places.options import Columns, PlaceSources
from antgpu.places.places import Ends, places_at
from antgpu.places.readers.objects import places_from
from antgpu.places.storage import PLACES
from antgpu.routing.command import RoutingCommand, effort_text, with_a_limit
from antgpu.routing.tours.classic import ClassicColonies, TourBudget, read_parameters
from antgpu.routing.tours.colonies import CANDIDATES, Operators, sample_colonies
from antgpu.routing.tours.encoding import encode
from antgpu.routing.tours.job import STORED_PARAMETERS, TourJob
from antgpu.routing.tours.options import TourOptions
from antgpu.routing.tours.outputs import TOUR_FILES
from antgpu.routing.tours.result import Tour
from antgpu.runs.command import Argument, KernelSample, Paragraph
from antgpu.runs.placement import backend_for_searches
from antgpu.runs.scenario import BUNDLED, read_scenario
from antgpu.text import printable

SAMPLE = "islands"
MOST_PRINTED = 12  # places of a tour that is also saved
FIRST_PRINTED = 6
LAST_PRINTED = 3


class Solve(RoutingCommand):
    name = "solve"
    report = "antgpu.routing.tours.report:TOURS"
    argument = Argument(
        "FILE",
        "TSPLIB, a table of places or distances, GeoJSON, .npy, a graph, or a TOML scenario; "
        f"or {SAMPLE}, a sample. Ctrl-C gives the best tour so far.",
    )
    own_files = (*TOUR_FILES, PLACES, STORED_PARAMETERS)

    def option_groups(self) -> Sequence[type[Options]]:
        return PlaceSources, TourOptions, Columns, Hardware

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        path = Path(*words)
        if path.suffix.lower() == ".toml":
            return read_scenario(path, self, encoding)
        return {"file": BUNDLED / f"{SAMPLE}.csv" if str(path) == SAMPLE and not path.is_file() else path}

    def new_job(self, options: Mapping[str, Any], given: Operators | None, stack: ExitStack) -> TourJob:
        """`given` turns parts of the search off, to measure them."""
        own = TourOptions.picked_from(with_a_limit(options))
        method = read_parameters(Path(own.params)) if own.params else given or Operators()
        columns = Columns.picked_from(options)
        places = places_from(PlaceSources.picked_from(options), columns)
        if columns.travel and not (places.network and places.network.travel == columns.travel):
            raise InputError(Option("travel"), " is for stops on ", Option("streets"))
        hardware = Hardware.picked_from(options)
        return TourJob(places, own, method, partial(backend_for_searches, hardware, stack))

    def closing_text(self, result: Tour) -> Iterator[Paragraph]:
        yield result.headline()
        if basis := result.itinerary.basis():
            yield basis
        ids = result.tour
        if result.folder and len(ids) > MOST_PRINTED:
            ids = [*ids[:FIRST_PRINTED], "...", *ids[-LAST_PRINTED:]]
        home = result.tour[:1] if result.closed else []
        yield " > ".join(map(printable, [*ids, *home]))
        yield effort_text(result)
        if result.still_improving:
            gain = f", by {result.recent_gain:.1%} in the last quarter" if result.recent_gain else ""
            yield (
                f"The time ran out while the tour was still improving{gain}: more ",
                Option("time"),
                " may help.",
            )

    def samples(self) -> Iterator[Problem | KernelSample]:
        places = places_at(np.random.default_rng(0).uniform(-60, 60, (40, 2)), GLOBE)
        encoding = encode(places, Ends(is_open=True), CANDIDATES)
        yield sample_colonies(encoding.cities)
        yield ClassicColonies([encoding], [10**11], TourBudget(tours=45, local_search="2opt"))
