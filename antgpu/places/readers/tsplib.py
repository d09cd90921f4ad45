"""TSPLIB 95 problems and tours (Reinelt's specification)."""

import re
from collections.abc import Hashable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, warn
from antgpu.places.distances import PLANE
from antgpu.places.places import (
    MOST_MATRIX_PLACES,
    MOST_POINTS,
    Places,
    check_count,
    places_at,
    places_in_matrix,
)
from antgpu.text import listed

ROUTING_KINDS = (
    "CVRP",
    "ACVRP",
    "DCVRP",
    "OVRP",
    "VRP",
    "VRPTW",
    "CVRPTW",
    "MDVRP",
    "MDVRPTW",
    "HFVRP",
    "HVRP",
    "VRPB",
    "VRPSPD",
    "PCVRP",
    "PCVRPTW",
    "SDVRPTW",
    "MTVRP",
    "MTVRPTW",
    "MTVRPTWR",
    "PDPTW",
)
OTHER_KINDS = {
    **dict.fromkeys(ROUTING_KINDS, "a vehicle routing problem, for `antgpu dispatch`"),
    "SOP": "a sequential ordering problem",
    "HCP": "a Hamiltonian cycle problem",
    "TOUR": "a tour, not a problem",
}
AXES = dict.fromkeys(("EUC_2D", "MAN_2D", "MAX_2D", "CEIL_2D", "GEO", "ATT"), 2)
AXES |= dict.fromkeys(("EUC_3D", "MAN_3D", "MAX_3D", "XRAY1", "XRAY2"), 3)
# Added by LKH and Concorde.
AXES |= dict.fromkeys(("EXACT_2D", "FLOOR_2D", "TOR_2D", "GEOM", "GEO_MEEUS", "GEOM_MEEUS"), 2)
AXES |= dict.fromkeys(("EXACT_3D", "FLOOR_3D", "TOR_3D", "CEIL_3D"), 3)
LARGEST_NODE = 1e15  # a float holds any whole number below it
DEFAULT_GRID_SIZE = "1000000"  # of a torus, as in LKH
# Each layout as the triangle that it fills row by row; one by columns is its mirror image by rows.
TRIANGLES = {
    "UPPER_ROW": (np.triu_indices, 1),
    "LOWER_COL": (np.triu_indices, 1),
    "LOWER_ROW": (np.tril_indices, -1),
    "UPPER_COL": (np.tril_indices, -1),
    "UPPER_DIAG_ROW": (np.triu_indices, 0),
    "LOWER_DIAG_COL": (np.triu_indices, 0),
    "LOWER_DIAG_ROW": (np.tril_indices, 0),
    "UPPER_DIAG_COL": (np.tril_indices, 0),
}
TOUR_SECTIONS = ("NODE_COORD", "EDGE_WEIGHT", "EDGE_DATA", "FIXED_EDGES", "DISPLAY_DATA")
_KEYWORD = re.compile(
    r"^[ \t]*(?:(\w+_SECTION|FIXED_EDGES|EOF)\b[ \t]*:?|([A-Z]\w*)[ \t]*:(.*)"
    r"|(NAME|TYPE|COMMENT|DIMENSION|CAPACITY|VEHICLES|DISTANCE|[A-Z]+_\w+)[ \t=]+(.*))",
    re.IGNORECASE | re.MULTILINE,
)


