"""Delimited text, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from antgpu.errors import InputError
from antgpu.io.tabular.table import SEPARATOR, WIDE, PackedCells, Row, Table, make_row, make_table

DELIMITERS = ("\t", ";", ",", "|")
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 4_000_000
_DECLARATION = re.compile(r'"?sep=([,;|\t ])"?\n')
_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<![0-9]),|,(?![0-9]+\s*([;|\t]|$))")
_PYTHON_DICT = re.compile(r" \{'\w+': .*\}$")


def _tidied(line: str, delimiter: str) -> str:
    if delimiter == " " and ("  " in line or "\t" in line):
        line = re.sub(r"[ \t]+", " ", line)
    if delimiter != "\t" and '" ' in line:  # the reader takes padding before a quote, but not after one
        line = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)
    return line


def _plain_row(number: int, line: str, delimiter: str) -> Row:
    """Of a line without quotes. A wide one is packed without ever being split."""
    line = line.lstrip(" ").rstrip(f"{delimiter} \t\n\u00a0")
    if line.count(delimiter) >= WIDE and SEPARATOR not in line:
        return Row(number, PackedCells(line.replace(delimiter, SEPARATOR)))
    return make_row(number, line.split(delimiter))


def _rows(lines: Iterable[str], delimiter: str, first_number: int = 1) -> Iterator[Row]:
    number = first_number
    remaining = (_tidied(line, delimiter) for line in lines)
    for line in remaining:
        if '"' not in line:
            yield _plain_row(number, line, delimiter)
            number += 1
            continue
        reader = csv.reader(chain([line], remaining), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            message = f"a quote is not closed properly, or the file is cut off ({error})"
            raise InputError(message, line=number) from None
        yield make_row(number, cells)
        number += reader.line_num


class _Fit(NamedTuple):
    """How well a delimiter suits the first rows."""

    delimiters: int  # in the rows of the commonest width
    split_share: float


def _fit(sample: list[str], delimiter: str) -> _Fit:
    widths: Counter[int] = Counter()
    with suppress(InputError):
        for row in islice((row for row in _rows(sample, delimiter) if row.cells), SAMPLE_ROWS):
            widths[len(row.cells)] += 1
    rows, width = max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 1))
    return _Fit(rows * (width - 1), 1 - widths[1] / widths.total() if widths else 0)


def _delimiter(sample: list[str]) -> str:
    # A decimal comma splits rows too, so the rarer delimiters come first and win a tie.
    fits = {delimiter: _fit(sample, delimiter) for delimiter in DELIMITERS}
    common = [delimiter for delimiter in DELIMITERS if fits[delimiter].split_share >= 0.5]
    if len(common) > 1 and "," in common and not any(map(_COMMA_OUTSIDE_NUMBER.search, sample[:SAMPLE_ROWS])):
        common.remove(",")
    if not common and _fit(sample, " ").split_share > 0.9:
        return " "
    return max(common or DELIMITERS, key=lambda delimiter: fits[delimiter].delimiters)


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample = []
    characters = 0
    for line in lines:
        sample.append(line)
        characters += len(line)
        if characters >= SAMPLE_CHARACTERS:
            break
    return sample


def read_delimited(lines: Iterator[str]) -> Table:
    sample = _take_sample(lines)
    if any(map(_PYTHON_DICT.search, sample[:6])):
        raise InputError(
            "the edges' data are Python dicts: save the graph with networkx.write_weighted_edgelist"
        )
    if declared := _DECLARATION.match("".join(sample[:1])):
        return make_table(_rows(chain(sample[1:], lines), declared[1], first_number=2), declared[1])
    delimiter = _delimiter(sample)
    return make_table(_rows(chain(sample, lines), delimiter), delimiter)
