"""Make the tables and verdicts that people read."""
