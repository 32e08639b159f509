"""This package carries out whole runs, for the commands and the Python functions alike."""
