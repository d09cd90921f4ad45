"""Ids that differ as text, though a person would take them for the same."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator

from antgpu.errors import warn
from antgpu.text import listed

_WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+)[.,]0+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
MOST_PAIRS = 3


def likeness(text: str) -> str:
    """The text without its case, its Unicode form, its spacing, or the `.0` that pandas adds to a number."""
    if text.isdigit():
        return text
    if whole := _WHOLE_AS_FLOAT.fullmatch(text):
        return whole[1]
    return " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).casefold().split())


def lookalikes(ids: Iterable[Hashable], key: Callable[[str], str] = likeness) -> Iterator[str]:
    """Each pair that looks alike, written so that the difference shows."""
    firsts: dict[str, str] = {}
    for text in ids:
        if isinstance(text, str) and (first := firsts.setdefault(key(text), text)) != text:
            print_alike = unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", text)
            yield f"{first!a} and {text!a}" if print_alike else f"{first!r} and {text!r}"


def warn_of_lookalikes(ids: Iterable[Hashable]) -> None:
    if pairs := list(lookalikes(ids)):
        warn(f"these ids look alike, but ids are text, so they stay apart: {listed(pairs, MOST_PAIRS)}")
