"""`antgpu solve` and `antgpu tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option
from antgpu.text import command, counted, printable

if TYPE_CHECKING:
    from antgpu.reporting.tour import Tour
    from antgpu.tuning import Tuning

Id = Annotated[str | None, option("The column that names the places.", "COLUMN", "--id")]
Lat = Annotated[str | None, option("The column of latitudes.", "COLUMN")]
Lon = Annotated[str | None, option("The column of longitudes.", "COLUMN")]
Weight = Annotated[str | None, option("The lengths of a graph, or of a list of pairs.", "NAME")]
Labels = Annotated[bool | None, option("Whether a matrix's first row and column name the places.")]
SkipUnreachable = Annotated[
    bool,
    option("Leave out a graph's places that cannot be both reached and left.", None, "--skip-unreachable"),
]

MOST_PRINTED = 12  # places of a tour that is also saved


def _print_tour(tour: "Tour", metric: str, weight: str | None, folder: Path | None) -> None:
    from antgpu.cli.terminal import out
    from antgpu.problems.tours.distances import GLOBE

    out.print(tour.headline())
    if metric == GLOBE:
        out.print("Lengths are great-circle kilometres, not road distances.")
    elif weight:
        out.print(f"Lengths are sums of {weight!r} along the graph's shortest paths.")
    ids = tour.tour
    if folder and len(ids) > MOST_PRINTED:
        ids = [*ids[:6], "...", *ids[-3:]]
    home = tour.tour[:1] if tour.closed else []
    out.print(" > ".join(map(printable, [*ids, *home])))
    stopped = ", interrupted" if tour.stopped_by == "interrupt" else ""
    saved = f" Saved in {folder}" if folder else ""
    out.print(f"{len(tour.history):,} generations in {tour.seconds['total']:.2f} s{stopped}.{saved}")


def _print_tuning(result: "Tuning", tours: int, folder: Path | None) -> None:
    from antgpu import tuning
    from antgpu.cli import terminal
    from antgpu.problems.tours.classic import Budget

    rows = [
        (
            title,
            name,
            f"{it.length:,.6g}",
            "{:,.6g} to {:,.6g}".format(*it.interval),
            f"{it.length / (pair['default'].length or 1) - 1:+.2%}",
        )
        for title, pair in result.tests[:-1]
        for name, it in pair.items()
    ]
    if result.was_interrupted:
        terminal.out.print(
            f"Interrupted after {counted(len(result.history), 'generation')}, so the champion is untested."
        )
    else:
        headers = "test file", "", "mean length", "95% interval", "against default"
        terminal.print_table(headers, rows, text_columns=2)
        terminal.out.print(
            f"Means of {tuning.TEST_RUNS} runs of {tours:,} tours. The default is Ant Colony System."
        )
    chosen = result.parameters.model_dump(exclude={*Budget.model_fields})
    terminal.out.print(
        "Champion:",
        ", ".join(f"{name} {value:.3g}" if name != "variant" else value for name, value in chosen.items()),
    )
    if folder:
        terminal.out.print(
            "Run it with:", command("solve", "FILE", "--params", folder / tuning.PARAMETERS_FILE)
        )


def solve(
    file: Annotated[
        Path,
        typer.Argument(
            help="TSPLIB, a table of places or distances, GeoJSON, .npy or a graph; or islands, a sample.",
            metavar="FILE",
            show_default=False,
        ),
    ],
    streets: Annotated[Path | None, option("A street graph, on which FILE lists the stops.", "GRAPH")] = None,
    time: Annotated[float | None, option("How long to search. Default: 5.", "SECONDS")] = None,
    generations: Annotated[
        int | None, option("In place of --time: the same result on every backend.", "N")
    ] = None,
    start: Annotated[str | None, option("The first place. Default: the file's first.", "ID")] = None,
    is_open: Annotated[bool, option("Do not return to the start.", None, "--open")] = False,
    end: Annotated[str | None, option("The last place. Implies --open.", "ID")] = None,
    any_start: Annotated[bool, option("Start anywhere. Implies --open.", None, "--any-start")] = False,
    optimum: Annotated[float | None, option("A known best length, to report the gap to.", "LENGTH")] = None,
    params: Annotated[
        Path | None, option("Run the classic algorithm that antgpu tune saved.", "FILE")
    ] = None,
    id: Id = None,
    lat: Lat = None,
    lon: Lon = None,
    weight: Weight = None,
    source: shared.Source = None,
    target: shared.Target = None,
    labels: Labels = None,
    sheet: shared.Sheet = None,
    skip_unreachable: SkipUnreachable = False,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    seed: shared.Seed = None,
    backend: shared.Backend = None,
    threads: shared.Threads = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Find a short tour or path through a file's places. Ctrl-C gives the best so far."""
    given = dict(locals())
    from antgpu import solving
    from antgpu.cli.delivery import Delivery
    from antgpu.cli.terminal import Display
    from antgpu.engine.settings import Hardware
    from antgpu.formats.places_table import Columns
    from antgpu.formats.run_folder import json_text
    from antgpu.formats.scenario import BUNDLED
    from antgpu.formats.tour_objects import places_from
    from antgpu.reporting.tour_outputs import TOUR_FILES, write_tour_outputs

    request = solving.Request.picked_from(given)
    hardware = Hardware.picked_from(given)
    parameters = solving.read_parameters(params) if params else None
    is_sample = str(file) == "islands" and not file.is_file()
    with Display():
        path = BUNDLED / "islands.csv" if is_sample else file
        places = places_from(path, None, None, streets, Columns.picked_from(given))
    ends = solving.settle_ends(places, is_open, start, end, any_start)
    with Delivery(out, file.stem, TOUR_FILES) as delivery:
        with Display() as display:
            tour = solving.find_tour(places, ends, request, hardware, parameters, display)
        folder = delivery.save(lambda folder: write_tour_outputs(folder, tour, request.figure_format))
        if json:
            print(json_text(tour.summary()))
        else:
            _print_tour(tour, places.metric, places.network.weight if places.network else None, folder)
    if tour.stopped_by == "interrupt":
        raise KeyboardInterrupt


