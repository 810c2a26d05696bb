"""Planning runs, bundling them into jobs, and keeping their scores."""
