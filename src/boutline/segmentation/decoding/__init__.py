"""Choosing whole bouts from any predictor's probabilities."""

REVISION = 2
"""Raise it when the same labels and probabilities give other bouts."""
