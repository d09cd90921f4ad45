"""`antgpu solve` and `antgpu tune`."""

from pathlib import Path
from typing import Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option

Id = Annotated[str | None, option("The CSV column that names the places.", "COLUMN", "--id")]
Lat = Annotated[str | None, option("The CSV column of latitudes.", "COLUMN")]
Lon = Annotated[str | None, option("The CSV column of longitudes.", "COLUMN")]
Weight = Annotated[str | None, option("The attribute of a graph that holds lengths.", "NAME")]


def solve(
    file: Annotated[
        Path,
        typer.Argument(
            help="TSPLIB, a CSV of places or distances, .npy or a graph; or islands, a sample.",
            metavar="FILE",
            show_default=False,
        ),
    ],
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
    from antgpu.cli import terminal
    from antgpu.engine.settings import Hardware
    from antgpu.formats.places_csv import Columns
    from antgpu.formats.run_folder import claimed, json_text, output_folder
    from antgpu.formats.scenario import BUNDLED
    from antgpu.formats.tour_inputs import read_places
    from antgpu.problems.tours.places import GLOBE
    from antgpu.reporting.tour_outputs import TOUR_FILES, write_tour_outputs

    request, hardware = solving.Request.picked_from(given), Hardware.picked_from(given)
    sample = str(file) == "islands" and not file.is_file()
    places = read_places(BUNDLED / "islands.csv" if sample else file, Columns.picked_from(given))
    ends = solving.settle_ends(places, is_open, start, end, any_start)
    parameters = solving.read_parameters(params) if params else None
    with output_folder(out, file.stem) as folder, claimed(folder, TOUR_FILES):
        with terminal.Display() as display:
            tour = solving.find_tour(places, ends, request, hardware, parameters, display)
        write_tour_outputs(folder, tour, request.figure_format)
    if json:
        print(json_text(tour.summary()))
    else:
        terminal.out.print(tour.headline())
        if places.metric == GLOBE:
            terminal.out.print("Lengths are great-circle kilometres, not road distances.")
        ids = tour.tour if len(tour.tour) <= 12 else [*tour.tour[:6], "...", *tour.tour[-3:]]
        terminal.out.print(" > ".join(map(str, [*ids, *tour.tour[: tour.closed]])))
        stopped = ", interrupted" * (tour.stopped_by == "interrupt")
        terminal.out.print(
            f"{len(tour.history):,} generations in {tour.seconds['total']:.2f} s{stopped}. Saved in {folder}"
        )
    if tour.stopped_by == "interrupt":
        raise typer.Exit(130)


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
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    seed: shared.Seed = None,
    backend: shared.Backend = None,
    threads: shared.Threads = None,
    out: shared.Out = None,
    figure_format: shared.FigureFormat = None,
    json: shared.Json = False,
) -> None:
    """Evolve the parameters of Ant System, MAX-MIN and Ant Colony System."""
    given = {name: value for name, value in locals().items() if value is not None}
    from antgpu import tuning
    from antgpu.cli import terminal
    from antgpu.engine.settings import Hardware, Settings
    from antgpu.formats.places_csv import Columns
    from antgpu.formats.run_folder import claimed, json_text, output_folder
    from antgpu.formats.tour_inputs import read_places
    from antgpu.problems.tours.classic import Budget

    settings = Settings.picked_from(tuning.SETTINGS | given)
    budget = Budget.picked_from(given)
    hardware = Hardware.picked_from(given)
    training, testing = (
        [read_places(path, Columns.picked_from(given)) for path in paths] for paths in (files, test)
    )
    with output_folder(out, "tune") as folder, claimed(folder, tuning.TUNING_FILES):
        with terminal.Display() as display:
            result = tuning.tune(training, testing, budget, settings, hardware, display)
        tuning.write_tuning(folder, result, settings.figure_format)
    if json:
        print(json_text(result.summary()))
        return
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
    terminal.print_table(
        ("test file", "", "mean length", "95% interval", "against default"), rows, text_columns=2
    )
    terminal.out.print(
        f"Means of {tuning.TEST_RUNS} runs of {budget.tours:,} tours. The default is Ant Colony System."
    )
    chosen = result.parameters.model_dump(exclude={*Budget.model_fields})
    terminal.out.print(
        "Champion:",
        ", ".join(f"{name} {value:.3g}" if name != "variant" else value for name, value in chosen.items()),
    )
    terminal.out.print(f"Run it with: antgpu solve FILE --params {folder / tuning.PARAMETERS_FILE}")
