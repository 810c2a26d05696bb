"""Choosing whole bouts from any predictor's probabilities."""

REVISION = 2
"""Raise it when the same labels and probabilities give other bouts."""
TRIALS_REVISION = 2
"""Raise it when the trials change on which a decoder is tuned for a method that brings none."""
