"""Tables, graphs and files that more than one problem needs."""
