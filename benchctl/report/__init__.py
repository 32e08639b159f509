"""Make a run's summaries, tables, figures and page, from its result files alone."""
