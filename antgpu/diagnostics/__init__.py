"""Measuring and checking an installation: what `bench` and `doctor` do."""
