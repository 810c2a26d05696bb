"""Scores of segmentations and boundaries, on NumPy alone."""
