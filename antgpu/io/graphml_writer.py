"""A network as GraphML, for a run folder."""

import re
from collections.abc import Iterator, Mapping
from typing import IO
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import NDArray

from antgpu.io.network import Network
from antgpu.progress import tracked

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _distinct_ids(network: Network) -> Iterator[str]:
    """Nodes as text, kept apart even where two of the caller's objects print alike."""
    taken = set()
    for node in network.nodes:
        text = _NOT_XML.sub("\ufffd", str(node))
        while text in taken:
            text += "'"
        taken.add(text)
        yield quoteattr(text)


def _data(values: Mapping[str, object]) -> str:
    return "".join(f'<data key="{key}">{value}</data>' for key, value in values.items() if value is not None)


def _as_wkt(line: NDArray[np.float64] | None) -> str | None:
    if line is None:
        return None
    points = ", ".join(f"{x} {y}" for x, y in line.tolist())
    return f"LINESTRING ({points})"


def write_graphml(file: IO[str], network: Network, roles: Mapping[int, str]) -> None:
    """Nodes in index order and exact lengths, so that reading it gives the same network."""
    file.write(
        '<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    )
    keys = {"graph": ["crs"], "node": ["role", "x", "y"], "edge": ["length", "geometry"]}
    for owner, names in keys.items():
        for name in names:
            kind = "double" if name in ("x", "y", "length") else "string"
            file.write(f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n')
    crs = _data({"crs": "epsg:4326" if network.geographic else None})
    file.write(f'<graph edgedefault="{"directed" if network.directed else "undirected"}">{crs}\n')
    ids = list(_distinct_ids(network))
    positions = [(None, None)] * len(ids) if network.xy is None else network.xy.tolist()
    for node, (x, y) in enumerate(positions):
        file.write(f"<node id={ids[node]}>{_data({'role': roles.get(node), 'x': x, 'y': y})}</node>\n")
    arcs = zip(network.tail.tolist(), network.head.tolist(), network.length.tolist(), strict=True)
    for arc, (tail, head, length) in tracked(enumerate(arcs), "Saving", len(network.head)):
        if network.directed or tail < head:
            data = _data({"length": length, "geometry": _as_wkt(network.shape_of(arc))})
            file.write(f"<edge source={ids[tail]} target={ids[head]}>{data}</edge>\n")
    file.write("</graph>\n</graphml>\n")
