"""Genes, the Problem contract, scoring and the race: what every optimizer and every problem share."""
