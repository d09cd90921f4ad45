"""The shortest-path format of the 9th DIMACS challenge: `p sp NODES ARCS`, then `a TAIL HEAD LENGTH`."""

from collections.abc import Iterable

from antgpu.errors import InputError
from antgpu.io.attributes import checked_length
from antgpu.io.network import Network, build_network, check_size


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ValueError(f"{text!r} is not a whole number")
    return int(text)


def _arc(fields: list[str], nodes: int) -> tuple[int, int, float]:
    if len(fields) != 4:
        raise ValueError("an arc is `a TAIL HEAD LENGTH`; is the file cut off?")
    tail = _whole(fields[1])
    head = _whole(fields[2])
    if not (1 <= tail <= nodes and 1 <= head <= nodes):
        raise ValueError(f"the arc from {tail} to {head} leaves the nodes 1 to {nodes} of the `p` line")
    try:
        return tail, head, checked_length(fields[3])
    except ValueError as fault:
        raise ValueError(f"the length {fault}") from None


def read_dimacs(lines: Iterable[str]) -> Network:
    nodes = arcs = -1
    index: dict[int, int] = {}
    ends = []
    lengths = []
    for number, line in enumerate(lines, 1):
        fields = line.lower().split()
        try:
            if not fields or fields[0].startswith("c"):
                continue
            if nodes < 0 and fields[:2] == ["p", "sp"] and len(fields) == 4:
                nodes = _whole(fields[2])
                arcs = _whole(fields[3])
                check_size(nodes)
            elif nodes >= 0 and fields[0] == "a":
                tail, head, length = _arc(fields, nodes)
                ends += [index.setdefault(tail, len(index)), index.setdefault(head, len(index))]
                lengths.append(length)
            else:
                expected = "p sp NODES ARCS" if nodes < 0 else "a TAIL HEAD LENGTH"
                raise ValueError(f"expected `{expected}`, not {line.strip()[:40]!r}")
        except ValueError as fault:
            raise InputError(str(fault), line=number) from None
    if nodes < 0:
        raise InputError("there is no `p sp NODES ARCS` line")
    if len(lengths) != arcs:
        hint = "; is the file cut off?" if len(lengths) < arcs else ""
        raise InputError(f"the `p` line promises {arcs:,} arcs, but there are {len(lengths):,}{hint}")
    isolated = (node for node in range(1, nodes + 1) if node not in index)
    return build_network([*map(str, index), *map(str, isolated)], ends, lengths, directed=True)
