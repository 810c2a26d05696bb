"""Cut long recordings into actions with few labels or none."""
