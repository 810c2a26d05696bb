"""The benchmark: what users wait for, timed on simulated data."""
