"""From a column's header to the fields that it may name."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from antgpu.io.units import UNITS, Unit, unit_named, words_of
from antgpu.places import topics
from antgpu.places.fields import (
    DIMENSIONS,
    FALSE_FRIENDS,
    FILLERS,
    FLEET_FIELDS,
    STOP_FIELDS,
    SYNONYMS,
    Field,
)

SHORTEST_PART = 3  # letters, of a word that is run together with others, but for these:
SHORT_PARTS = ("id", "tw", "kg", "km", "of", "to", "no")
LONGEST_COMPOUND = 40
MOST_REMEMBERED = 4096


class Match(NamedTuple):
    field: Field
    unit: Unit | None
    is_weak: bool = False


@cache
def _vocabulary() -> frozenset[str]:
    fields = (*STOP_FIELDS, *FLEET_FIELDS)
    texts = [f"{it.name} {it.names} {it.around} {it.weak_names}" for it in fields]
    texts += [text for name, text in vars(topics).items() if name.isupper()]
    texts += [FILLERS, *SYNONYMS, *(unit.spellings for unit in UNITS)]
    return frozenset(" ".join(texts).replace(",", " ").split())


@lru_cache(MOST_REMEMBERED)
def _parts(word: str) -> tuple[str, ...]:
    """`servicetime` as service and time. It is empty if some part is unknown."""
    if word in _vocabulary() and (len(word) >= SHORTEST_PART or word in SHORT_PARTS):
        return (word,)
    for end in reversed(range(2, len(word) - 1) if len(word) <= LONGEST_COMPOUND else ()):
        if word[:end] in _vocabulary() and _parts(word[:end]) and (rest := _parts(word[end:])):
            return word[:end], *rest
    return ()


def header_words(header: str) -> list[str]:
    return [SYNONYMS.get(part, part) for word in words_of(header) for part in _parts(word) or [word]]


def is_about(header: str, *word_lists: str) -> bool:
    return not set(" ".join(word_lists).split()).isdisjoint(header_words(header))


@cache
def _phrases(names: str) -> list[set[str]]:
    return [{SYNONYMS.get(word, word) for word in words_of(name)} for name in names.split(",") if name]


def _units_among(words: Sequence[str], field: Field) -> dict[str, Unit]:
    dimensions = DIMENSIONS.get(field.quantity)
    if not dimensions or "hh" in words:  # which is a clock's format
        return {}
    is_minimum = len(words) > 1 and words[0] == "min"
    return {word: unit for word in words[is_minimum:] if (unit := unit_named(word, *dimensions))}


def matches(header: str, fields: Sequence[Field]) -> Iterator[Match]:
    """The likeliest first: a whole name before a weak one, and then in the order of the fields."""
    words = header_words(header)
    if {word for word in words if not unit_named(word)} in _phrases(FALSE_FRIENDS):
        return
    for is_weak in False, True:
        for field in fields:
            units = _units_among(words, field)
            around = [] if is_weak else field.around.split()
            others = set(words).difference(around, FILLERS.split(), units)
            names = _phrases(field.weak_names if is_weak else f"{field.name},{field.names}")
            if any(others <= name <= set(words) for name in names):
                yield Match(field, next(reversed(units.values()), None), is_weak)
