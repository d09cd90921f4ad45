"""A report's two files, and how they are told from a user's own."""

import hashlib
import re
from itertools import count
from pathlib import Path

from antgpu.errors import InputError, Option
from antgpu.io.files import replacing

PAGE = "report.html"
TABLE = "runs.csv"
_SEAL = re.compile(r"<!-- antgpu: page (?P<page>\w+), table (?P<table>\w+) -->")
_CREDIT = '<p class="note">Made by antgpu'
_COMPARISON = re.compile(r"<h1>\d+ runs in \d+ groups?</h1>")
_FIRST_COLUMNS = "folder,group,"
_PLACEHOLDER = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>antgpu: unfinished</title>
<p>This run was resumed, and has not finished. Its report will be here again when it has.</p>
{_CREDIT}.</p>
</html>
"""


def table_beside(page: Path) -> Path:
    """For a page whose name the user chose."""
    return page.with_name(f"{page.stem}-{TABLE}")


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]


def digest_of(table: Path) -> str:
    return _digest(_text(table))


def write_page(page: Path, html: str, table_digest: str) -> None:
    """With a seal, by which an edit to either file is known later."""
    with replacing(page) as file:
        file.write(f"{html}\n<!-- antgpu: page {_digest(html)}, table {table_digest} -->\n")


def _is_report(text: str) -> bool:
    return _CREDIT in text or text.startswith(_FIRST_COLUMNS)


def refuse_to_overwrite(path: Path) -> None:
    if (text := _text(path)) and not _is_report(text):
        raise InputError(
            f"{path} is not from antgpu, and is never overwritten: choose another ", Option("out")
        )


def set_aside(path: Path) -> None:
    names = (
        f"{path.stem}-before-resume{f'-{number}' if number > 1 else ''}{path.suffix}" for number in count(1)
    )
    path.rename(next(it for it in map(path.with_name, names) if not it.exists()))


def withdraw_report(folder: Path) -> bool:
    """Take down the report in a run's folder, and return whether it had one.

    A comparison, or a file that was edited, could not be made again, so it is kept under another name.
    """
    page, table = folder / PAGE, folder / TABLE
    html = _text(page)
    seal = _SEAL.search(html)
    is_comparison = _is_report(html) and bool(_COMPARISON.search(html))
    had_report = False
    for path, text, part in (table, _text(table), "table"), (page, _SEAL.sub("", html), "page"):
        if _is_report(text):
            had_report = True
            is_intact = seal and seal[part] == _digest(text)
            path.unlink() if is_intact and not is_comparison else set_aside(path)
    if had_report and not page.exists():  # which also tells a later resume that a report is wanted
        write_page(page, _PLACEHOLDER, digest_of(table))
    return had_report


def awaits_report(folder: Path) -> bool:
    return _text(folder / PAGE).startswith(_PLACEHOLDER)
