"""Decentralised online learning: DOM and its rivals, on a simulated network or over MPI."""
