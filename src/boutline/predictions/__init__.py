"""The files that `predict` writes, and reading them back."""
