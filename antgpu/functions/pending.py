"""The bookkeeping of a search: proposals that await results, and the results that it remembers."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.generation import Proposal
from antgpu.engine.measurements import Floats, Measurement, as_table
from antgpu.functions.values import Candidate, Key
from antgpu.io.archive import State

KEY_BYTES = 16
MOST_REMEMBERED = 2**16
MOST_REMEMBERED_NUMBERS = 2**22

TURNED_AWAY = b"\xfe" * KEY_BYTES  # the key of every point that is outside the region
FAILED = (np.nan,)


def keys_of(coordinates: Floats) -> list[Key]:
    return [blake2b(row, digest_size=KEY_BYTES).digest() for row in np.ascontiguousarray(coordinates)]


def _key_array(keys: list[Key]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(keys), np.uint8).reshape(-1, KEY_BYTES)


def _key_list(array: NDArray[np.uint8]) -> list[Key]:
    return [row.tobytes() for row in array]


def candidates_state(candidates: list[Candidate]) -> State:
    keys = _key_array([candidate.key for candidate in candidates])
    return State({}, {"keys": keys, "coordinates": np.array([it.coordinates for it in candidates])})


def stored_candidates(state: State) -> list[Candidate]:
    return list(map(Candidate, _key_list(state.arrays["keys"]), state.arrays["coordinates"]))


class KnownPoints(dict[Key, Measurement]):
    def state(self) -> State:
        return State({}, {"keys": _key_array(list(self)), "table": as_table(list(self.values()))})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            zip(_key_list(state.arrays["keys"]), map(tuple, state.arrays["table"].tolist()), strict=True)
        )

    def forget_oldest(self, width: int) -> None:
        most = min(MOST_REMEMBERED, MOST_REMEMBERED_NUMBERS // max(1, width))
        if len(self) > most:
            for key in list(islice(self, len(self) - most // 2)):
                del self[key]


@dataclass
class PendingBatch:
    """The rows of a proposal that its optimizer has not been told of. Those with a key are *admitted*."""

    source: int
    proposal: Proposal
    keys: list[Key] = field(default_factory=list)
    measurements: KnownPoints = field(default_factory=KnownPoints)  # those that are in
    violations: Floats | None = None  # [row]: of the region
    missing: set[Key] = field(init=False)

    def __post_init__(self) -> None:
        self.missing = set(self.keys).difference(self.measurements)

    @property
    def is_admitted(self) -> bool:
        return len(self.keys) == len(self.proposal.points)

    @property
    def is_whole(self) -> bool:
        return not self.missing and self.is_admitted

    def admit(self, points: Floats, violations: Floats | None, keys: list[Key], known: KnownPoints) -> None:
        """The next rows, which are now at these points."""
        rows = slice(len(self.keys), len(self.keys) + len(keys))
        if not self.keys:  # the optimizer may still hold the array
            self.proposal = Proposal(self.proposal.points.copy(), self.proposal.notes)
        self.proposal.points[rows] = points
        if violations is not None:
            if self.violations is None:
                self.violations = np.zeros(len(self.proposal.points))
            self.violations[rows] = violations
        self.keys += keys
        self.measurements.update(known)
        self.missing.update(set(keys).difference(self.measurements))

    def take(self, measurements: Mapping[Key, Measurement]) -> None:
        for key in self.missing.intersection(measurements):
            self.measurements[key] = measurements[key]
            self.missing.remove(key)

    def move(self, key: Key, point: Floats) -> None:
        self.proposal.points[[row for row, own in enumerate(self.keys) if own == key]] = point

    def point_of(self, key: Key) -> Floats:
        """As an array of one point."""
        return self.proposal.points[[self.keys.index(key)]]

    def _part(self, rows: list[int], measurements: KnownPoints) -> "PendingBatch":
        violations = None if self.violations is None else self.violations[rows]
        keys = [self.keys[row] for row in rows]
        return PendingBatch(self.source, self.proposal.rows(rows), keys, measurements, violations)

    def answered(self) -> tuple[Proposal, list[Measurement], Floats | None]:
        part = self
        if not self.is_whole:
            rows = [row for row, key in enumerate(self.keys) if key not in self.missing]
            part = self._part(rows, self.measurements)
        return part.proposal, [self.measurements[key] for key in part.keys], part.violations

    def awaiting(self, keys: Container[Key]) -> "PendingBatch":
        return self._part([row for row, key in enumerate(self.keys) if key in keys], KnownPoints())

    def state(self) -> State:
        arrays = {**self.proposal._asdict(), "keys": _key_array(self.keys)}
        if self.violations is not None:
            arrays["violations"] = self.violations
        return State({"source": self.source}, arrays) | self.measurements.state().named("readings")

    @classmethod
    def from_state(cls, state: State) -> Self:
        proposal = Proposal(state.arrays["points"], state.arrays["notes"])
        measurements = KnownPoints.from_state(state.part("readings"))
        keys = _key_list(state.arrays["keys"])
        return cls(state.values["source"], proposal, keys, measurements, state.arrays.get("violations"))
