"""The files that `solve` writes."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.places.readers.tsplib import write_tour
from antgpu.places.writing import place_columns
from antgpu.plotting.geojson import feature, line_feature, wrapped
from antgpu.routing.tours.result import Tour
from antgpu.text import printable

TOUR_FILES = ("tour.tour", "tour.csv", "tour.geojson", "tour.png")


def stop_rows(tour: Tour) -> Iterator[list[Any]]:
    """The header, then a row for each arrival. A closed tour ends with its start again."""
    columns, rows = place_columns(tour.itinerary.places)
    ours = ["stop", "leg", "total"]
    while {*ours} & {name.lower() for name in columns}:
        ours = [f"tour_{name}" for name in ours]
    yield [ours[0], *columns, *ours[1:]]
    legs = [0, *tour.legs]
    arrivals = zip(tour.itinerary.stops, legs, accumulate(legs), strict=True)
    for stop, (place, leg, total) in enumerate(arrivals, 1):
        yield [stop, *rows[place], leg, total]


def geojson(tour: Tour, latlon: Any) -> dict[str, Any]:
    network = tour.itinerary.places.network
    points = wrapped(latlon[:, ::-1])
    header, *rows = stop_rows(tour)
    if network and network.xy is not None:
        walk = wrapped(network.line_along(tour.itinerary.walk, network.xy))
    else:
        walk = [points[place] for place in tour.itinerary.walk]
    stops = zip(tour.itinerary.stops[: len(tour.tour)], rows, strict=False)
    features = [feature("Point", points[place], dict(zip(header, row, strict=True))) for place, row in stops]
    return {
        "type": "FeatureCollection",
        "features": [line_feature(walk, {"length": tour.length, "unit": tour.unit}), *features],
    }


def write_tour_outputs(folder: Path, tour: Tour, figure_format: str) -> None:
    from antgpu.places.maps import MAP_SIZE
    from antgpu.plotting.style import save_plot

    places = tour.itinerary.places
    # TSPLIB numbers its nodes from 1, so other ids give way to row numbers.
    numbered = all(type(id_) is int and id_ > 0 for id_ in places.ids)
    numbers: Any = tour.tour if numbered else [place + 1 for place in tour.itinerary.stops[: len(tour.tour)]]
    with replacing(folder / "tour.tour") as file:
        write_tour(file, re.sub(r"\s", "_", printable(places.name)), numbers, tour.headline())
    with replacing(folder / "tour.csv") as file:
        write_rows(file, stop_rows(tour))
    if places.latlon is not None:
        with replacing(folder / "tour.geojson") as file:
            file.write(json.dumps(geojson(tour, places.latlon), ensure_ascii=False))
    save_plot(tour.plot_tour, folder / "tour", figure_format, MAP_SIZE)
