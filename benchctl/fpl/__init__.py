"""tau-FPL and its rivals classify under a limit on the false-positive rate."""
