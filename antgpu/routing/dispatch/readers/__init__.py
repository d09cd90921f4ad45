"""Orders from files and DataFrames."""
