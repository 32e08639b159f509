"""Every other package builds on these errors, seeds, files, memory limits and clocks."""
