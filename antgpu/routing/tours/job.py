"""The search for a tour, as a job for the driver."""

from collections.abc import Callable
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any

from antgpu.backends import Backend
from antgpu.errors import InputError
from antgpu.io.archive import State
from antgpu.places.places import Ends, Places
from antgpu.places.storage import PLACES, fingerprint, for_json, write_places
from antgpu.progress import Tick
from antgpu.routing.tours import classic, colonies
from antgpu.routing.tours.classic_search import ClassicSearch
from antgpu.routing.tours.encoding import FEWEST_CITIES, any_cities, encode
from antgpu.routing.tours.ends import settle_ends
from antgpu.routing.tours.first_tour import compile_first_tour
from antgpu.routing.tours.itinerary import Itinerary
from antgpu.routing.tours.options import TourOptions
from antgpu.routing.tours.outputs import write_tour_outputs
from antgpu.routing.tours.population_search import PopulationSearch, has_time_for_a_population
from antgpu.routing.tours.result import HISTORY_COLUMNS, Tour, make_tour
from antgpu.routing.tours.search import Lengths, SearchSetting, TourSearch
from antgpu.routing.tours.single_search import SingleTourSearch
from antgpu.runs.history import History
from antgpu.runs.job import EXHAUSTION, INTERRUPT, Counters, Job
from antgpu.runs.warm_up import warming_up

STORED_PARAMETERS = "classic.toml"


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


class TourJob(Job):
    """`method` is the parameters of a classic algorithm, or the operators of our own search."""

    stage = "Solving"
    stops_mid_step = True

    def __init__(
        self,
        places: Places,
        options: TourOptions,
        method: classic.Parameters | colonies.Operators,
        open_backend: Callable[[], Backend],
    ) -> None:
        self._places = places
        self._options = options
        self._method = method
        self._ends = settle_ends(places, options)
        self.history = History(HISTORY_COLUMNS)
        self._clock = self.history.clock
        self.own_stop_reason = EXHAUSTION if len(places.ids) < FEWEST_CITIES else None
        self._search = None if self.own_stop_reason else self._prepare_search(open_backend)
        self._backend = self._search.setting.backend if self._search else open_backend()

    def _prepare_search(self, open_backend: Callable[[], Backend]) -> TourSearch:
        is_classic = isinstance(self._method, classic.Parameters)
        cities = any_cities()  # compiling is kept off the clock
        if not is_classic:
            with warming_up():
                compile_first_tour(cities)
        with self._clock.running():
            width = classic.CANDIDATES if is_classic else colonies.CANDIDATES
            encoding = encode(self._places, self._ends, width, spread=not is_classic)
        backend = open_backend()
        setting = SearchSetting(encoding, backend, self._options.seed, self._options.time, self._clock)
        if isinstance(self._method, classic.Parameters):
            return ClassicSearch(setting, self._method)
        are_many = has_time_for_a_population(encoding.size, backend.most_workers(), self._options.time)
        return (PopulationSearch if are_many else SingleTourSearch)(setting, self._method)

    def options(self) -> dict[str, Any]:
        ends = {"start": self._ends.start, "end": self._ends.end}
        return {
            "file": PLACES,
            **self._options.model_dump(exclude={*ends}),
            **{
                name: None if place is None else for_json([self._places.ids[place]])[0]
                for name, place in ends.items()
            },
            "params": STORED_PARAMETERS if isinstance(self._method, classic.Parameters) else None,
        }

    def identity(self) -> str:
        parameters = f" {self._method}" if isinstance(self._method, classic.Parameters) else ""
        return fingerprint(self._places) + parameters

    def write_inputs(self, folder: Path) -> None:
        write_places(folder / PLACES, self._places)
        if isinstance(self._method, classic.Parameters):
            classic.write_parameters(folder / STORED_PARAMETERS, self._method)

    def _record(self, search: TourSearch, lengths: Lengths) -> None:
        true_length = search.setting.encoding.true_length
        shortest = min(lengths.min(), search.incumbent.cost) if search.incumbent else lengths.min()
        best = min([true_length(shortest), *self.history.rows["best"][-1:]])
        generation = len(self.history) + 1
        self.history.append(generation, self._clock.seconds, len(lengths), best, true_length(lengths.mean()))

    def step(self, tick: Tick) -> None:
        assert self._search
        with self._clock.running():
            lengths = self._search.step(len(self.history), tick)
        self._record(self._search, lengths)

    def settle(self, tick: Tick) -> None:
        if self._search and (lengths := self._search.settle()).size:
            self._record(self._search, lengths)

    def _has_tour(self) -> bool:
        return bool(self.history or not self._search or self._search.unfinished_lengths().size)

    def counters(self) -> Counters:
        """The time cannot run out before there is a tour to give."""
        return {"generations": len(self.history), "time": self._clock.seconds if self._has_tour() else 0}

    def status(self) -> str:
        return f"length {self.history.rows['best'][-1]:,.10g}" if self.history else ""

    def state(self) -> State | None:
        return self.history.state() | self._search.state().named("search") if self._search else None

    def restore(self, state: State) -> None:
        assert self._search
        self.history.restore(state)
        self._search.restore(state.part("search"))

    def _best_order(self) -> list[int]:
        if not self._search:
            return _best_of_all_orders(self._places, self._ends)
        best = self._search.best()
        assert best
        return self._search.setting.encoding.decode(best.values)

    def finish(self, stopped_by: str, folder: Path | None) -> Tour:
        itinerary = Itinerary(self._places, self._best_order(), is_closed=not self._ends.is_open)
        return make_tour(
            itinerary,
            self.history.rows,
            self._options.optimum,
            backend=self._backend.name,
            stopped_by=stopped_by,
            seconds={"total": self._clock.seconds},
            folder=folder,
        )

    def best_so_far(self, folder: Path | None) -> Tour | None:
        if not self._has_tour():
            return None
        self.settle(lambda _: None)
        return self.finish(INTERRUPT, folder)

    def write_results(self, folder: Path, result: Tour) -> None:
        super().write_results(folder, result)
        write_tour_outputs(folder, result, self._options.figure_format)
