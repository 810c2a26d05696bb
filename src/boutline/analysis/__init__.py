"""What the animals did: bouts, transitions, and tests between groups."""
