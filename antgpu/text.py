"""Users' text, made safe to show."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

# Control characters, line separators, the marks that reorder a line, and bytes that a path could not decode.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """On one line, with anything that a terminal would obey written as Python writes it."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{number}" for number in range(1, count + 1)]


def command_line(*words: str | Path | None) -> str:
    """An antgpu command that can be pasted into a shell, whatever its paths hold."""
    texts = (
        f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words
    )
    return shlex.join(["antgpu", *texts])


def rounded(value: float, digits: int = 4) -> str:
    """To so many significant digits, with no exponent below a million."""
    return f"{float(f'{value:.{digits}g}'):,g}"


def joined(phrases: Sequence[str]) -> str:
    """As "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
