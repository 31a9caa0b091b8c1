"""The models of the cases. Each module lists its own in RECIPES."""
