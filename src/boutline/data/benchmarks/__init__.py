"""Datasets with a fixed layout: MS-TCN's, prepared arrays, Kinetics-GEBD and simulations."""
