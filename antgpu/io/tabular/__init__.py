"""Tables as people keep them: in CSV files, workbooks and DataFrames. Every cell is read as text."""
