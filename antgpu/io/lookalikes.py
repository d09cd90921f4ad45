"""Ids that differ as text, though a person would take them for the same."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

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


def contrasted(first: str, second: str) -> str:
    spell = ascii if unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", second) else repr
    return f"{spell(first)} and {spell(second)}"


def warn_of_lookalikes(ids: Iterable[Hashable]) -> None:
    firsts: dict[str, str] = {}
    pairs = []
    for text in ids:
        if isinstance(text, str) and (first := firsts.setdefault(likeness(text), text)) != text:
            pairs.append(contrasted(first, text))
    if pairs:
        warn(f"these ids look alike, but ids are text, so they stay apart: {listed(pairs, MOST_PAIRS)}")
