"""This package says what a method must offer, and makes built-in and users' methods offer it."""
