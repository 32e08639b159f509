"""Jobs run in these processes."""
