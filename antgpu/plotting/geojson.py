"""Features of GeoJSON, by RFC 7946: longitude first, and no line across the date line."""

from typing import Any

import numpy as np

from antgpu.plotting.longitudes import cut_at_the_date_line


def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


def wrapped(xy: Any) -> list[list[float]]:
    longitudes = np.where(np.abs(xy[:, 0]) > 180, (xy[:, 0] + 180) % 360 - 180, xy[:, 0])
    return list(np.column_stack([longitudes, xy[:, 1]]).tolist())


def line_feature(points: list[list[float]], properties: dict[str, Any]) -> dict[str, Any]:
    lines = cut_at_the_date_line(points if len(points) > 1 else points * 2)
    if len(lines) == 1:
        return feature("LineString", lines[0], properties)
    return feature("MultiLineString", lines, properties)
