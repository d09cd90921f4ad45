"""Colonies that bring all the food home."""
