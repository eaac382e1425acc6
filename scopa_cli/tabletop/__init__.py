"""The card table: one game session and its review, and what a terminal shows of them."""
