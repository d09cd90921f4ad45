"""GraphML, read as a stream so that a large graph needs no tree of elements."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from antgpu.errors import InputError
from antgpu.io.attributes import Edge, network_from_attributes
from antgpu.io.lookalikes import warn_of_lookalikes
from antgpu.io.network import Network
from antgpu.progress import tracked

CHUNK_BYTES = 2**16
YED = "{http://www.yworks.com/xml/graphml}"
LABEL = "yEd label"  # where a node's label is kept among its attributes


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise InputError(f"a <{element.tag.rpartition('}')[2]}> has no {name}")
    return value


def _drawn_by_yed(graphics: Element) -> dict[str, Any]:
    """A node's label and centre, which yEd keeps in elements of its own."""
    drawn: dict[str, Any] = {LABEL: graphics.findtext(f".//{YED}NodeLabel", "").strip()}
    if (box := graphics.find(f".//{YED}Geometry")) is not None:
        try:
            sides = ("x", "width"), ("y", "height")
            drawn["pos"] = [float(box.attrib[start]) + float(box.get(size, 0)) / 2 for start, size in sides]
        except (KeyError, ValueError):
            pass  # the graph is then laid out by its distances
    return drawn


class _GraphmlFile:
    """Takes the elements of one namespace as they end. Other programs' elements may have the same names."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._data_tag = f"{namespace}data"
        self._names: dict[str | None, str] = {}
        self._defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}, "graph": {}}
        self._unsettled: list[int] = []  # edges whose graph has not ended
        self.nodes: dict[Hashable, dict[str, Any]] = {}
        self.groups: set[str] = set()  # nodes that hold a graph
        self.edges: list[Edge] = []
        self.one_way: list[bool | None] = []
        self.graphs: list[dict[str, Any]] = []  # the outermost comes last
        self.handlers: dict[str, Callable[[Element], None]] = {
            f"{namespace}key": self._add_key,
            f"{namespace}node": self._add_node,
            f"{namespace}edge": self._add_edge,
            f"{namespace}graph": self._add_graph,
            f"{namespace}hyperedge": self._refuse_hyperedge,
        }

    def _attributes(self, element: Element, kind: str) -> dict[str, Any]:
        attributes = self._defaults[kind].copy()
        for child in element:
            if child.tag == self._data_tag:
                key = child.get("key", "")
                attributes[self._names.get(key, key)] = child.text or ""
        return attributes

    def _add_key(self, element: Element) -> None:
        key = _required(element, "id")
        self._names[key] = element.get("attr.name", key)
        for default in element.findall(f"{self._namespace}default"):
            for kind, defaults in self._defaults.items():
                if element.get("for", "all") in (kind, "all"):
                    defaults[self._names[key]] = default.text or ""

    def _add_node(self, element: Element) -> None:
        node = _required(element, "id")
        attributes = self.nodes.setdefault(node, {})
        for child in element:
            if child.tag == f"{self._namespace}graph":
                self.groups.add(node)
            elif len(child) and child[0].tag.startswith(YED):
                attributes |= _drawn_by_yed(child)
        attributes |= self._attributes(element, "node")

    def _add_edge(self, element: Element) -> None:
        tail = element.get("source") or _required(element, "source")
        head = element.get("target") or _required(element, "target")
        if tail not in self.nodes or head not in self.nodes:
            self.nodes.setdefault(tail, {})
            self.nodes.setdefault(head, {})
        stated = element.get("directed")
        self._unsettled.append(len(self.edges))
        self.edges.append((tail, head, self._attributes(element, "edge")))
        self.one_way.append(None if stated is None else stated.lower() in ("true", "1"))

    def _add_graph(self, element: Element) -> None:
        self.graphs.append(self._attributes(element, "graph"))
        by_default = element.get("edgedefault", "").lower() == "directed"
        for _ in element.findall(f"{self._namespace}edge"):
            edge = self._unsettled.pop()
            if self.one_way[edge] is None:
                self.one_way[edge] = by_default

    def _refuse_hyperedge(self, _: Element) -> None:
        raise InputError("hyperedges are not supported")


def _batches(path: Path, event: Literal["start", "end"]) -> Iterator[Iterable[tuple[str, Element]]]:
    parser: Any = XMLPullParser([event])
    with path.open("rb") as file:
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        for chunk in tracked(chunks, "Reading", path.stat().st_size, len):
            parser.feed(chunk)
            yield parser.read_events()
    parser.close()
    yield parser.read_events()


def _parse(path: Path) -> _GraphmlFile:
    try:
        _, root = next(chain.from_iterable(_batches(path, "start")))
        namespace, brace, _ = root.tag.rpartition("}")
        document = _GraphmlFile(namespace + brace)
        for _, element in chain.from_iterable(_batches(path, "end")):
            if handler := document.handlers.get(element.tag):
                handler(element)
                element.clear()
    except ParseError as error:
        cause = str(error).partition(":")[0]
        raise InputError(f"the XML is cut off or damaged ({cause})", line=error.position[0]) from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"the XML's encoding cannot be read ({error}): save it as UTF-8") from None
    if (outermost := len(document.graphs) - len(document.groups)) != 1:
        raise InputError(f"expected one <graph>, not {outermost}")
    return document


def _with_labels(network: Network, nodes: dict[Hashable, dict[str, Any]], has_groups: bool) -> Network:
    """A label that no other node has works as an id. Ids in groups mean nothing to people, so it leads."""
    labels = [attributes.get(LABEL) for attributes in nodes.values()]
    counts = Counter(labels)
    usable = {label: node for node, label in enumerate(labels) if label and counts[label] == 1}
    usable = {label: node for label, node in usable.items() if label not in nodes}
    if not has_groups:
        return replace(network, aliases=usable)
    names = list(network.nodes)
    for label, node in usable.items():
        names[node] = label
    return replace(network, nodes=names, aliases={network.nodes[node]: node for node in usable.values()})


def read_graphml(path: Path, weight: str | None, for_routes: bool = False) -> Network:
    document = _parse(path)
    nodes = document.nodes
    edges = document.edges
    if document.groups:  # a group is only a frame around nodes, unless an edge leads to it
        for group in document.groups - {end for edge in edges for end in edge[:2]}:
            del nodes[group]
    if directed := any(document.one_way):
        two_way = (edge for edge, is_arc in zip(edges, document.one_way, strict=True) if not is_arc)
        edges += [(head, tail, data) for tail, head, data in two_way]
    warn_of_lookalikes(nodes)
    crs = document.graphs[-1].get("crs")
    network = network_from_attributes(nodes, edges, directed, crs, weight, for_routes)
    return _with_labels(network, nodes, bool(document.groups))
