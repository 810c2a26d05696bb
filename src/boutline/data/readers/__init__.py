"""One reader per file format that labs bring."""
