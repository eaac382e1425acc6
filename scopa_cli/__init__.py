"""The `scopa` command."""
