"""Find which methods differ, and by how much."""
