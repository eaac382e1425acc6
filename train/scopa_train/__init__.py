"""Training Scopa agents by self-play. The only package that needs torch."""
