"""People share reports, so paths, addresses and what might be a password stay out of them."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

WITHHELD = "…"
SHORTEST_SECRET = 4  # characters
LONG_INTEGER = 10**6  # from here on, it may be an account or a key

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,20}://[^\s\"<>]*[^\s\"'<>.,;:)\]]", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(?<![\w.-])(?:\d+\.\d+\.\d+\.\d+|[a-z][\w.-]*):\d{4,5}\b", re.IGNORECASE)
_FOLDERS = re.compile(
    r"""
    (?<![\w./\\<…)\]])
    (?: (?: [A-Za-z]: | ~\w* | \.\. ) [/\\]+ | [/\\]+ (?= [^\s/\\]+ [^/\\\n]* [/\\] ) )  # the root
    (?:  # folders, whose names may have spaces but end before another path begins
        (?: (?! :\s | [\s'] (?: ~ | \.\. | [A-Za-z]: ) [/\\] ) [^/\\\n"] )*?
        [^\s/\\"'(\[<=] [/\\]+
    )*
    """,
    re.VERBOSE,
)
_HOME = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\]+(?:home|Users)[/\\]+[\w.-]+(?![\w./\\-]| \w+[/\\])")
_WORD = re.compile(r"[^\s=\"',;&?]+")


def _without_folders(found: re.Match[str]) -> str:
    # An escape such as \x1b begins like a path on a network, which has two backslashes.
    is_path = not re.fullmatch(r"/|\\(?!\\).*", found[0])
    return f"{WITHHELD}/" if is_path else found[0]


def shareable(text: str) -> str:
    """Without addresses, and with only the last name of each path that leads out of the working folder."""
    return _FOLDERS.sub(_without_folders, _HOME.sub("~", _URL.sub(WITHHELD, text)))


def file_name(path: str) -> str:
    """Of a path from any system."""
    return PureWindowsPath(path).name


def outline(value: Any) -> str:
    """Arguments for the user's own code, with their numbers but without their text."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}={outline(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(outline, value)) + "]"
    is_harmless = isinstance(value, float) or (isinstance(value, int) and abs(value) < LONG_INTEGER)
    return str(value) if is_harmless else WITHHELD


def private_words(value: Any) -> Iterator[str]:
    """All that `outline` leaves out, whole and word by word."""
    if isinstance(value, Mapping | list | tuple):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from private_words(member)
    elif value is not None and outline(value) == WITHHELD:
        yield from (it for it in [str(value), *_WORD.findall(str(value))] if len(it) >= SHORTEST_SECRET)


def without_private(message: str, words: Collection[str]) -> str:
    """A message without these words, or any host's name with its port."""
    message = shareable(message)
    for word in sorted(words, key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", WITHHELD, message)
    return _HOST_AND_PORT.sub(WITHHELD, message)
