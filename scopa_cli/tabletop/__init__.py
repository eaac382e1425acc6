"""The card table in a terminal: what `scopa play` and `scopa replay` show and ask."""
