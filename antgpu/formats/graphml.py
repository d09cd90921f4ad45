"""GraphML, read and written as a stream so that a large graph needs no tree of elements."""

import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse
from xml.sax.saxutils import quoteattr

from antgpu.errors import InputError
from antgpu.problems.attributes import Edge, network_from_attributes
from antgpu.problems.network import Network

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise InputError(f"a <{_tag(element)}> has no {name}")
    return value


class _Document:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}, "graph": {}}
        self.nodes: dict[Hashable, dict[str, str]] = {}
        self.edges: list[Edge] = []
        self.stated_directions: list[str | None] = []
        self.graphs: list[dict[str, str]] = []

    def _attributes(self, element: Element) -> dict[str, str]:
        data = {child.get("key", ""): child.text or "" for child in element if _tag(child) == "data"}
        return self.defaults[_tag(element)] | {self.names.get(key, key): text for key, text in data.items()}

    def _add_key(self, element: Element) -> None:
        key = _required(element, "id")
        self.names[key] = element.get("attr.name", key)
        for default in (child for child in element if _tag(child) == "default"):
            for kind, defaults in self.defaults.items():
                if element.get("for", "all") in (kind, "all"):
                    defaults[self.names[key]] = default.text or ""

    def add(self, element: Element) -> None:
        match _tag(element):
            case "key":
                self._add_key(element)
            case "node":
                self.nodes.setdefault(_required(element, "id"), {}).update(self._attributes(element))
            case "edge":
                tail, head = _required(element, "source"), _required(element, "target")
                for node in tail, head:
                    self.nodes.setdefault(node, {})
                self.edges.append((tail, head, self._attributes(element)))
                self.stated_directions.append(element.get("directed"))
            case "graph":
                self.graphs.append(self._attributes(element) | element.attrib)
            case "hyperedge":
                raise InputError("hyperedges are not supported")
            case _:
                return
        element.clear()


def read_graphml(path: Path, weight: str | None) -> Network:
    document = _Document()
    try:
        with path.open("rb") as file:
            for _, element in iterparse(file):
                document.add(element)
    except ParseError as error:
        cause = str(error).partition(":")[0]
        raise InputError(f"line {error.position[0]}: the XML is cut off or damaged ({cause})") from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"the XML's encoding cannot be read ({error}): save it as UTF-8") from None
    if len(document.graphs) != 1:
        raise InputError(f"expected one <graph>, not {len(document.graphs)}")
    graph, edges = document.graphs[0], document.edges
    by_default = graph.get("edgedefault", "").lower() == "directed"
    one_way = [
        by_default if said is None else said.lower() in ("true", "1") for said in document.stated_directions
    ]
    if directed := any(one_way):
        edges += [
            (head, tail, data)
            for (tail, head, data), is_arc in zip(edges, one_way, strict=True)
            if not is_arc
        ]
    return network_from_attributes(document.nodes, edges, directed, graph.get("crs"), weight)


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
    for arc, (tail, head, length) in enumerate(arcs):
        if network.directed or tail < head:
            points = (
                ", ".join(f"{x} {y}" for x, y in network.shapes[arc].tolist())
                if arc in network.shapes
                else ""
            )
            data = _data({"length": length, "geometry": f"LINESTRING ({points})" if points else None})
            file.write(f"<edge source={ids[tail]} target={ids[head]}>{data}</edge>\n")
    file.write("</graph>\n</graphml>\n")
