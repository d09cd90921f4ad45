"""MAP-Elites: an archive with the best individual for each kind of behaviour."""
