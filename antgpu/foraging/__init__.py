"""Ant colonies that forage on a graph."""

from antgpu.foraging.problem import Foraging

__all__ = ["Foraging"]
