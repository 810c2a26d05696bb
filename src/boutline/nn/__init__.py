"""Training and running networks, on a CPU or a GPU. Nothing here knows of datasets."""
