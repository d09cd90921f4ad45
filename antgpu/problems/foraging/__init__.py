"""Ant colonies that forage on a graph."""

from antgpu.problems.foraging.problem import Foraging

__all__ = ["Foraging"]
