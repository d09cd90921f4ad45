"""A user's own fitness function, compiled into a kernel."""

from antgpu.functions.custom.problem import Custom

__all__ = ["Custom"]
