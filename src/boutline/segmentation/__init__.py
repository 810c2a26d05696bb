"""Action segmentation from few labels."""
