"""Other programs' files of routing problems, which cannot be planned and must not pass for tables."""

import json
from itertools import islice
from pathlib import Path

from antgpu.errors import InputError
from antgpu.io.files import is_workbook, read_lines, read_text
from antgpu.io.tabular.numbers import is_counting, is_number

Lines = list[list[str]]

SAMPLE_LINES = 200
LI_LIM_HEADS = (2, 3)  # numbers: the vehicles, their capacity, and perhaps their speed
LI_LIM_COLUMNS = 9
CORDEAU_HEAD = 4  # numbers: the type, the vehicles, the customers, and the days or depots
CORDEAU_LIMITS = 2  # numbers, for each day or depot: a route's duration and load
CORDEAU_FEWEST_COLUMNS = 5
ADVICE = "save the stops as a table, or as a VRPLIB file"


def _is_li_and_lims(lines: Lines) -> bool:
    head, *tasks = lines
    has_shape = len(head) in LI_LIM_HEADS and {*map(len, tasks)} == {LI_LIM_COLUMNS}
    return has_shape and is_counting([task[0] for task in tasks])


def _is_cordeaus(lines: Lines) -> bool:
    head, *rest = lines
    if len(head) != CORDEAU_HEAD or not all(map(str.isdecimal, head)):
        return False
    days = int(head[-1])
    has_limits = {*map(len, rest[:days])} == {CORDEAU_LIMITS}
    return has_limits and min(map(len, rest[days:]), default=0) >= CORDEAU_FEWEST_COLUMNS


def _is_vrooms(text: str) -> bool:
    try:
        request = json.loads(text)
    except (RecursionError, ValueError):  # which the reader of GeoJSON reports
        return False
    return isinstance(request, dict) and "vehicles" in request and bool({"jobs", "shipments"} & {*request})


def refuse_exchange_format(path: Path, encoding: str) -> None:
    """Told by the content, since such files have any suffix or none."""
    if is_workbook(path) or path.suffix.lower() == ".npy":
        return
    lines = list(islice(filter(None, map(str.split, read_lines(path, encoding))), SAMPLE_LINES))
    if lines and lines[0][0].startswith("{") and _is_vrooms(read_text(path, encoding)):
        raise InputError(f"this is a request for VROOM, a format that cannot be planned yet: {ADVICE}")
    if not (lines and all(is_number(word) for words in lines for word in words)):
        return
    if _is_li_and_lims(lines):
        raise InputError(
            "this is Li and Lim's format, whose pairs of a pickup and a delivery cannot be planned yet"
        )
    if _is_cordeaus(lines):
        raise InputError(f"this is Cordeau's format, which cannot be planned yet: {ADVICE}")
