"""The HTML report on one or more finished runs."""
