"""Files: users' graphs and scenarios, and the run folder."""
