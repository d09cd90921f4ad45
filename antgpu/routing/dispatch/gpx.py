"""A route in GPX 1.1, whose schema fixes the order of the elements."""

from collections.abc import Sequence
from typing import IO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from antgpu.routing.dispatch.sheets import DEGREE_DECIMALS, Card, RouteSheet, on_one_line
from antgpu.routing.dispatch.tracks import Line

NAMESPACE = "http://www.topografix.com/GPX/1/1"
CREATOR = "antgpu"


def _add_text(parent: Element, tag: str, text: str) -> None:
    if text:
        SubElement(parent, tag).text = on_one_line(text)


def _add_point(parent: Element, tag: str, point: Sequence[float]) -> Element:
    longitude, latitude = (round(degrees, DEGREE_DECIMALS) for degrees in point)
    longitude = (longitude + 180) % 360 - 180  # the schema has -180, but not 180
    return SubElement(
        parent, tag, lat=f"{latitude:.{DEGREE_DECIMALS}f}", lon=f"{longitude:.{DEGREE_DECIMALS}f}"
    )


def _description(card: Card) -> str:
    parts = [
        card.time,
        card.window and f"window {card.window}",
        f"{'unload' if card.is_stop else 'load'} {', '.join(card.loads)}" if card.loads else "",
        f"collect {', '.join(card.pickups)}" if card.pickups else "",
        *card.breaks,
        card.address,
        *(f"{cell.header}: {cell.text}" for cell in (*card.notes, *card.details)),
    ]
    return "; ".join(filter(None, parts))


def _add_visit(parent: Element, tag: str, card: Card, points: Line) -> None:
    element = _add_point(parent, tag, points[card.place])
    _add_text(element, "name", f"{card.turn}: {card.name}")
    _add_text(element, "desc", _description(card))


def write_gpx(file: IO[bytes], sheet: RouteSheet, points: Line, track: Sequence[Line]) -> None:
    """`points` has the position of every place."""
    root = Element("gpx", xmlns=NAMESPACE, version="1.1", creator=CREATOR)
    _add_text(SubElement(root, "metadata"), "name", sheet.name)
    for card in sheet.cards:
        if card.is_stop or card is sheet.cards[0] or card.place != sheet.cards[0].place:
            _add_visit(root, "wpt", card, points)
    route = SubElement(root, "rte")
    _add_text(route, "name", sheet.name)
    for card in sheet.cards:
        _add_visit(route, "rtept", card, points)
    if track:
        streets = SubElement(root, "trk")
        _add_text(streets, "name", sheet.name)
        for line in track:
            segment = SubElement(streets, "trkseg")
            for point in line:
                _add_point(segment, "trkpt", point)
    indent(root)
    ElementTree(root).write(file, encoding="UTF-8", xml_declaration=True)
