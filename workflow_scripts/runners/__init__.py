"""What a job does for one run. Each `execute` fills the run's folder, and returns its result."""
