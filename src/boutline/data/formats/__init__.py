"""A module per file format, with its reader beside its writer."""
