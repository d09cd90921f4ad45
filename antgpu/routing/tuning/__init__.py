"""Evolving the parameters of the classic ant algorithms."""
