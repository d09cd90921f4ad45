"""A package for each problem, which owns its options, readers, result and plots; and their registry."""
