"""Classification under a limit on the false-positive rate: tau-FPL and its rivals."""
