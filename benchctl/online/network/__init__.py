"""This package builds graphs, and carries the messages between their nodes."""
