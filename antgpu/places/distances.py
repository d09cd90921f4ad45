"""The distance between two points, under each metric. Every function takes a row per pair."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

# Our own metrics are in lower case, and are not rounded. The others are TSPLIB's weight types.
PLANE = "plane"
GLOBE = "globe"
MATRIX = "matrix"
IN_MINUTES = ("GEO", "GEO_MEEUS")  # latitude and longitude as DDD.MM; lengths in km
IN_DEGREES = (GLOBE, "GEOM", "GEOM_MEEUS")

EARTH_KM = 6371.0088  # the mean radius
TSPLIB_EARTH_KM = 6378.388
TSPLIB_PI = 3.141592
WGS84_EQUATOR_KM = 6378.137
WGS84_FLATTENING = 1 / 298.257
XRAY_SPEEDS = {"XRAY1": (1.0, 1.0, 1.0), "XRAY2": (1.25, 1.5, 1.15)}


def geo_degrees(points: Points) -> Points:
    """TSPLIB writes degrees and minutes as DDD.MM."""
    return np.asarray(np.trunc(points) + 5 * (points - np.trunc(points)) / 3)


def unit_vectors(radians: Points) -> Points:
    """Latitudes and longitudes as points on a sphere of radius 1."""
    latitude, longitude = radians.T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def _rounded(lengths: NDArray[Any]) -> NDArray[Any]:
    """Halves go up."""
    return np.floor(lengths + 0.5)


def _geo(start: Points, end: Points) -> NDArray[Any]:
    (lat1, lon1), (lat2, lon2) = (TSPLIB_PI * geo_degrees(points.T) / 180 for points in (start, end))
    q1 = np.cos(lon1 - lon2)
    q2 = np.cos(lat1 - lat2)
    q3 = np.cos(lat1 + lat2)
    return np.floor(TSPLIB_EARTH_KM * np.arccos((0.5 * ((1 + q1) * q2 - (1 - q1) * q3)).clip(-1, 1)) + 1)


def _central_angle(start: Points, end: Points) -> NDArray[Any]:
    (lat1, lon1) = np.radians(start.T)
    (lat2, lon2) = np.radians(end.T)
    haversine = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return np.asarray(2 * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def _on_ellipsoid(start: Points, end: Points) -> NDArray[Any]:
    """In km, by Andoyer's formula (Meeus, Astronomical Algorithms, chapter 11)."""
    angle = _central_angle(start, end)
    mean_latitude = np.radians(start[:, 0] + end[:, 0]) / 2
    half_rise = np.radians(start[:, 0] - end[:, 0]) / 2
    with np.errstate(all="ignore"):
        sinc = np.sin(angle) / angle
        polar = (3 * sinc - 1) / 2 * (np.sin(mean_latitude) * np.cos(half_rise) / np.cos(angle / 2)) ** 2
        steep = (3 * sinc + 1) / 2 * (np.cos(mean_latitude) * np.sin(half_rise) / np.sin(angle / 2)) ** 2
    return np.asarray(WGS84_EQUATOR_KM * angle * (1 + WGS84_FLATTENING * np.nan_to_num(polar - steep)))


def _on_the_earth(metric: str, start: Points, end: Points) -> NDArray[Any]:
    match metric:
        case "GEO":
            return _geo(start, end)
        case "GEOM":
            return np.floor(1000 * TSPLIB_EARTH_KM * _central_angle(start, end) + 1)
        case "GEO_MEEUS":
            return _rounded(_on_ellipsoid(geo_degrees(start), geo_degrees(end)))
        case "GEOM_MEEUS":
            return _rounded(1000 * _on_ellipsoid(start, end))
    return EARTH_KM * _central_angle(start, end)


def between(metric: str, start: Points, end: Points, period: float = np.inf) -> NDArray[Any]:
    """`period` is the size of a torus."""
    if metric in IN_MINUTES or metric in IN_DEGREES:
        return _on_the_earth(metric, start, end)
    gaps = np.abs(start - end)
    match metric.partition("_")[0]:
        case "plane":
            return np.asarray(np.hypot.reduce(gaps, axis=1))
        case "CEIL" | "ATT":
            return np.ceil(np.sqrt((gaps**2).sum(axis=1) / (10 if metric == "ATT" else 1)))
        case "FLOOR":
            return np.floor(np.sqrt((gaps**2).sum(axis=1)))
        case "EUC" | "TOR":
            return _rounded(np.sqrt((np.minimum(gaps, np.abs(period - gaps)) ** 2).sum(axis=1)))
        case "MAN":
            return _rounded(gaps.sum(axis=1))
        case "MAX":
            return _rounded(gaps.max(axis=1))
    gaps[:, 0] = np.minimum(gaps[:, 0], np.abs(gaps[:, 0] - 360))
    return _rounded(100 * (gaps / XRAY_SPEEDS[metric]).max(axis=1))
