"""`replay`: a stored champion walks afresh, for people to watch."""
