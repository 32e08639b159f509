"""The pipeline that the three families share: plan, look up, run, store."""
