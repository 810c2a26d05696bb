"""A lab's study: a folder of files that a dataset.yaml describes."""
