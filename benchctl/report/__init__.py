"""Summaries, tables, plots and the page. All are made from the four result files alone."""