class TsplibFile:
    """All the keywords and sections, so that their order in the file does not matter.

    Attributes:
        stray_lines: By number, those that are neither a keyword's nor a section's.
    """

    def __init__(self, text: str) -> None:
        self.values: dict[str, str] = {}
        self._sections: dict[str, tuple[int, str]] = {}
        self.stray_lines: dict[int, str] = {}
        marks = list(_KEYWORD.finditer(text))
        self._note_strays(text[: marks[0].start()] if marks else "", 1)
        for mark, following in zip(marks, [*marks[1:], None], strict=False):
            line = text.count("\n", 0, mark.end()) + 1
            body = text[mark.end() : following and following.start()]
            if section := re.sub("^FIXED_EDGES$", "FIXED_EDGES_SECTION", (mark[1] or "").upper()):
                if section == "EOF":
                    break
                if section in self._sections:
                    raise InputError(f"there is a second {section}", line=line)
                self._sections[section] = (line, body)
            else:
                self._keep((mark[2] or mark[4]).upper(), (mark[3] or mark[5] or "").strip(), line)
                self._note_strays(body, line)

    def _keep(self, keyword: str, value: str, line: int) -> None:
        if self.values.get(keyword, value) != value and keyword not in ("NAME", "COMMENT"):
            raise InputError(f"{keyword} is given twice, with different values", line=line)
        self.values[keyword] = value

    def _note_strays(self, text: str, first_line: int) -> None:
        for number, line in enumerate(map(str.strip, text.split("\n")), first_line):
            if line and not line.startswith("#"):
                self.stray_lines[number] = line

    def __contains__(self, section: str) -> bool:
        return section in self._sections

    @property
    def sections(self) -> list[str]:
        return list(self._sections)

    def word(self, keyword: str, default: str = "") -> str:
        """Some files add a remark after a value."""
        return next(iter(self.values.get(keyword, "").upper().split()), default)

    def lines(self, section: str) -> list[list[float]]:
        """Of a section whose lines differ in length."""
        self.numbers(section)  # which names any word that is no number
        _, body = self._sections[section]
        return [list(map(float, words)) for words in map(str.split, body.split("\n")) if words]

    def numbers(self, section: str, expected: int | None = None) -> NDArray[Any]:
        if section not in self:
            raise InputError(f"there is no {section}; is the file cut off?")
        first_line, body = self._sections[section]
        try:
            numbers = np.array(body.split(), np.float64)
        except ValueError:
            for line, text in enumerate(body.split("\n"), first_line):
                for word in text.split():
                    try:
                        float(word)
                    except ValueError:
                        raise InputError(f"{word[:30]!r} is not a number", line=line) from None
            raise
        if expected is not None and len(numbers) != expected:
            hint = "is the file cut off?" if len(numbers) < expected else "is DIMENSION right?"
            fault = f"{section} has {len(numbers):,} numbers, not {expected:,}; {hint}"
            raise InputError(fault, line=first_line)
        return numbers


def _nodes(document: TsplibFile, section: str, size: int, axes: int) -> tuple[list[int], NDArray[np.float64]]:
    table = document.numbers(section, size * (axes + 1)).reshape(size, -1)
    if (
        not (np.abs(table[:, 0]) < LARGEST_NODE).all()
        or (table[:, 0] % 1).any()
        or len(set(table[:, 0])) < size
    ):
        raise InputError(f"each line of {section} must start with a node number of its own")
    return table[:, 0].astype(np.int64).tolist(), table[:, 1:]


def _edges(
    document: TsplibFile, section: str, ids: Sequence[Hashable], adjacency: bool = False
) -> list[tuple[int, int]]:
    index = {node: place for place, node in enumerate(ids)}
    lists: list[list[int]] = [[]]
    for number in document.numbers(section).tolist() if section in document else ():
        if number == -1:
            lists.append([])
        elif number in index:
            lists[-1].append(index[number])
        else:
            raise InputError(f"{section} names the node {number:g}, which the problem does not have")
    if adjacency:
        return [(nodes[0], other) for nodes in lists for other in nodes[1:]]
    if len(lists[0]) % 2:
        raise InputError(f"the last edge of {section} has one end")
    return [(a, b) for a, b in zip(lists[0][::2], lists[0][1::2], strict=True) if a != b]


def _matrix(document: TsplibFile, size: int) -> NDArray[np.float64]:
    check_count(size, MOST_MATRIX_PLACES)
    layout = document.word("EDGE_WEIGHT_FORMAT", "FULL_MATRIX")
    if layout == "FULL_MATRIX":
        return document.numbers("EDGE_WEIGHT_SECTION", size * size).reshape(size, size)
    if layout not in TRIANGLES:
        raise InputError(f"EDGE_WEIGHT_FORMAT {layout} is not a layout of a matrix")
    indices, offset = TRIANGLES[layout]
    (rows, columns) = indices(size, offset)
    matrix = np.zeros((size, size))
    matrix[rows, columns] = matrix[columns, rows] = document.numbers("EDGE_WEIGHT_SECTION", len(rows))
    return matrix


