"""The card table in a browser: the server of `scopa serve`, and its page."""
