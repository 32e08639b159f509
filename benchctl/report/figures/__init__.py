"""Decide what each figure shows, and draw it."""
