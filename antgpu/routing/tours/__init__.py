"""Travelling-salesman problems."""
