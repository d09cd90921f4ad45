"""`illuminate`: a map of the behaviours of a user's function."""
