"""The optimizers of `minimize` that keep a population on a backend. All of it is in float64."""
