"""One way in for every kind of graph file."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from antgpu.errors import InputError, Option, blaming
from antgpu.formats.dimacs import read_dimacs
from antgpu.formats.edge_list import EdgeColumns, read_edges
from antgpu.formats.files import check_input, collector_paused, read_lines
from antgpu.formats.graphml import read_graphml
from antgpu.formats.tabular.frames import is_frame, own_objects, table_of
from antgpu.formats.tabular.loading import TABLE_SUFFIXES, load_table
from antgpu.formats.tabular.numbers import Decimal
from antgpu.formats.tabular.table import Table
from antgpu.problems.network import Network, build_network

if TYPE_CHECKING:
    from pandas import DataFrame

EDGE_LISTS = (*TABLE_SUFFIXES, ".edges", ".edgelist", "")


class Reading(EdgeColumns):
    directed: bool = False
    sheet: str | None = None
    encoding: str = "utf-8"


def _network_in(table: Table, how: Reading) -> Network:
    edges = read_edges(table, how)
    return build_network(edges.nodes, edges.ends, edges.lengths, how.directed, weight=edges.weight)


def _read_file(path: Path, how: Reading) -> Network:
    suffix = path.suffix.lower()
    check_input(path)
    if suffix in EDGE_LISTS:
        return _network_in(load_table(path, how.encoding, how.sheet), how)
    if suffix not in (".gr", ".graphml", ".xml"):
        raise InputError(
            f"cannot read {suffix} files: give an edge list (.csv, .xlsx, .ods), .graphml, or DIMACS .gr"
        )
    for name in "source", "target", "sheet":
        if getattr(how, name) is not None:
            raise InputError(Option(name), " is for an edge list")
    if suffix == ".gr":
        if how.weight:
            raise InputError("a DIMACS arc has one length, so ", Option("weight"), " does not apply")
        return read_dimacs(read_lines(path, how.encoding))
    network = read_graphml(path, how.weight)
    if how.directed and not network.directed:
        raise InputError(
            "the file says that its edges are undirected, so ", Option("directed"), " does not apply"
        )
    return network


def read_graph(
    path: "str | PathLike[str] | DataFrame",
    *,
    weight: str | None = None,
    directed: bool = False,
    source: str | None = None,
    target: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
) -> Network:
    """Read an edge list, GraphML or DIMACS `.gr` file, for `Foraging`. A file's node ids are text.

    Args:
        path: The file, whose suffix tells the format; or a DataFrame with an edge to a row.
        weight: The column or attribute that holds lengths, where the usual names do not settle it.
        directed: Whether an edge list's edges are one-way. The other formats say so themselves.
        source: The column where an edge starts, if its name is not a usual one.
        target: The column where it ends.
        sheet: Of a workbook. Default: the first.
        encoding: Of a CSV or DIMACS file. GraphML declares its own.
        decimal: `point` or `comma`, for a CSV file in which `1,234` could be read both ways.
    """
    columns = {"weight": weight, "source": source, "target": target, "decimal": decimal}
    how = Reading.parse({**columns, "directed": directed, "sheet": sheet, "encoding": encoding})
    if is_frame(path):
        network = _network_in(table_of(path), how)
        return replace(network, nodes=own_objects(path, network.nodes))
    with blaming(Path(path)), collector_paused():
        return _read_file(Path(path), how)
