"""Routing: one tour, a fleet, and the classic ant algorithms with `tune`."""