def tune(
    files: Annotated[
        list[Path], typer.Argument(help="Instances to tune on.", metavar="FILE...", show_default=False)
    ],
    test: Annotated[list[Path], option("An instance to test the champion on. Repeats.", "FILE")],
    tours: Annotated[int | None, option("Each run's budget of tours. Default: 2500.", "N")] = None,
    local_search: Annotated[str | None, option("Default: none.", "none|2opt")] = None,
    colonies: Annotated[int | None, option("The size of the population. Default: 64.", "N")] = None,
    generations: Annotated[int | None, option("Default: 18.", "N")] = None,
    id: Id = None,
    lat: Lat = None,
    lon: Lon = None,
    weight: Weight = None,
    source: shared.Source = None,
    target: shared.Target = None,
    labels: Labels = None,
    sheet: shared.Sheet = None,
    skip_unreachable: SkipUnreachable = False,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    seed: shared.Seed = None,
    backend: shared.Backend = None,
    threads: shared.Threads = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Evolve the parameters of Ant System, MAX-MIN and Ant Colony System. Ctrl-C gives the best so far."""
    given = {name: value for name, value in locals().items() if value is not None}
    from antgpu import tuning
    from antgpu.cli.delivery import Delivery
    from antgpu.cli.terminal import Display
    from antgpu.engine.settings import Hardware, Settings
    from antgpu.formats.places_table import Columns
    from antgpu.formats.run_folder import json_text
    from antgpu.formats.tour_inputs import read_places
    from antgpu.problems.tours.classic import Budget

    settings = Settings.picked_from(tuning.SETTINGS | given)
    budget = Budget.picked_from(given)
    hardware = Hardware.picked_from(given)
    columns = Columns.picked_from(given)
    with Display():
        training = [read_places(path, columns) for path in files]
        testing = [read_places(path, columns) for path in test]
    with Delivery(out, "tune", tuning.TUNING_FILES) as delivery:
        with Display() as display:
            result = tuning.tune(training, testing, budget, settings, hardware, display)
        folder = delivery.save(lambda folder: tuning.write_tuning(folder, result, settings.figure_format))
        if json:
            print(json_text(result.summary()))
        else:
            _print_tuning(result, budget.tours, folder)
    if result.was_interrupted:
        raise KeyboardInterrupt
