"""*Conditional* genes: those in a branch of a `Choice`. Each is *active* only when its branch is chosen."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from antgpu.engine.genes import AnyGene, Choice
from antgpu.errors import InputError


class Condition(NamedTuple):
    parent: str  # the key of a choice
    branch: int


class GeneTree:
    """Every gene under a key of its own, with each choice before its branches.

    Attributes:
        top: The genes as they were given, by name.
        names: By key, what the function calls a gene.
        conditions: By key, of the conditional genes.
    """

    def __init__(self, top: Mapping[str, AnyGene]) -> None:
        self.top = top
        self.genes: dict[str, AnyGene] = {}
        self.names: dict[str, str] = {}
        self.conditions: dict[str, Condition] = {}
        self._add(top, None)
        for name, count in Counter(self.names.values()).items():
            if count > 1:
                self._check_exclusive(name)

    def _add(self, genes: Mapping[str, AnyGene], condition: Condition | None) -> None:
        for name, gene in genes.items():
            key = name
            while key in self.genes:
                key += "'"
            self.genes[key] = gene
            self.names[key] = name
            if condition:
                self.conditions[key] = condition
            for index, branch in enumerate(gene.branches if isinstance(gene, Choice) else ()):
                self._add(branch, Condition(key, index))

    def _lineage(self, key: str) -> Iterator[Condition]:
        while key in self.conditions:
            yield self.conditions[key]
            key = self.conditions[key].parent

    def _check_exclusive(self, name: str) -> None:
        for one, other in combinations((dict(self._lineage(key)) for key in self.keys_of(name)), 2):
            if all(other.get(parent, branch) == branch for parent, branch in one.items()):
                raise InputError(f"two genes are called {name}, and could be active together")

    def keys_of(self, name: str) -> list[str]:
        return [key for key, own in self.names.items() if own == name]

    def always_passed(self, genes: Mapping[str, AnyGene] | None = None) -> set[str]:
        """The names that every point has, of some genes or of all."""
        genes = self.top if genes is None else genes
        names = set(genes)
        for gene in genes.values():
            if isinstance(gene, Choice) and gene.branches:
                names |= set.intersection(*map(self.always_passed, gene.branches))
        return names

    @property
    def distinct_names(self) -> list[str]:
        return list(dict.fromkeys(self.names.values()))
