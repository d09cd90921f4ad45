"""What runs per thread: plain Python that every backend compiles to the same bits.

Nothing here imports host code. The rules that keep the bits equal are in docs/reference/architecture.md.
"""
