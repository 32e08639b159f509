"""These modules solve tau-FPL's problem and those of its rivals."""
