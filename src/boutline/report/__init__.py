"""One HTML page about a dataset's behaviour, with its tables."""
