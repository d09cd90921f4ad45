"""The points of a GeoJSON document (RFC 7946), as places."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from antgpu.errors import InputError, warn
from antgpu.io.tabular.table import Table, as_text, make_row
from antgpu.places.options import Columns
from antgpu.places.places import Places
from antgpu.places.readers.places_table import PlaceTable, places_in_layout
from antgpu.text import counted


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is cut off or damaged ({error.msg})", line=error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is damaged") from None


def _features(document: Any) -> list[Any]:
    if document["type"] == "FeatureCollection":
        return list(document["features"])
    return [document if document["type"] == "Feature" else {"geometry": document}]


def _simple_geometries(geometry: Any) -> Iterator[tuple[str, Any]]:
    if geometry["type"] == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _simple_geometries(part)
    elif geometry["type"] == "MultiPoint":
        yield from (("Point", position) for position in geometry["coordinates"])
    else:
        yield str(geometry["type"]), geometry["coordinates"]


def _check_areas(outlines: dict[int, list[Any]], positions: list[list[float]]) -> None:
    """A polygon around some points is their district. One with none in it may be a building to visit."""
    points = np.reshape(positions, (-1, 2))
    for number, outline in outlines.items():
        corners = np.array([corner[:2] for corner in outline], np.float64)
        is_inside = (corners.min(axis=0) <= points) & (points <= corners.max(axis=0))
        if not is_inside.all(axis=1).any():
            raise InputError(
                f"feature {number} is a polygon, and only points are places: "
                "replace it with its centroid, or remove it"
            )


def _points(document: Any) -> list[tuple[dict[str, Any], list[float]]]:
    """Each point's properties, and its x and y."""
    others: Counter[str] = Counter()
    points = []
    outlines: dict[int, list[Any]] = {}  # by the feature's number
    for number, feature in enumerate(_features(document), 1):
        properties = dict(feature.get("properties") or {})
        if "id" in feature:
            properties = {"id": feature["id"]} | properties
        if not feature["geometry"]:
            raise InputError(f"feature {number} has no position")
        for kind, position in _simple_geometries(feature["geometry"]):
            if kind == "Point":
                points.append((properties, [float(position[0]), float(position[1])]))
            else:
                others[kind] += 1
            for outer_ring, *_ in {"Polygon": [position], "MultiPolygon": position}.get(kind, ()):
                outlines.setdefault(number, []).extend(outer_ring)
    _check_areas(outlines, [xy for _, xy in points])
    if others:
        kinds = " and ".join(counted(count, kind) for kind, count in others.items())
        warn(f"only points are places: left out {kinds}")
    return points


def read_geojson(document: Any, wanted: Columns, name: str) -> Places:
    try:
        points = _points(document)
        crs = document.get("crs")  # of the first GeoJSON, which GIS programs still write
    except InputError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise InputError(
            "this is not GeoJSON: expected features, each with a geometry and its coordinates"
        ) from None
    if not points:
        raise InputError("there are no points in it")
    # There are hundreds of systems in degrees, and no projected one whose numbers stay so small.
    fits_the_globe = all(abs(x) <= 180 and abs(y) <= 90 for _, (x, y) in points)
    axes = ["longitude", "latitude"] if not crs or fits_the_globe else ["x", "y"]
    names = list(dict.fromkeys(key for properties, _ in points for key in properties if key not in axes))
    rows = [make_row(0, map(as_text, [*map(properties.get, names), *xy])) for properties, xy in points]
    columns = {axis: len(names) + axes.index(axis) for axis in sorted(axes)}
    layout = PlaceTable(make_row(0, [*names, *axes]), rows, columns)
    return places_in_layout(Table(rows), layout, wanted, name)
