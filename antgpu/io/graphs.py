"""One way in for every kind of graph file."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from antgpu.collector import collector_paused
from antgpu.errors import InputError, Option, blaming
from antgpu.io.dimacs import read_dimacs
from antgpu.io.edge_layout import EdgeColumns, lists_edges
from antgpu.io.edge_list import read_edges, ways_in
from antgpu.io.files import check_input, read_lines
from antgpu.io.graphml import read_graphml
from antgpu.io.grid_map import grid_network, read_grid_map
from antgpu.io.network import Network, build_network
from antgpu.io.tabular.frames import is_frame, own_objects, table_of
from antgpu.io.tabular.loading import TABLE_SUFFIXES, load_table
from antgpu.io.tabular.numbers import Decimal
from antgpu.io.tabular.table import Table
from antgpu.io.tile_layer import is_tile_layer, passable_tiles
from antgpu.options import Help, OneOrMore, Text, TextEncoding
from antgpu.signatures import default, given, with_help_of

if TYPE_CHECKING:
    from pandas import DataFrame

GRAPH_SUFFIXES = (*TABLE_SUFFIXES, ".graphml", ".gr", ".map")
EDGE_LISTS = (*TABLE_SUFFIXES, ".edges", ".edgelist", "")


class GraphOptions(TextEncoding, EdgeColumns):
    directed: Annotated[bool, Help("An edge list's edges are one-way. Other formats say so themselves.")] = (
        False
    )
    floor: Annotated[
        list[Text], OneOrMore, Help("In a tile layer, a tile that can be walked on. -1 is no tile.", "TILE")
    ] = Field(default_factory=list)


def _check_grid_options(how: GraphOptions) -> None:
    if how.weight or how.directed:
        name = "weight" if how.weight else "directed"
        raise InputError("a map's cells settle its arcs, so ", Option(name), " does not apply")


def _network_in(table: Table, how: GraphOptions) -> Network:
    edges = read_edges(table, how)
    return build_network(
        edges.nodes,
        edges.ends,
        edges.lengths,
        how.directed,
        weight=edges.weight,
        is_metric="osmid" in edges.header,
        ways=ways_in(table, edges, how.decimal),
    )


def _read_file(path: Path, how: GraphOptions, for_routes: bool) -> Network:
    suffix = path.suffix.lower()
    check_input(path)
    if suffix in EDGE_LISTS:
        table = load_table(path, how.encoding, how.sheet, suits=lists_edges, offers_hidden=False)
        if how.floor or (
            is_tile_layer(table) and not (how.source or how.target or how.weight or how.directed)
        ):
            _check_grid_options(how)
            return grid_network(passable_tiles(table, how.floor, path.stem))
        return _network_in(table, how)
    if how.floor and suffix != ".map":
        raise InputError(Option("floor"), " is for a tile layer")
    if suffix not in (".gr", ".graphml", ".xml", ".map"):
        raise InputError(
            f"cannot read {suffix} files: give an edge list (.csv, .xlsx, .ods), .graphml, DIMACS .gr, "
            "or a Moving AI .map"
        )
    for name in "source", "target", "sheet":
        if getattr(how, name) is not None:
            raise InputError(Option(name), " is for an edge list")
    if suffix == ".map":
        _check_grid_options(how)
        return read_grid_map(read_lines(path, how.encoding))
    if suffix == ".gr":
        if how.weight:
            raise InputError("a DIMACS arc has one length, so ", Option("weight"), " does not apply")
        return read_dimacs(read_lines(path, how.encoding))
    network = read_graphml(path, how.weight, for_routes)
    if how.directed and not network.directed:
        raise InputError(
            "the file says that its edges are undirected, so ", Option("directed"), " does not apply"
        )
    return network


def read_graph_file(path: Path, how: GraphOptions, for_routes: bool = False) -> Network:
    with blaming(path), collector_paused():
        return replace(_read_file(path, how, for_routes), name=path.stem)


@with_help_of([GraphOptions])
def read_graph(
    path: "str | PathLike[str] | DataFrame",
    *,
    weight: str | None = None,
    directed: bool = default(False),
    floor: Sequence[int | str] | int | str | None = None,
    source: str | None = None,
    target: str | None = None,
    sheet: str | None = None,
    encoding: str = default("utf-8"),
    decimal: Decimal | None = None,
    **others: Any,
) -> Network:
    """Read an edge list, GraphML, DIMACS `.gr`, `.map` or tile layer, for `Foraging`. Node ids are text.

    Args:
        path: The file, whose suffix tells the format; or a DataFrame with an edge to a row.
    """
    how = GraphOptions.parse(given(locals(), "path"))
    if is_frame(path):
        network = _network_in(table_of(path), how)
        return replace(network, nodes=own_objects(path, network.nodes))
    return read_graph_file(Path(path), how)
