"""The genetic algorithm, for any problem that follows `problem.Problem`."""
