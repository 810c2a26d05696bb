"""Drawing shared by the papers' figures and the report."""
