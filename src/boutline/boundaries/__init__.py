"""Event boundaries: with no model, without labels (UBoCo), or with them (SBoCo)."""
