"""Minimizing a function or a program of the user's: `minimize` and `Optimizer`."""
