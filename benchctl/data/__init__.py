"""Find, read, check, label and split data."""
