"""Tracked points, and the features that are made of them."""
