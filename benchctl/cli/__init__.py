"""Define the command line. Numerical libraries are imported inside commands, never for --help."""
