"""Define the loss that each node suffers in a round, and the set that it plays in."""
