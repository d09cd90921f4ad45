"""The `evolve` command, and the registry of the problems that it can evolve."""