def _only_listed_edges(document: TsplibFile, places: Places, directed: bool) -> Places:
    ids = places.ids
    check_count(len(ids), MOST_MATRIX_PLACES)
    edges = _edges(document, "EDGE_DATA_SECTION", ids, document.word("EDGE_DATA_FORMAT") == "ADJ_LIST")
    tails, heads = np.array(edges + [(b, a) for a, b in edges] * (not directed), np.intp).reshape(-1, 2).T
    matrix = np.full((len(ids), len(ids)), np.inf)
    matrix[tails, heads] = places.lengths(tails, heads)
    return places_in_matrix(
        matrix, ids, fixed_edges=places.fixed_edges, name=places.name, display=places.display
    )


def _dimension(document: TsplibFile) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word := document.word("DIMENSION")):
        fault = f"DIMENSION must be a whole number, not {word!r}" if word else "there is no DIMENSION line"
        raise InputError(fault)
    check_count(int(word), MOST_POINTS)
    return int(word)


def _grid_size(document: TsplibFile) -> float:
    word = document.word("GRID_SIZE", DEFAULT_GRID_SIZE)
    if not re.fullmatch(r"[1-9][0-9]{0,17}(\.[0-9]*)?", word):
        raise InputError(f"GRID_SIZE must be a positive number, not {word!r}")
    return float(word)


def _points(document: TsplibFile, metric: str, size: int, name: str) -> Places:
    ids, points = _nodes(document, "NODE_COORD_SECTION", size, AXES[metric])
    if metric.startswith("GEO") and (strays := np.flatnonzero(np.abs(points[:, 0]) > 90)).size:
        warn(
            f"node {ids[strays[0]]} starts with {points[strays[0], 0]:g}, which is no latitude: "
            f"{metric} has the latitude first, so the columns may be swapped"
        )
    return places_at(
        points,
        PLANE if metric.startswith("EXACT") else metric,
        ids,
        name=name,
        fixed_edges=_edges(document, "FIXED_EDGES_SECTION", ids),
        period=_grid_size(document) if metric.startswith("TOR") else np.inf,
    )


def read_tsplib(text: str, name: str) -> Places:
    document = TsplibFile(text)
    if (kind := document.word("TYPE", "TSP")) not in ("TSP", "ATSP"):
        raise InputError(
            f"TYPE {kind} is {OTHER_KINDS.get(kind, 'unknown')}: only TSP and ATSP can be solved"
        )
    if unused := [it for it in document.sections if it.removesuffix("_SECTION") not in TOUR_SECTIONS]:
        warn(f"the tour is for one vehicle, with no limits, so it does not use {listed(unused)}")
    return places_in(document, name, is_directed=kind == "ATSP")


def places_in(document: TsplibFile, name: str, is_directed: bool) -> Places:
    size = _dimension(document)
    metric = document.word("EDGE_WEIGHT_TYPE", "EXPLICIT" if "EDGE_WEIGHT_SECTION" in document else "")
    if metric != "EXPLICIT" and metric not in AXES:
        raise InputError(
            f"EDGE_WEIGHT_TYPE {metric or 'is missing, and'} must be EXPLICIT or one of {', '.join(AXES)}"
        )
    if metric != "EXPLICIT" and "EDGE_WEIGHT_SECTION" in document:
        raise InputError(
            f"both {metric} and an EDGE_WEIGHT_SECTION give the distances: "
            "make the EDGE_WEIGHT_TYPE EXPLICIT, or remove the section"
        )
    if metric == "EXPLICIT":
        ids = list(range(1, size + 1))
        display = None
        for section in "NODE_COORD_SECTION", "DISPLAY_DATA_SECTION":
            if section in document and len(document.numbers(section)) == 3 * size:
                numbered, positions = _nodes(document, section, size, 2)
                display = positions[np.argsort(numbered)]
        fixed = _edges(document, "FIXED_EDGES_SECTION", ids)
        places = places_in_matrix(_matrix(document, size), ids, fixed_edges=fixed, name=name, display=display)
    else:
        places = _points(document, metric, size, name)
    return _only_listed_edges(document, places, is_directed) if "EDGE_DATA_SECTION" in document else places


def write_tour(file: IO[str], name: str, numbers: Sequence[int], comment: str) -> None:
    file.write(
        f"NAME : {name}.tour\nCOMMENT : {comment}\nTYPE : TOUR\nDIMENSION : {len(numbers)}\nTOUR_SECTION\n"
    )
    file.writelines(f"{number}\n" for number in numbers)
    file.write("-1\nEOF\n")
