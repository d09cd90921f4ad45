"""The evolutions that need a user's own code, and so begin in Python."""

import numpy as np

import antgpu
from antgpu import portable

OPTIONS = {"colonies": 40, "generations": 6, "final_trials": 20, "seed": 5, "backend": "cpu"}


def noisy_bowl(genes, data, scratch, rng):
    for axis in range(data.centre.size):
        scratch.offset[axis] = genes[axis] - data.centre[axis]
    distance = scratch.offset[0] * scratch.offset[0] + scratch.offset[1] * scratch.offset[1]
    return distance + np.float32(0.1) * portable.normal(rng)


def custom_problem():
    return antgpu.Custom(
        noisy_bowl,
        {"x": (-2, 2), "y": (0, 5)},
        data={"centre": np.array([0.5, 3], np.float32)},
        scratch={"offset": 2},
        baselines={"corner": {"x": -2, "y": 0}},
    )


def evolve_custom(**options):
    return antgpu.evolve(custom_problem(), **OPTIONS, **options)


def run_examples(inputs):
    """Run the stored examples of extending antgpu, which register themselves, and return their names."""
    names = {"__name__": "examples"}
    for file in "throwing.py", "cloud.py":
        exec((inputs / file).read_text(), names)
    return names


def evolve_examples(examples, **options):
    problem = examples["Throwing"](distance=35)
    return antgpu.evolve(problem, optimizer="cloud", shrink=0.7, **OPTIONS, **options)
