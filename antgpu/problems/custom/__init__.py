"""A user's own fitness function, compiled into a kernel."""

from antgpu.problems.custom.problem import Custom

__all__ = ["Custom"]
