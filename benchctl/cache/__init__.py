"""The cache keeps finished work on disk, so that it is computed only once."""
