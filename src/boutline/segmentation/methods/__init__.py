"""Ways to train a model with labels, one file each. See `catalogue` for what a file holds."""
