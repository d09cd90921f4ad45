"""Every way in which places reach `solve` and `tune`."""
