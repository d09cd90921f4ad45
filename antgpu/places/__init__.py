"""What the columns of a table of places or of vehicles mean, for `solve` and `dispatch` alike."""
