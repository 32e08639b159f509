"""More than one family uses these losses, kernels and descent methods."""
