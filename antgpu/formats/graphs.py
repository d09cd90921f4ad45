"""One way in for every kind of graph file."""

from os import PathLike
from pathlib import Path

from antgpu.engine.validation import Options
from antgpu.errors import InputError, blaming
from antgpu.formats.delimited import Decimal
from antgpu.formats.dimacs import read_dimacs
from antgpu.formats.edge_list import read_edge_list
from antgpu.formats.files import check_input, read_text
from antgpu.formats.graphml import read_graphml
from antgpu.problems.network import Network

EDGE_LISTS = (".csv", ".tsv", ".txt", ".edges", ".edgelist", "")


class Reading(Options):
    weight: str | None = None
    directed: bool = False
    encoding: str = "utf-8"
    decimal: Decimal | None = None


def read_graph(
    path: str | PathLike[str],
    *,
    weight: str | None = None,
    directed: bool = False,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
) -> Network:
    """Read a CSV edge list, GraphML or DIMACS `.gr` file, for `Foraging`. Node ids are text.

    Args:
        path: The file. Its suffix tells the format.
        weight: The column or attribute that holds lengths, where the usual names do not settle it.
        directed: Whether a CSV file's edges are one-way. The other formats say so themselves.
        encoding: Of a CSV or DIMACS file. GraphML declares its own.
        decimal: `point` or `comma`, for a CSV file in which `1,234` could be read both ways.
    """
    how = Reading.parse({"weight": weight, "directed": directed, "encoding": encoding, "decimal": decimal})
    file, suffix = Path(path), Path(path).suffix.lower()
    with blaming(file):
        check_input(file)
        if suffix in EDGE_LISTS:
            return read_edge_list(read_text(file, how.encoding), how.weight, how.directed, how.decimal)
        if suffix == ".gr":
            if how.weight:
                raise InputError("a DIMACS arc has one length, so --weight does not apply")
            return read_dimacs(read_text(file, how.encoding))
        if suffix not in (".graphml", ".xml"):
            raise InputError(f"cannot read {suffix} files: give a .csv edge list, .graphml, or DIMACS .gr")
        network = read_graphml(file, how.weight)
        if how.directed and not network.directed:
            raise InputError("the file says that its edges are undirected, so --directed does not apply")
        return network
