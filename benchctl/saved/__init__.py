"""This package keeps models on disk, and predicts with them."""
