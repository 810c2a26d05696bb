"""Ways to train T without labels, one file each. See `catalogue` for what a file holds."""
