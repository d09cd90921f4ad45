"""Travelling-salesman kernels. `colony` is behind `solve`, and `classic` behind `tune`.

They see only symmetric, closed problems with fixed edges; the host turns the others into those.
Lengths are 64-bit integers. Distances between points use float64, and the kernels may spill.
"""
