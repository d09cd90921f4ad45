"""The bookkeeping of a search: proposals that await results, and the results that it remembers."""

from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats, Reading, as_table
from antgpu.io.archive import State
from antgpu.optimizers.strategy import Proposal

KEY_BYTES = 16
MOST_REMEMBERED = 2**16

Key = bytes  # a hash of a point's coordinates


def keys_of(coordinates: Floats) -> list[Key]:
    return [blake2b(row, digest_size=KEY_BYTES).digest() for row in np.ascontiguousarray(coordinates)]


def _key_array(keys: list[Key]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(keys), np.uint8).reshape(-1, KEY_BYTES)


def _key_list(array: NDArray[np.uint8]) -> list[Key]:
    return [row.tobytes() for row in array]


class Candidate(NamedTuple):
    """A point that has to be evaluated."""

    key: Key
    coordinates: Floats


def candidates_state(candidates: list[Candidate]) -> State:
    keys = [candidate.key for candidate in candidates]
    return State(
        {}, {"keys": _key_array(keys), "coordinates": np.array([it.coordinates for it in candidates])}
    )


def stored_candidates(state: State) -> list[Candidate]:
    return list(map(Candidate, _key_list(state.arrays["keys"]), state.arrays["coordinates"]))


class Readings(dict[Key, Reading]):
    def state(self) -> State:
        return State({}, {"keys": _key_array(list(self)), "table": as_table(list(self.values()))})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            zip(_key_list(state.arrays["keys"]), map(tuple, state.arrays["table"].tolist()), strict=True)
        )

    def forget_oldest(self) -> None:
        if len(self) > MOST_REMEMBERED:
            for key in list(islice(self, len(self) - MOST_REMEMBERED // 2)):
                del self[key]


@dataclass
class Batch:
    """The rows of a proposal that its strategy has not been told of."""

    source: int
    proposal: Proposal
    keys: list[Key]
    readings: Readings  # those that are in
    missing: set[Key] = field(init=False)

    def __post_init__(self) -> None:
        self.missing = set(self.keys).difference(self.readings)

    def answered(self) -> tuple[Proposal, list[Reading]]:
        if not self.missing:
            return self.proposal, [self.readings[key] for key in self.keys]
        rows = [row for row, key in enumerate(self.keys) if key not in self.missing]
        return self.proposal.rows(rows), [self.readings[self.keys[row]] for row in rows]

    def unanswered(self) -> "Batch":
        rows = [row for row, key in enumerate(self.keys) if key in self.missing]
        return Batch(self.source, self.proposal.rows(rows), [self.keys[row] for row in rows], Readings())

    def state(self) -> State:
        own = State({"source": self.source}, {**self.proposal._asdict(), "keys": _key_array(self.keys)})
        return own | self.readings.state().named("readings")

    @classmethod
    def from_state(cls, state: State) -> Self:
        proposal = Proposal(state.arrays["points"], state.arrays["notes"])
        readings = Readings.from_state(state.part("readings"))
        return cls(state.values["source"], proposal, _key_list(state.arrays["keys"]), readings)
