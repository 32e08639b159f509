"""Losses, kernels and descent methods that more than one family uses."""
