"""Each built-in update rule is written once here, and serves every network."""
