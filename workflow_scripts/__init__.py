"""What the workflow's rules run. Planning imports no torch, so a dry run is quick."""
