"""Anyone's bots: Python files and modules, and programs that speak JSON lines."""
