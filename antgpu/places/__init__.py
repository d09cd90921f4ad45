"""Places, which tours and fleets visit: their tables, units, distances, streets and maps."""
