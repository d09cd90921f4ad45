"""What the engine can evolve."""
